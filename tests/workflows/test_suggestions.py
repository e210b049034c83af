"""What code may do with a suggestion block."""

import pytest

from tests.support.world import answered


@pytest.mark.parametrize(
    ("start_side", "start", "side", "end", "place"),
    [
        ("LEFT", 1, "RIGHT", 3, "from line 1 of the old version to line 3."),
        ("RIGHT", 3, "LEFT", 3, "from line 3 of the new version to line 3 of the version before"),
    ],
)
async def test_a_range_that_touches_the_old_side_goes_to_the_agent(
    world, start_side, start, side, end, place
):
    world.create_repo({"n.py": "A = 1\nKEPT = 0\nZ = 1\n"})
    world.configure_repo(trust=["suggestion"])
    pull = world.repo.open_pull("feature", {"n.py": "A = 2\nB = 2\nKEPT = 0\nZ = 2\n"})
    body = "```suggestion\nA = 3\n```"
    pull.comment_on_line(
        "mika", "n.py", end, body, side=side, start_line=start, start_side=start_side
    )
    world.script(answered("answered"))

    await world.finish(pull)

    assert world.pushes() == []
    assert place in world.editor_requests()[0].text
