"""Signing in as a GitHub App."""

import os

import pytest

from activities.environment import Environment
from activities.errors import Stop
from activities.github.client import GitHubClient
from domain.value import BadInput
from tests.support.accounts import KEY, sign_in_as
from tests.support.world import FIX_TYPO, answered


async def test_an_app_on_enterprise_server_finishes_a_fix_although_its_token_expires(world):
    sign_in_as(world.github.add_app("toban"), KEY.replace("\n", "\\n"))
    os.environ["GITHUB_API_URL"] += "/api/v3"
    pull = world.pull()

    def expire_the_token(_):
        last = world.github.calls("POST", "^/api/graphql")[-1]
        world.github.expire_token(last.headers["Authorization"].split()[-1])
        return answered()

    world.script(FIX_TYPO, expire_the_token)

    assert (await world.finish(pull)).reason == "1 fixed"
    assert [push.who for push in world.pushes()] == ["toban[bot]"]
    assert len(world.github.calls("POST", "access_tokens$")) == 2
    assert (await world.finish(pull)).reason == "no open feedback"


async def test_a_token_is_renewed_before_it_expires_and_a_wrong_app_is_named(world, tmp_path):
    (file := tmp_path / "key.pem").write_text(KEY, newline="\r\n")
    sign_in_as(world.github.add_app("toban", token_seconds=0), str(file))
    os.environ["TOBAN_GITHUB_OWNER"] = "@mika"
    client = GitHubClient(Environment())
    assert await client.token() != await client.token()
    assert await client.owner() == "mika"

    os.environ["GITHUB_APP_ID"] = "1"
    with pytest.raises(Stop, match="GITHUB_APP_"):
        await GitHubClient(Environment()).get("/repos/acme/shop")
    os.environ["GITHUB_APP_PRIVATE_KEY"] = KEY[:200]
    with pytest.raises(BadInput, match="PEM"):
        GitHubClient(Environment())
