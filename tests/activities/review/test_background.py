"""Whose pull request it is."""

import os

import pytest

from activities.contracts.review import BackgroundQuery
from activities.github.background import BackgroundActivities
from tests.support.pull_scene import pull_scene


@pytest.mark.parametrize(("owner", "own"), [("Pat", True), ("mika", False)])
async def test_the_owner_need_not_be_the_tokens_user(tmp_path, owner, own):
    os.environ["TOBAN_GITHUB_OWNER"] = owner
    async with pull_scene(tmp_path) as scene:
        query = BackgroundQuery(pull_request=scene.ref, store_prefix="task")
        background = await BackgroundActivities(scene.client, scene.store).read_background(query)
    assert background.own is own
