import pytest

from tests.support.pull_scene import pull_scene


@pytest.fixture
async def scene(tmp_path):
    async with pull_scene(tmp_path) as scene:
        yield scene
