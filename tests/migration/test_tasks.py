"""Tasks of today's format go on under the next one. The storm found these instants."""

import asyncio
import threading
from functools import partial

import pytest

from activities.tasks import start_task
from domain.review.options import ReviewOptions
from domain.tasks.steering import Told
from domain.tasks.task import Decision, Kind, Status, TaskStatus
from migration.history import read_run
from migration.tasks import read_task
from simulator.model import call
from tests.support.panel_of_one import claim, seat_one_reviewer
from tests.support.remote import connect_slack, read
from tests.support.waiting import eventually
from tests.support.world import APP, EDITOR, FIX_LOGIC, FIX_TYPO, answered, edit
from tests.workflows.test_evidence import (
    CHECKS,
    FILES,
    TESTED,
    UNTESTED,
    new_test,
    only_if_sent_back,
)
from tests.workflows.test_round import LIMITS, RAISE_LEAST, waiting


@pytest.fixture
def migrated_before(world, upgrade):
    """Makes a scripted reply that is held back until its task has been migrated."""
    is_asked, may_answer = threading.Event(), threading.Event()

    def held(reply):
        def answer(_):
            is_asked.set()
            may_answer.wait(120)
            return reply

        return answer

    async def ending_of(handle):
        assert await asyncio.to_thread(is_asked.wait, 120)
        await upgrade()
        may_answer.set()
        return await world.until(world.client.get_workflow_handle(handle.id), lambda s: s.approval)

    yield held, ending_of
    may_answer.set()


@pytest.fixture
def migrated_at(world, upgrade):
    """The task's next decision or its ending, after a migration while a request is held."""

    async def ending_of(handle, hold):
        await asyncio.to_thread(hold.wait, 120)
        await upgrade()
        hold.drop()
        return await world.until(world.client.get_workflow_handle(handle.id), lambda s: s.approval)

    return ending_of


def editor_held_at(world, words):
    def is_it(request):
        return EDITOR.encode() in request.body and words.encode() in request.body

    return world.model.before("POST", "messages", where=is_it).hold()


async def test_suggestions_stay_applied_during_the_agents_first_turn(world, migrated_before):
    held, ending_of = migrated_before
    world.configure_repo(trust=["suggestion"])
    pull = world.pull("Typo.", {"app.py": APP, "limits.py": "MOST = 10\n"})
    pull.comment_on_line("mika", "limits.py", 1, "```suggestion\nMOST = 20\n```")
    world.script(held(FIX_TYPO), answered())

    status = await ending_of(await world.start(pull))

    assert (status.status, len(status.commits)) == (Status.COMPLETED, 2), status.reason
    assert pull.read("limits.py") == "MOST = 20\n"
    assert [len(thread.replies) for thread in pull.threads] == [1, 1]


@pytest.mark.parametrize("is_a_flake", [True, False])
async def test_ci_is_still_red_for_an_agent_that_changes_nothing(
    world, migrated_before, is_a_flake
):
    held, ending_of = migrated_before
    fails = "echo 'FAILED test_app.py::test_total'; exit 1"
    world.create_repo(ci=f"grep prcies app.py || test $GITHUB_RUN_ATTEMPT = 2 || {{ {fails}; }}")
    answers = [{"id": "F1", "outcome": "fixed", "reply": "Done."}]
    report = call("report", summary="Hm.", commit_message="", rerun=is_a_flake, answers=answers)
    world.script(FIX_TYPO, answered(), held(report))
    pull = world.pull()

    status = await ending_of(await world.start(pull))

    assert status.code == ("answered" if is_a_flake else "ci_not_fixed")
    assert len(world.github.calls("POST", "rerun-failed-jobs$")) == is_a_flake
    [reply] = pull.threads[0].replies
    assert ("CI" in reply.body) is not is_a_flake


async def test_the_owners_own_version_ends_a_wait_although_no_look_saw_it(world, upgrade):
    world.configure(ci={"poll": "1h"})
    world.script(FIX_LOGIC, answered())
    pull = world.pull()
    first = await world.start(pull)
    await world.asked(first)
    pull.push("owner", {"app.py": "A = 1\n"})

    await upgrade()

    handle = world.client.get_workflow_handle(first.id)
    assert (await world.asked(handle, 2)).subject == "replies"
    await upgrade()
    await world.approve(handle, 2)
    assert "your own version" in (await world.until(handle, lambda _: False)).reason
    assert (world.pushes(), len(pull.threads[0].replies)) == ([], 1)


@pytest.mark.parametrize("edits", [[FIX_TYPO], []])
async def test_a_posted_reply_counts_and_the_reviewer_is_still_asked(world, migrated_at, edits):
    outcome = "fixed" if edits else "answered"
    world.script(*edits, answered(outcome))
    pull, hold = world.pull(), world.github.after("POST", "/replies$").hold()

    status = await migrated_at(await world.start(pull), hold)

    assert (status.reason, len(pull.threads[0].replies)) == (f"1 {outcome}", 1)
    assert len(world.github.calls("POST", "requested_reviewers$")) == 1


async def test_an_early_answer_is_not_taken_for_a_withdrawn_question(world, migrated_at):
    world.script(FIX_TYPO, answered("fixed", "answered"))
    pull, hold = world.pull(), world.github.after("POST", "/replies$").hold()
    pull.comment_on_line("mika", "app.py", 3, "Why a sum?")

    status = await migrated_at(await world.start(pull), hold)

    assert status.reason == "1 fixed, 1 answered"
    assert [len(thread.replies) for thread in pull.threads] == [1, 1]


async def test_an_earlier_rounds_replies_are_in_the_ending(world, migrated_before):
    held, ending_of = migrated_before
    world.configure(ci={"poll": "1h"})  # No look adds the question to the first round.
    world.script(FIX_LOGIC, answered())
    world.script(held(answered("answered")), when="Why a sum?")
    await world.asked(handle := await world.start(pull := world.pull()))
    pull.comment_on_line("mika", "app.py", 3, "Why a sum?")
    await world.approve(handle)

    status = await ending_of(handle)

    assert status.reason == "1 fixed, 1 answered"


@pytest.mark.parametrize("instant", ["before", "after"])
async def test_a_review_that_its_owner_edited_is_not_asked_about_again(world, migrated_at, instant):
    seat_one_reviewer(world, claim("No rounding", 3, "return sum(prices)"))
    pull = world.pull(None, author="mika")
    request = world.request(pull, kind=Kind.PR_REVIEW, review=ReviewOptions(post=True))
    hold = getattr(world.github, instant)("POST", "/reviews$").hold()
    await world.serve()
    handle = await start_task(world.client, request, ticket="t")
    shown = await world.asked(handle)
    await handle.signal("approve", Decision(digest=shown.digest, summary="Thanks!"))

    status = await migrated_at(handle, hold)

    assert (status.status, status.approval) == (Status.COMPLETED, None)
    [review] = pull.reviews
    assert ("Thanks!" in review.body, len(pull.review_comments)) == (True, 1)


async def test_a_second_migration_keeps_the_files_and_the_checks_that_passed(world, upgrade):
    world.script(FIX_TYPO, answered())
    pull, holds = world.pull(), []
    handle = world.client.get_workflow_handle(world.request(pull).task_id)
    for begin in (partial(world.start, pull), upgrade):
        holds.append(world.github.before("GET", "/branches/feature$").hold())
        await begin()
        await asyncio.to_thread(holds[-1].wait, 120)

    await upgrade()

    status = await world.until(handle, lambda now: now.approval)
    assert (status.reason, len(world.pushes())) == ("1 fixed", 1)


async def test_a_second_migration_during_the_checks_keeps_the_files(world, upgrade):
    world.configure_repo(checks={"unit": "touch begun; sleep 600"})
    world.script(FIX_TYPO, answered())
    handle = world.client.get_workflow_handle((await world.start(world.pull())).id)
    await world.until(handle, lambda _: any(world.home.glob("worktrees/*/begun")))
    await upgrade()
    await world.until(handle, lambda _: len([*world.home.glob("worktrees/*/begun")]) == 2)

    carried = (await read_task(await read_run(world.client, handle.id), None)).argument.carried

    [turn] = (each for each in carried.work.turns.values() if each.files)
    assert "prices." in await world.store.read_text(turn.files.checkpoint.patch)
    await handle.cancel()
    await handle.result()


@pytest.mark.parametrize("instant", ["while it is written", "before the push", "after the push"])
async def test_an_approval_covers_its_own_version_and_not_the_next(world, upgrade, instant):
    pull, first, shown = await waiting(world, RAISE_LEAST, answered("fixed", "fixed"))
    approval = Decision(digest=shown.digest, replies_digest=shown.replies_digest)
    pull.comment_on_line("mika", "limits.py", 2, "Make it two.")
    if instant == "while it is written":
        hold = editor_held_at(world, "## F2")
        await first.signal("look_again")
        await asyncio.to_thread(hold.wait, 120)
    else:
        await first.signal("look_again")
        await world.asked(first, 2)
        held = ("GET", "/pulls/1$") if instant == "before the push" else ("POST", "/replies$")
        hold = world.github.before(*held).hold()
    await first.signal("approve", approval)
    await asyncio.to_thread(hold.wait, 120)
    await world.until(first, lambda now: not now.approval)
    world.script(RAISE_LEAST, answered(), when="Make it two.")

    await upgrade()
    hold.drop()

    handle = world.client.get_workflow_handle(first.id)
    status = await world.until(handle, lambda now: now.approval)
    assert status.approval, status.reason
    assert (len(world.pushes()), pull.read("limits.py")) == (1, LIMITS)
    assert [len(each.replies) for each in pull.threads] == [1, 0]


async def test_an_approval_does_not_cover_a_reply_that_is_written_after_it(world, upgrade):
    reworded = [{"id": "F1", "outcome": "fixed", "reply": "Other words."}]
    again = call("report", summary="Done.", commit_message="Round", answers=reworded)
    pull, first, _ = await waiting(world, again)
    hold = world.github.before("GET", "/pulls/1$").hold()
    await world.approve(first)
    await asyncio.to_thread(hold.wait, 120)
    await first.signal("tell", Told(text="Reword the reply."))

    await upgrade()
    hold.drop()

    await world.asked(world.client.get_workflow_handle(first.id), 2)
    assert (world.pushes(), pull.threads[0].replies) == ([], [])


async def test_a_rejection_holds_although_the_agent_went_on_with_the_next_version(world, upgrade):
    breaks = RAISE_LEAST + edit("prcies", "BROKEN")
    pull, first, _ = await waiting(world, breaks, answered("fixed", "fixed"))
    pull.comment_on_line("mika", "limits.py", 2, "Make it two.")
    joining, repairing = (editor_held_at(world, each) for each in ("## F2", "<failed_check>"))
    await first.signal("look_again")
    await asyncio.to_thread(joining.wait, 120)
    await first.signal("reject", Decision())
    joining.release()
    await asyncio.to_thread(repairing.wait, 120)

    await upgrade()
    repairing.drop()

    status = await world.until(world.client.get_workflow_handle(first.id), lambda s: s.approval)
    assert (status.code, world.pushes()) == ("rejected", [])


async def test_a_cancellation_keeps_its_reason(world, upgrade):
    world.script(FIX_TYPO, answered())
    hold = world.github.before("POST", "git-receive-pack$").hold()
    first = await world.start(world.pull())
    await asyncio.to_thread(hold.wait, 120)
    await first.cancel(reason="Not needed.")

    await upgrade()
    hold.drop()

    status = await world.client.get_workflow_handle(first.id, result_type=TaskStatus).result()
    assert (status.why.code, status.why.detail) == ("called_off", "Not needed.")


async def test_feedback_that_came_before_the_migration_is_shown_in_a_new_request(world, upgrade):
    slack = connect_slack(world, "slack")
    world.configure(ci={"poll": "1h"})
    world.script(FIX_LOGIC, answered(), answered("fixed", "declined"))
    shown = await world.asked(first := await world.start(pull := world.pull()))
    await eventually(slack.dms)
    pull.comment_on_line("mika", "app.py", 3, "Why a sum?")

    await upgrade()

    request = await world.asked(world.client.get_workflow_handle(first.id), 2)
    assert request.replies_digest != shown.replies_digest
    await eventually(lambda: "will ask again" in read(slack.dms()[0]))


@pytest.mark.parametrize(
    "attempt", [[], [new_test(0), TESTED, answered()]], ids=["model fails", "more than a test"]
)
async def test_a_test_that_was_given_up_stays_given_up(world, upgrade, attempt):
    world.configure_repo(trust=["verified"], checks=CHECKS)
    world.script(UNTESTED, answered(), *attempt, then=only_if_sent_back)
    shown = await world.asked(first := await world.start(pull := world.pull(files=FILES)))
    answered_before = len(world.editor_requests())

    await upgrade()

    handle = world.client.get_workflow_handle(first.id)
    await handle.signal("reject", Decision(digest=shown.digest, comment="Say why."))
    await world.approve(handle, 2)
    await handle.result()
    since = world.editor_requests()[answered_before:]
    assert ["Say why." in each.last_user_text for each in since] == [True]
    assert "has gone back" in since[0].last_user_text
    assert pull.commits()[-1].message.strip() == "Reworded"
    assert "test_largest" not in pull.read("test_sums.py")
