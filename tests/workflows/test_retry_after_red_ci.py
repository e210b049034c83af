"""A retry of a task that left CI red works on the red CI, whatever its kind."""

from simulator.model import call
from tests.support.world import FIX_TYPO, answered, changed, edit

REPORT = call("report", summary="Mended.", commit_message="Mend CI")


async def test_a_round_that_left_ci_red_does_not_end_well_until_it_is_green(world, toban):
    world.create_repo(ci="! grep -s 'the prices' app.py")
    world.configure(ci={"fix_attempts": 0})
    nothing = call("report", summary="No idea.", commit_message="")
    world.script(FIX_TYPO, answered(), when="Please see to this.")
    status = await world.finish(world.pull())
    assert status.code == "ci_stays_red"
    assert "patch_kept" not in [each.code for each in status.todo]  # All of it is pushed.

    async def retried():
        return (await toban.alongside("retry", status.id, "--json")).json

    world.script(nothing, when="ci_log")
    assert (await retried())["code"] == "ci_not_fixed"
    world.script(edit("the prices", "all prices"), REPORT, when="ci_log")
    mended = await retried()
    assert (mended["code"], mended["next_step"]) == ("ci_fixed", "")


async def test_a_change_that_left_ci_red_is_mended_in_its_pull_request(world, toban):
    world.create_repo({"app.py": "# Add up the prcies.\n"}, ci="! grep 'the prices' app.py")
    world.configure(ci={"fix_attempts": 0})
    world.script(FIX_TYPO, changed())
    status = await world.finish(instruction="Fix the typo")
    assert status.code == "ci_stays_red"

    world.script(edit("the prices", "all prices"), REPORT, when="ci_log")
    again = (await toban.alongside("retry", status.id, "--json")).json

    assert (again["code"], again["pr_url"]) == ("ci_fixed", status.pr_url)
