"""The pause and the spend of the coordinator and the ledger go on in one workflow."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from activities.limits import read_limits
from migration.history import Event, Installation
from migration.limits import state_of
from migration.migrate import migrate

NOW = datetime.now(UTC)
CLAIM = {"id": "r/1", "resource": "slot", "capacity": 1, "workflow_id": "w", "run_id": "r"}
COORDINATOR = {"held": [CLAIM], "waiting": [], "paused": False}
LEDGER = {"by_task": {"r": 9}, "by_pull_request": {"a/b#1": 1}, "pushes": {"a/b#1": 2}}


def ask(name, at=NOW):
    return {
        "id": name,
        "call": name,
        "payer": {"caps": {}, "pull_request": "a/b#1"},
        "workflow_id": "w",
        "run_id": name,
        "least": 0.1,
        "most": 2,
        "at": at.isoformat(),
        "day_ends": (at + timedelta(hours=12)).isoformat(),
    }


def ledger(*messages):
    events = [Event("signal", name, [value], at) for name, value, at in messages]
    return SimpleNamespace(input=LEDGER, events=events)


def test_spend_and_pushes_go_on_and_a_call_in_flight_stays_reserved():
    state = state_of(
        [
            ledger(
                ("reserve", ask("done"), NOW),
                ("settle", {"id": "done", "dollars": 0.5}, NOW),
                ("reserve", ask("in flight"), NOW),
                ("reserve_push", {"id": "p", "pull_request": "a/b#1", "cap": 5}, NOW),
            )
        ]
    )
    assert (state.day.spent, state.by_pull_request) == (0.5, {"a/b#1": 1.5})
    assert (state.pushes, list(state.reserved), state.by_task) == ({"a/b#1": 3}, ["in flight"], {})


def test_a_call_that_the_ledger_had_expired_is_charged_to_its_own_day():
    earlier = NOW - timedelta(days=1)
    state = state_of(
        [ledger(("reserve", ask("lost", earlier), earlier), ("reserve", ask("new"), NOW))]
    )
    assert (state.day.spent, state.by_pull_request) == (0, {"a/b#1": 3})


@pytest.mark.parametrize("terminated", [False, True])
async def test_the_pause_and_the_spend_are_migrated_and_the_leases_dropped(world, terminated):
    scope = f"{world.scope}-old"  # The world's own is marked as migrated.
    world.configure(scope=scope)
    for name, state, signal, value in (
        ("coordinator", COORDINATOR, "set_paused", True),
        ("ledger", LEDGER, "reset", {"pull_request": "a/b#2"}),
    ):
        old = await world.client.start_workflow(
            name, state, id=f"{name}/{scope}", task_queue=world.settings.task_queue
        )
        await old.signal(signal, value)
        if terminated:
            await old.terminate()

    await migrate(Installation(world.client, world.store, world.settings))

    state = await read_limits(world.client, scope)
    assert (state.paused, state.held, state.pushes) == (True, {}, {"a/b#1": 2})
