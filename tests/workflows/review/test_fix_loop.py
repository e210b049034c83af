"""Every ending of the fix loop, on real git and real Temporal."""

import asyncio
from dataclasses import replace

import pytest
from temporalio.worker import Replayer

from domain.review.result import LoopEnding
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.tasks.steering import Told
from domain.tasks.task import Status
from simulator.model import call, stop
from tests.support.panel import (
    REVIEWER,
    VALIDATOR,
    fixed,
    fixer,
    requests_of,
    result_of,
    review_request,
    reviewed,
    seat_panel,
)
from tests.support.world import edit
from worker import WORKFLOW_RUNNER
from workflows.review.pr_review import PullRequestReview

A, B = "a = 1  # must_fix: one", "b = 1  # must_fix: two"
REST = "\n\n\n\nc = 1\n"
MEND_A = edit(A, "a = 2")
MEND_A_BREAK_C = MEND_A + edit("c = 1", "c = 2  # must_fix: three")


@pytest.fixture
def pull(world):
    """Somebody else's, so the fixes become a patch."""
    seat_panel(world, "code")
    world.create_repo()
    return world.pull(None, {"app.py": A + REST}, author="mika")


def rows(result):
    return [(r.found, r.fixed, r.remaining, r.rolled_back) for r in result.loop.rounds]


def titles(findings):
    return [finding.title for finding in findings]


async def patch_of(world, status):
    return await world.store.read_text(status.patch) if status.patch else ""


async def test_a_converged_loop_is_gated_pushed_and_awaited_like_any_change(world):
    seat_panel(world, "code")
    world.create_repo(ci="true")
    pull = world.pull(None, {"app.py": f"{A}{REST}d = 1  # consider: four\n"})
    fixer(world, "one", edit(A, "import os\na = 2") + edit("c = 1", "c = 2  # must_fix: three"))
    fixer(world, "three", edit("c = 2  # must_fix: three", "c = 3"))

    handle = await world.start(pull, **review_request(fix=True, post=True))
    await world.asked(handle)
    assert not world.pushes()
    await world.approve(handle)
    status = await handle.result()

    result = await result_of(world, status)
    assert (status.status, result.loop.ending) == (Status.COMPLETED, LoopEnding.CLEAN)
    assert rows(result) == [(2, 1, 0, False), (1, 1, 0, False), (0, 0, 0, False)]
    assert titles(result.loop.fixed) == ["one", "three"]
    assert all(each.cost > 0 for each in result.loop.rounds)
    assert status.commits == (pull.head_sha,) == (result.head,)
    assert "must_fix" not in pull.read("app.py")
    assert any("CI passed" in step.note for step in status.steps)
    [comment] = pull.review_comments
    assert (titles(result.findings), comment.thread.line) == (["four"], 7)
    last_look = requests_of(world, REVIEWER)[-1].request.opening
    assert "Fixed: app.py:1-2: one" in last_look
    assert "+a = 2" not in last_look
    replayer = Replayer(
        workflows=[PullRequestReview],
        workflow_runner=WORKFLOW_RUNNER,
        data_converter=world.client.data_converter,
    )
    await replayer.replay_workflow(await handle.fetch_history())


async def test_two_fresh_findings_every_round_stop_at_the_cap(world):
    seat_panel(world, "code", max_rounds=3)
    world.create_repo()

    def lines(n):
        return f"a = {n}  # must_fix: a{n}\nb = {n}  # must_fix: b{n}"

    pull = world.pull(None, {"app.py": lines(1)}, author="mika")
    for n in (1, 2):
        fixer(world, f"a{n}", edit(lines(n), lines(n + 1)), then=fixed("fixed", "fixed"))

    status, result = await reviewed(world, pull, fix=True)

    assert (status.status, result.loop.ending) == (Status.SKIPPED, LoopEnding.MAX_ROUNDS)
    assert titles(result.findings) == ["a3", "b3"]
    assert rows(result)[-1] == (2, 0, 2, False)
    assert "+a = 3" in await patch_of(world, status)
    assert "the branch is mika's" in status.reason
    assert not world.pushes()


@pytest.mark.parametrize(
    ("second_fix", "ending"),
    [
        (edit("a = 2", A) + edit("c = 2  # must_fix: three", "c = 1"), LoopEnding.SEEN_BEFORE),
        (edit("a = 2", A) + edit("c = 2  # must_fix: three", "c = 3"), LoopEnding.UNDONE),
    ],
)
async def test_a_round_that_undoes_the_first_stops_at_once(world, pull, second_fix, ending):
    fixer(world, "one", MEND_A_BREAK_C)
    fixer(world, "three", second_fix)

    status, result = await reviewed(world, pull, fix=True)

    assert (status.status, result.loop.ending) == (Status.SKIPPED, ending)
    assert rows(result) == [(1, 1, 0, False), (1, 0, 1, True)]
    assert titles(result.findings) == ["three"]
    assert "+a = 2" in await patch_of(world, status)


@pytest.mark.parametrize(
    ("replies", "ending", "reviews"),
    [
        ([edit("c = 1", "c = 2")], LoopEnding.NO_PROGRESS, 2),
        ([edit(A, f"{B}\nd = 1  # must_fix: four")], LoopEnding.WORSE, 2),
        ([edit(A, "BROKEN")], LoopEnding.CHECKS_FAILED, 1),
        ([MEND_A + call("write", file_path="more.py", content="d = 1\n")], LoopEnding.SCOPE, 1),
        ([MEND_A, stop("refusal")], LoopEnding.FIXER_FAILED, 1),
        ([MEND_A, replace(call("glob", pattern="*"), output_tokens=30_000)], LoopEnding.BUDGET, 1),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_a_fix_that_does_not_count_is_rolled_back(world, pull, replies, ending, reviews):
    world.configure_repo(review={"max_fix_files": 1})
    if ending is LoopEnding.BUDGET:
        world.configure(budget={"task_dollars": 0.25})
    fixer(world, "one", *replies)

    status, result = await reviewed(world, pull, fix=True)

    assert (status.status, status.patch, result.loop.ending) == (Status.SKIPPED, None, ending)
    assert rows(result)[0] == (1, 0, 1, True)
    assert (titles(result.findings), result.head) == (["one"], pull.head_sha)
    assert len(requests_of(world, REVIEWER)) == len(result.loop.rounds) == reviews
    assert sum(each.cost for each in result.loop.rounds) == pytest.approx(status.cost, abs=1e-5)
    assert ending.why in status.why.cause


async def test_an_api_error_in_the_fixer_ends_the_loop_and_the_review_is_posted(world, pull):
    fixer(world, "one", MEND_A)
    world.model.before("POST", "/messages$", where=lambda _: world.editor_requests()).fail(400)

    status, result = await reviewed(world, pull, fix=True, post=True)

    assert (result.loop.ending, status.patch) == (LoopEnding.FIXER_FAILED, None)
    assert "400" in say(result.loop.detail)
    assert rows(result) == [(1, 0, 1, True)]
    assert len(pull.review_comments) == 1


async def test_after_a_failed_follow_up_the_review_is_posted_on_the_pushed_commit(world):
    seat_panel(world, "code")
    world.create_repo(ci="false")
    pull = world.pull(None, {"app.py": f"{A}{REST}d = 1  # consider: four\n"})
    fixer(world, "one", MEND_A, fixed(), edit("a = 2", "import os\na = 3"))

    handle = await world.start(pull, **review_request(fix=True, post=True))
    await world.asked(handle)
    world.model.before(
        "POST", "/messages$", where=lambda _: len(world.editor_requests()) == 3
    ).fail(400)
    await world.approve(handle)
    status = await handle.result()

    assert (status.status, status.commits) == (Status.SKIPPED, (pull.head_sha,))
    assert "400" in status.reason
    assert [each.commit for each in pull.reviews] == [pull.head_sha]
    assert [each.line for each in pull.threads] == [6]


async def test_a_cap_in_a_later_review_keeps_the_fixes_that_counted(world, pull):
    world.configure(agent={"max_turns": 8})
    fixer(world, "one", MEND_A_BREAK_C)
    fixer(world, "three", edit("c = 2  # must_fix: three", "c = 3"))

    status, result = await reviewed(world, pull, fix=True)

    assert (status.status, result.loop.ending) == (Status.SKIPPED, LoopEnding.BUDGET)
    assert [each.rolled_back for each in result.loop.rounds] == [False, True, False]
    assert titles(result.findings) == ["three"]
    assert "+c = 2" in await patch_of(world, status)


async def test_words_for_a_fix_that_is_rolled_back_count_as_unheard(world, pull):
    fixer(world, "one", edit(A, "BROKEN"))
    reviewing = world.model.before("POST", "messages").hold()
    handle = await world.start(pull, **review_request(fix=True))
    await asyncio.to_thread(reviewing.wait, 120)

    await handle.signal("tell", Told(text="Keep the name."))
    reviewing.release()

    status = await handle.result()
    assert "Keep the name." in world.editor_requests()[0].opening
    assert [each.detail for each in status.todo if each.code is Code.UNHEARD] == ["Keep the name."]


async def test_a_fix_that_nobody_could_confirm_does_not_count(world, pull):
    fixer(world, "one", MEND_A)
    world.model.on(VALIDATOR, "Found in an earlier round", then=stop("refusal"))

    status, result = await reviewed(world, pull, fix=True)

    assert (result.loop.ending, status.patch) == (LoopEnding.INCOMPLETE, None)
    [failure] = result.loop.detail.cause
    assert (failure.name, failure.cause.code) == ("validator", Code.MODEL_REFUSED)


async def test_design_decisions_go_to_a_person(world):
    seat_panel(world, "code")
    pull = world.pull(None, {"app.py": f"{A}\nb = 1  # must_fix: decide the unit\n"})
    fixer(world, "one", then=fixed("needs_decision"))

    status, result = await reviewed(world, pull, fix=True)

    assert (status.status, result.loop.ending) == (Status.COMPLETED, LoopEnding.NEEDS_DECISION)
    assert [finding.design_decision for finding in result.findings] == [True, True]
    assert "F2" not in world.editor_requests()[0].opening
    assert "yours to decide" in status.next_step
    assert not world.pushes()


async def test_high_risk_findings_are_reported_and_not_fixed(world):
    seat_panel(world, "code")
    pull = world.pull(None, {"payments/refund.py": A})

    status, result = await reviewed(world, pull, fix=True, post=True)

    assert status.code is Code.HIGH_RISK
    assert len(pull.review_comments) == 1
    assert titles(result.findings) == ["one"]
    assert not world.editor_requests()
