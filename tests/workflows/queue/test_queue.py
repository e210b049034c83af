"""From a trigger or a row to a task, and back to the board."""

import asyncio
import os
import random
import time
from collections import Counter

import pytest

import worker
from activities.contracts.queue import Order, queue_id
from activities.environment import Environment
from activities.limits import LimitsClient
from activities.queue.messages import execute, signal_queue
from activities.tasks import request_of, start_task, status_of
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, Status
from simulator.model import call
from tests.support.queue import BARE_BOARD, QueueRig, alert, feedback
from tests.support.remote import connect_slack, read
from tests.support.waiting import eventually
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, answered


async def test_without_notion_a_trigger_runs_once_and_feedback_from_mid_task_runs_after_it(world):
    queue, pull = QueueRig(world), world.pull("Why a sum?")
    world.script(answered("answered"))
    thinking = world.model.before("POST", "messages").hold()
    first = feedback(world.slug, pull.number, "one")
    assert await queue.hand_over(first, first) == [first]
    assert len((await queue.execute()).started) == 1

    await asyncio.to_thread(thinking.wait)
    pull.comment_on_line("mika", "app.py", 3, "And why no rounding?")
    await queue.hand_over(first, feedback(world.slug, pull.number, "one", "two"))
    assert not (await queue.execute()).started
    thinking.release()
    await queue.emptied()

    assert [len(thread.replies) for thread in pull.threads] == [1, 1]
    assert len(world.editor_requests()) == 2
    assert await queue.hand_over(first, feedback(world.slug, pull.number, "two")) == []
    assert not (await queue.execute()).started


async def test_a_row_follows_its_task_and_a_person_cancels_and_retries_it_there(world):
    queue, pull = await QueueRig(world).with_board(), world.pull()
    notion = queue.notion
    world.script(FIX_TYPO, answered())
    values = {"title": "Mind the wording", "status": "pending", "pr_url": pull.url}
    mine = {"scope": world.scope}
    page = notion.add_row(queue.board, values | mine | {"risk_level": "medium"}, "Keep it short.")
    twin = notion.add_row(queue.board, values | mine, "Keep it short.")
    bad = notion.add_row(queue.board, values | mine | {"pr_url": "https://example.test/x"})
    others = [notion.add_row(queue.board, values | {"scope": scope}) for scope in ("theirs", None)]
    untouched = [notion.row(each) for each in others]

    executed = await queue.execute()

    assert [each.page_id for each in executed.started] == [page]
    assert {each.page_id for each in executed.left} == {twin, bad, *others}
    assert "is not a pull request" in notion.row(bad)["reason"]
    assert (notion.row(twin)["status"], notion.row(bad)["status"]) == ("skipped", "skipped")
    row = await queue.row_with(page_id=page, status="in_progress", phase="awaiting_approval")
    assert row["workflow"].startswith("http://localhost:8233/namespaces/default/workflows/review_")
    assert "Mind the wording\n\nKeep it short." in world.editor_requests()[0].text

    notion.edit_row(page, {"status": "skipped"})
    await queue.execute()
    await queue.row_with(page_id=page, status="skipped", phase="done")
    cancelled = await status_of(world.client, executed.started[0].task_id)
    assert cancelled.reason == "cancelled: set to skipped on the board"
    assert not world.pushes()

    notion.edit_row(page, {"status": "pending", "risk_level": None})
    assert len((await queue.execute()).started) == 1
    with notion.outage():
        await eventually(lambda: pull.threads[0].replies)
        assert "Notion" in str((await queue.execute()).board_trouble)
    await queue.execute()
    row = await queue.row_with(page_id=page, status="completed")
    assert (row["reason"], row["risk_level"], row["cost"] > 0) == ("1 fixed", "low", True)
    assert "Reply 1." in notion.body(page)
    assert "Toban report" not in world.editor_requests()[-1].text
    assert [notion.row(each) for each in others] == untouched

    await queue.emptied()
    for _ in range(150):
        notion.add_row(queue.board, values | mine | {"status": "completed"})
    before = len(notion.requests), len(world.model.answered)
    await queue.execute()
    assert (len(notion.requests) - before[0], len(world.model.answered)) == (3, before[1])


@pytest.mark.restarts
async def test_a_flood_with_faults_an_outage_and_a_restart_leaves_one_row_for_each_task(world):
    queue = await QueueRig(world).with_board(BARE_BOARD)
    notion, chance = queue.notion, random.Random(3)
    world.configure(repos={"acme/theirs": {"scope": "theirs"}})
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    causes = [
        *(feedback(world.slug, n % 4 + 1, f"fix {n}") for n in range(60)),
        *(feedback(world.slug, n + 1, f"review {n}", kind=Kind.PR_REVIEW) for n in range(2)),
        *(alert(f"alert {n}", ("disk", "queue")[n % 2]) for n in range(100)),
        feedback("acme/theirs", 1),
        feedback("acme/unknown", 2),
    ]
    triggers = [*causes, *chance.choices(causes, k=500 - len(causes))]
    chance.shuffle(triggers)
    with notion.outage():
        await queue.hand_over(*triggers[:250])
        async with worker.serve(world.client, world.settings, Environment()):
            assert (await execute(world.client, Order(settings=world.settings))).board_trouble
        lost = notion.after("POST", "/pages$", times=2).fail(504)
        notion.before("*", "/pages", chance=0.1, seed=1).fail(429, retry_after=0)
    await queue.hand_over(*triggers[250:], alert("over", "queue", recovery=True))

    async def written():
        executed = await queue.execute()
        return not any(each.row.dirty for each in await queue.tickets()) and executed

    executed = await eventually(written)

    assert lost.hits == 2
    assert Counter((row["Name"], row["Status"]) for row in queue.rows()) == {
        ("[review_fix] Pull 1", "pending"): 2,
        ("[review_fix] Pull 2", "pending"): 2,
        ("[review_fix] Pull 3", "pending"): 1,
        ("[review_fix] Pull 4", "pending"): 1,
        ("[pr_review] Pull 1", "pending"): 1,
        ("[pr_review] Pull 2", "pending"): 1,
        ("[alert_triage] disk is full", "pending"): 1,
        ("[alert_triage] queue is full", "completed"): 1,
    }
    disk = await queue.row_with(Name="[alert_triage] disk is full")
    assert "The alert came 50 times" in notion.body(disk["page_id"])
    assert not executed.started
    assert Counter(each.why for each in executed.left) == {
        say(Reason(code=Code.PAUSED)): 7,
        f"its scope is theirs, and this installation's is {world.scope}": 1,
        "acme/unknown is not on the allow list; add it to queue.allow": 1,
    }


async def test_reconcile_reports_and_then_repairs(world, toban):
    queue = await QueueRig(world).with_board()
    notion, board, slack = queue.notion, queue.board, connect_slack(world, "slack")
    pull, merged = world.pull(), world.pull(branch="other", files={"other.py": APP})
    world.script(FIX_LOGIC, answered())
    await queue.execute()
    by_hand = await world.start(pull)
    await world.asked(by_hand)  # Until then it has a second worktree, and stores files.
    stale = (await queue.row_with(phase="awaiting_approval"))["page_id"]
    await by_hand.terminate()

    async def is_listed_as_closed():
        runs = world.client.list_workflows(f"WorkflowId = '{by_hand.id}'")
        return any([each.close_time async for each in runs])

    await eventually(is_listed_as_closed)
    merged.merge()
    row = {"title": "Work", "scope": world.scope, "status": "pending"}
    stuck = notion.add_row(board, row | {"status": "in_progress", "pr_url": f"{world.slug}#77"})
    closed = notion.add_row(board, row | {"pr_url": merged.url})
    first, second = (
        notion.add_row(board, row | {"repository": world.slug}, ago=a) for a in (99, 0)
    )
    forgotten = await world.store.put(f"tasks/old/{'0' * 8}-0000-4000-8000-{'0' * 12}/patch", b"x")
    for file in (world.home / "store/v1/tasks").rglob("*"):
        os.utime(file, (0, time.time() - 40 * 86_400))
    kept = set(await world.store.keys("tasks")) - {forgotten.key}
    before = queue.rows()

    found = await toban.alongside("reconcile", "--json")

    problems = ["closed_pull_request", "duplicate", "leftover_files", "leftover_worktree"]
    problems += ["stale_row", "stuck_row"]
    assert (found.exit_code, sorted(f["problem"] for f in found.json["findings"])) == (1, problems)
    assert queue.rows() == before

    assert (await toban.alongside("reconcile", "--fix", "--json")).json["fixed"]
    reasons = {stale: "terminated", stuck: "no workflow", closed: "is merged", second: "duplicate"}
    for page, reason in reasons.items():
        assert reason in (await queue.row_with(page_id=page, status="skipped"))["reason"]
    assert notion.row(first)["status"] == "pending"
    assert set(await world.store.keys("tasks")) == kept
    assert not [*world.home.glob("worktrees/*"), *world.home.glob("clones/*/worktrees/*")]
    again = await toban.alongside("reconcile")
    assert (again.exit_code, again.stdout) == (0, "Everything agrees.\n")

    def told():
        texts = [read(each) for each in slack.dms()]
        return [sum(reason in text for text in texts) for reason in reasons.values()]

    await eventually(lambda: all(told()[:2]))
    assert told() == [1, 1, 0, 0]  # A merge and a duplicate ask nothing.


async def test_a_raised_risk_restarts_a_task_and_what_a_task_has_read_starts_no_other(world):
    queue, pull = await QueueRig(world).with_board(), world.pull()
    values = {"title": "Tidy", "status": "pending", "pr_url": pull.url, "scope": world.scope}
    page = queue.notion.add_row(queue.board, values)
    raising = world.github.before("GET", f"/pulls/{pull.number}$")
    raising.run(lambda _: queue.notion.edit_row(page, {"risk_level": "high"}))
    thinking = world.model.before("POST", "messages").hold()

    await queue.execute()

    row = await queue.row_with(page_id=page, status="skipped")
    assert row["reason"].startswith("high risk: it was asked for at this level")
    thinking.release()
    await queue.emptied()
    last = await status_of(world.client, task_id := world.request(pull).task_id)
    key = f"feedback/{world.slug}#{pull.number}/thread:{pull.review_comments[0].id}"
    await queue.hand_over(feedback(world.slug, pull.number, key))
    assert not (await queue.execute()).started
    assert queue.rows()[-1]["reason"].startswith("an earlier task has worked on this feedback")
    assert await status_of(world.client, task_id) == last


async def test_pause_holds_new_work_and_execute_stays_for_it_when_no_worker_stands_by(world, toban):
    pull = world.pull(None)
    await QueueRig(world).hand_over(feedback(world.slug, pull.number))
    await toban.alongside("pause")
    assert (
        f"left     Pull 1: {say(Reason(code=Code.PAUSED))}"
        in (await toban.alongside("execute")).stdout
    )
    task_id = world.request(pull).task_id
    assert await status_of(world.client, task_id) is None
    await toban.alongside("resume")
    assert (await toban.alongside("execute")).exit_code == 0
    assert (await status_of(world.client, task_id)).status is Status.COMPLETED


async def test_the_queue_renews_itself_and_a_recovery_then_ends_the_running_triage(world):
    queue = await QueueRig(world).with_board()
    thinking = world.model.before("POST", "messages").hold()
    await queue.hand_over(alert("first", world.scope), alert("second", world.scope))
    [started] = (await queue.execute()).started
    await asyncio.to_thread(thinking.wait)
    handle = world.client.get_workflow_handle(queue_id(world.scope))
    first_run = (await handle.describe()).run_id
    for _ in range(10):  # Temporal suggests a new run from 4 MiB of history.
        heavy = Order(settings=world.settings, only=("x" * 450_000,))
        await signal_queue(world.client, world.settings, "execute_soon", heavy)

    async def renewed():
        return (await handle.describe()).run_id != first_run

    await eventually(renewed)
    await queue.hand_over(alert("third", world.scope), alert("over", world.scope, recovery=True))
    await queue.emptied()

    status = await status_of(world.client, started.task_id)
    assert (status.status, status.code) == (Status.COMPLETED, Code.ALERT_RECOVERED)
    [row] = queue.rows()
    assert (row["status"], row["reason"]) == (
        "completed",
        f"{'the alert recovered'}. The alert came 3 times",
    )
    assert started.run_id in row["workflow"]


async def test_a_recovery_takes_an_ended_triage_out_of_the_inbox(world, toban):
    async def needs_the_owner():
        return bool((await toban.alongside("status", "--json")).json["needs_you"])

    async def has_left():
        return not await needs_the_owner()

    texts = {"likely_cause": "Logs.", "next_step": "Rotate them."}
    world.model.on(
        "first responder", then=call("report", severity="high", evidence=["df"], **texts)
    )
    queue = QueueRig(world)
    await queue.hand_over(alert("first", world.scope))
    await queue.execute()
    await eventually(needs_the_owner)

    await queue.hand_over(alert("other", "memory", recovery=True))
    await queue.emptied()
    assert await needs_the_owner()
    await queue.hand_over(alert("over", world.scope, recovery=True))
    await eventually(has_left)


async def test_a_command_with_older_settings_leaves_no_row_in_progress(world):
    older, queue, pull = world.settings, await QueueRig(world).with_board(), world.pull("Why?")
    world.script(answered("answered"))
    thinking = world.model.before("POST", "messages").hold()
    await queue.hand_over(feedback(world.slug, pull.number))
    await queue.execute(sets_board=True)
    await queue.row_with(status="in_progress")

    await signal_queue(world.client, older, "arrive", older, [])
    await execute(world.client, Order(settings=older))
    thinking.release()
    await queue.emptied()

    assert [row["status"] for row in queue.rows()] == ["completed"]


async def test_a_ticket_follows_its_task_to_a_new_run_and_cancels_that_one(world):
    queue, pull = await QueueRig(world).with_board(), world.pull()
    world.script(FIX_LOGIC, answered())
    await queue.hand_over(feedback(world.slug, pull.number))
    [started] = (await queue.execute()).started
    page = (await queue.row_with(phase="awaiting_approval"))["page_id"]
    [ticket] = await queue.tickets()

    # As an upgrade does it.
    request = await request_of(world.client, started.task_id)
    await world.client.get_workflow_handle(started.task_id).terminate()
    again = await start_task(world.client, request, ticket=ticket.mark)
    assert not (await queue.execute()).started
    await eventually(lambda: again.run_id in queue.notion.row(page)["workflow"])
    # The new run begins as pending, and a write of its status could undo the edit.
    await queue.row_with(page_id=page, status="in_progress", phase="awaiting_approval")
    queue.notion.edit_row(page, {"status": "skipped"})
    await queue.execute()

    why = (await again.result()).why
    assert (why.code, why.cause.code) == (Code.CALLED_OFF, Code.SET_ON_BOARD)
    await queue.emptied()
    assert [row["page_id"] for row in queue.rows()] == [page]
