"""Pause, leases and spend outlive failures, terminations and frozen workers."""

import asyncio
import signal
from datetime import UTC, datetime
from itertools import pairwise

import psutil
import pytest
from temporalio import workflow

from activities.contracts.queue import queue_id
from activities.errors import Stop
from activities.limits import LimitsClient, read_limits, spent_today
from activities.queue.messages import queue_state
from activities.queue.pruning import drop_idle_passes
from domain.tasks.limits import Claim
from domain.tasks.task import Kind
from tests.support.queue import QueueRig, alert, feedback
from tests.support.waiting import eventually
from tests.support.world import FIX_LOGIC, FIX_TYPO, answered


async def terminate(world, name):
    await world.client.get_workflow_handle(f"{name}/{world.scope}").terminate()


async def test_a_pause_and_a_lease_survive_a_termination(world, toban):
    world.script(FIX_LOGIC, answered())
    await world.asked(await world.start(world.pull()))
    await toban.alongside("pause")
    await terminate(world, "limits")

    handle = await world.start(world.pull(branch="second"))

    async def has_claimed():
        return any(
            c.new_work for c in (await read_limits(world.client, world.scope)).waiting.values()
        )

    await eventually(has_claimed)
    state = await world.client.get_workflow_handle(f"limits/{world.scope}").query("state")
    assert state["paused"]
    assert f"branch/{world.slug}/feature" in [claim["resource"] for claim in state["held"].values()]
    await toban.alongside("resume")
    await world.asked(handle)


async def test_spend_survives_a_termination_until_it_is_reset(world, toban):
    world.script(FIX_TYPO, answered())
    first = await world.finish(world.pull())
    await terminate(world, "limits")
    second = await world.finish(world.pull(branch="second"))
    assert await spent_today(world.client, world.scope) == pytest.approx(
        first.cost + second.cost, abs=1e-5
    )
    assert (await toban.alongside("reset-spend")).exit_code == 0
    assert await spent_today(world.client, world.scope) == 0


async def kinds_of_events(handle):
    return [each.WhichOneof("attributes") for each in (await handle.fetch_history()).events]


def has_an_empty_workflow_task(kinds):
    completed = "workflow_task_completed_event_attributes"
    from_outside = (
        "workflow_task_scheduled",
        "workflow_execution_signaled",
        "activity_task_started",
    )
    return any(a == completed and b.startswith(from_outside) for a, b in pairwise(kinds))


async def test_no_decision_follows_a_workflow_task_that_left_no_event(world):
    world.script(FIX_LOGIC, answered())
    await world.asked(handle := await world.start(world.pull()))
    await handle.signal("lease_granted", "unknown")
    await handle.query("status")  # Returns once the signal has been dealt with.
    await world.approve(handle)
    await handle.result()

    assert not has_an_empty_workflow_task(await kinds_of_events(handle))


async def test_no_update_follows_a_workflow_task_that_left_no_event(world):
    """A worker that had just started would join the two, and no later replay would."""
    rig, queue = QueueRig(world), world.client.get_workflow_handle(queue_id(world.scope))
    await rig.execute()
    for _ in range(2):
        await queue.signal("arrive", args=[world.settings, []])
        await queue.query("state")  # Returns once the signal has been dealt with.
    await rig.execute()

    kinds = await kinds_of_events(queue)
    assert kinds.count("workflow_execution_signaled_event_attributes") == 2
    assert not has_an_empty_workflow_task(kinds)


async def test_a_failed_activity_does_not_end_the_limits_workflow(world, monkeypatch):
    looks = []

    async def fail(*_):
        looks.append(1)
        raise Stop("injected")

    monkeypatch.setattr(LimitsClient, "_is_running", fail)
    await world.serve()
    holder = await world.client.start_workflow("holder", id=world.scope, task_queue="nobody's")
    for name in ("held", "waiting"):
        claim = Claim(id=name, resource="r", capacity=1, workflow_id=holder.id, run_id="")
        await LimitsClient(world.client, world.settings).signal("claim", claim)
    await eventually(lambda: looks)
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    limits = world.client.get_workflow_handle(f"limits/{world.scope}")

    async def has_seen_the_failure():
        events = (await limits.fetch_history()).events
        return any(each.HasField("timer_started_event_attributes") for each in events)

    await eventually(has_seen_the_failure)
    assert [len((await limits.query("state"))[name]) for name in ("held", "waiting")] == [1, 1]


async def test_the_limits_workflow_goes_on_in_a_new_run_with_what_it_knew(world):
    await world.serve()
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    handle = world.client.get_workflow_handle(f"limits/{world.scope}")
    first = (await handle.describe()).run_id
    while (await handle.describe()).run_id == first:
        await asyncio.gather(*(handle.signal("release", ["none"]) for _ in range(50)))
    assert (await handle.query("state"))["paused"]


async def test_idle_passes_are_dropped_and_tasks_and_passes_that_started_one_stay(world, toban):
    world.script(FIX_TYPO, answered())
    await world.serve()
    await toban.alongside("collect")
    world.pull()
    await toban.alongside("collect")
    await eventually(world.pushes)
    await QueueRig(world).emptied()

    async def kinds():
        query = (
            f"TaskQueue = '{world.settings.task_queue}' AND WorkflowType IN ('look', 'review_fix')"
        )
        return sorted([each.workflow_type async for each in world.client.list_workflows(query)])

    async def are_listed_as_closed():
        query = f"TaskQueue = '{world.settings.task_queue}' AND WorkflowType = 'look'"
        return sum([bool(e.close_time) async for e in world.client.list_workflows(query)]) >= 2

    await eventually(are_listed_as_closed)
    assert await kinds() == ["look", "look", "review_fix"]
    assert await drop_idle_passes(world.client, world.store, world.settings) == 0
    assert await drop_idle_passes(world.client, world.store, world.settings, datetime.now(UTC)) == 1


async def test_a_flood_of_alerts_is_folded_and_real_work_behind_it_runs(world):
    world.script(FIX_TYPO, answered())
    pull, rig = world.pull(), QueueRig(world)
    await world.serve()
    await rig.hand_over(*(alert(f"k{n}", f"host{n}", scope="elsewhere") for n in range(600)))
    await rig.hand_over(feedback(world.slug, pull.number))
    await rig.execute()
    await eventually(world.pushes)
    assert len(await rig.tickets()) < 300


async def test_a_flood_too_large_for_the_next_runs_input_is_taken_in(world):
    rig = QueueRig(world)
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    await rig.execute()
    await rig.hand_over(*(feedback(world.slug, n + 1, kind=Kind.PR_REVIEW) for n in range(10_000)))

    async def is_taken_in():
        return not (await queue_state(world.client, world.settings)).arrivals

    async with asyncio.timeout(200):
        while not await is_taken_in():
            await asyncio.sleep(1)
    assert "The backlog" in [each.title for each in (await rig.execute()).left]


@pytest.mark.restarts
@pytest.mark.parametrize("path", ["git-receive-pack", "/replies"])
async def test_a_worker_that_wakes_after_it_was_given_up_writes_nothing(world, path):
    world.configure(worker={"heartbeat_timeout": "4s"})
    world.script(FIX_TYPO, answered())
    pull = world.pull()
    # Frozen in the read that comes just before the write.
    before = {
        "git-receive-pack": lambda c: "git-receive-pack" in str(c.query),
        "/replies": lambda c: c.path.endswith("graphql") and world.pushes(),
    }
    look = world.github.after(where=before[path]).hold()
    sleeper = psutil.Process(world.spawn_worker().pid)
    handle = await world.start(pull)
    await asyncio.to_thread(look.wait, 120)
    frozen = [sleeper, *sleeper.children(recursive=True)]
    for process in frozen:
        process.send_signal(signal.SIGSTOP)
    look.release()
    if path == "git-receive-pack":
        await handle.cancel()
    world.spawn_worker()
    status = await handle.result()
    for process in frozen:
        process.send_signal(signal.SIGCONT)
    await asyncio.sleep(5)

    done = int(path == "/replies")
    assert (len(status.commits), len(world.pushes()), len(pull.threads[0].replies)) == (done,) * 3


async def test_a_pass_does_not_keep_a_long_queue_from_renewing(world, monkeypatch):
    rig = await QueueRig(world).with_board()
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    await rig.execute()
    queue = world.client.get_workflow_handle(queue_id(world.scope))
    first = await queue.describe()

    def is_long(info):
        return info.run_id == first.run_id and info.get_current_history_length() > long

    # The pass has begun by then, and the board is far behind.
    long, rig.notion.latency = first.history_length + 60, 0.3
    monkeypatch.setattr(workflow.Info, "is_continue_as_new_suggested", is_long)
    await rig.hand_over(*(feedback(world.slug, n, kind=Kind.PR_REVIEW) for n in range(1, 41)))
    executed = await rig.execute()
    assert len(rig.rows()) < len(executed.left) == 40

    rig.notion.latency = 0
    await eventually(lambda: len(rig.rows()) == 40)
    assert (await queue.describe()).run_id != first.run_id
