"""What Toban cannot see, or was told wrongly, does not pass for good."""

import pytest

from domain.tasks.reason import Code
from tests.support.world import FIX_TYPO, answered


async def test_a_service_that_turns_red_counts_although_the_settings_deny_ci(world):
    world.create_repo(ci="grep -q prcies app.py")
    world.configure(ci={"fix_attempts": 0})
    world.configure_repo(ci=False)
    world.script(FIX_TYPO, answered())
    pull = world.pull()
    world.github.wait_for_ci()
    ended = await world.finish(pull)
    assert ended.code is Code.CI_STAYS_RED
    assert "CI" in pull.threads[0].replies[0].body
    assert "`ci = false`" in await world.store.read_text(ended.report)


@pytest.mark.parametrize(
    ("reports_on", "ignored", "status"),
    [("feature", [], "skipped"), ("feature", ["bot*"], "completed"), ("main", [], "completed")],
)
async def test_silence_is_no_pass_once_the_pull_request_has_had_checks(
    world, reports_on, ignored, status
):
    world.configure(ci={"grace": "0.2s"})
    world.configure_repo(ignored_checks=ignored)
    world.script(FIX_TYPO, answered())
    pull = world.pull()
    world.repo.checks.add_status(reports_on, "bot")
    assert (await world.finish(pull)).status == status


async def test_a_silent_check_that_failed_before_leaves_the_change_to_a_person(world):
    world.configure_repo(checks={"unit": "true", "lint": "exit 1"})
    world.script(FIX_TYPO, answered())
    request = await world.asked(await world.start(world.pull()))
    assert "prints nothing to compare" in " ".join(request.reasons)
    assert not world.pushes()


async def test_the_owner_hears_of_rules_that_the_model_did_not_get(world):
    world.create_repo({"CLAUDE.md": "請求は丸めない".encode("shift_jis")})
    world.script(FIX_TYPO, answered())
    ended = await world.finish(world.pull())
    assert "CLAUDE.md is not UTF-8" in await world.store.read_text(ended.report)
    assert not any("\ufffd" in each.text for each in world.editor_requests())
