"""Schedules, `automate` runs and tries of formats 1 and 2."""

import hashlib
import json
from datetime import timedelta
from pathlib import Path

import pytest

from activities.queue.memory import QueueMemory
from activities.schedules import Recurring, describe_schedule, ensure_schedule, schedule_handle
from activities.tasks import start_task
from domain.intake.look import LOOK, LookRequest
from domain.tasks.task import Kind
from migration.history import Installation, read_run
from migration.intake import move_schedules, move_tries, read_automate
from starter.automate.search import CandidateWork

JOURNALS = Path(__file__).parents[1] / "replay/recorded/v1/domain.watch.journal.Journal"


def installation(world):
    return Installation(world.client, world.store, world.settings)


async def test_schedules_become_looks_and_keep_their_settings_and_their_pause(world):
    old = {"queue/collect": ("collect", "everything"), "watch/pull-requests": ("watch", "watches")}
    theirs = world.settings.model_copy(update={"language": "ja"})
    for name, (workflow, _) in old.items():
        await ensure_schedule(world.client, theirs, Recurring(name, timedelta(1), workflow, theirs))
        await schedule_handle(world.client, world.scope, name).pause()

    for _ in range(2):
        await move_schedules(installation(world))

    for name, (_, at) in old.items():
        schedule = (await describe_schedule(world.client, world.scope, name)).schedule
        [request] = await world.client.data_converter.decode(schedule.action.args, [LookRequest])
        assert (schedule.action.workflow, schedule.state.paused) == (LOOK, True)
        assert (request.at, request.settings.language) == (at, "ja")


@pytest.mark.parametrize("allowed", [False, True])
async def test_old_tries_reach_the_queues_memory_unless_it_got_them_itself(world, allowed):
    world.configure(queue={"allow": ["other/*"] if allowed else []})
    journals = [json.loads(path.read_bytes()) for path in sorted(JOURNALS.iterdir())]
    for number, journal in enumerate(journals):
        key = f"pull-requests/other/shop/{number + 1}/watch/{world.scope}/journal"
        await world.store.put(key, json.dumps(journal).encode())
    work = CandidateWork(world.request(world.pull()), "", "", version="1")
    name = hashlib.sha256(ascii((work.request.task_id, "1")).encode()).hexdigest()[:24]
    await world.store.put(f"automate/{world.scope}/tried/{name}", b"skipped")

    for _ in range(2):
        await move_tries(installation(world))

    tried = QueueMemory(world.store, world.scope).has_seen
    reds = [f"red/other/shop#{n + 1}/{each['head']['sha']}" for n, each in enumerate(journals)]
    assert [await tried(key) for key in reds] == [each["head"]["fix_started"] for each in journals]
    [feedback] = (key for each in journals for key in each["feedback_keys"])
    assert await tried(feedback) is not allowed
    assert await tried(work.key)


async def test_an_open_automate_run_goes_on_with_only_what_it_had_not_started(world):
    pull = world.pull()
    begun, waiting, row = (
        world.request(pull, kind=kind) for kind in (Kind.REVIEW_FIX, Kind.CI_FIX, Kind.PR_REVIEW)
    )
    launches = [
        {"request": begun, "record": "automate/s/tried/a", "keys": ["k"]},
        {"request": waiting, "record": "automate/s/tried/b"},
        {"request": row, "record": "automate/s/tried/c", "ticket_id": "1"},
    ]
    old = await world.client.start_workflow(
        "automate", {"launches": launches}, id=f"automate/{world.scope}/1", task_queue="unserved"
    )
    await old.terminate()
    await (await start_task(world.client, begun)).terminate()

    restart = await read_automate(await read_run(world.client, old.id), installation(world))

    [trigger] = restart.argument.triggers
    assert (restart.workflow, trigger.keys) == (LOOK, ("automate/b",))
    assert trigger.request.task_id == waiting.task_id
    tried = QueueMemory(world.store, world.scope).has_seen
    assert [await tried(key) for key in ("automate/a", "k", "automate/b")] == [True, True, False]
