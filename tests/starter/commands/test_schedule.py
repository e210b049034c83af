"""`toban schedule`, `toban loop`, and what `toban up` applies, on the real server."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
import tzlocal
from temporalio.client import ScheduleOverlapPolicy, ScheduleUpdate

from activities.environment import Environment
from activities.limits import LimitsClient
from activities.schedules import schedule_handle, schedule_names
from domain.routines.routine import Origin
from domain.settings.routines import ScheduleSettings
from domain.tasks.reason import Code
from domain.value import BadInput
from starter.routines import schedules
from starter.routines.apply import apply_routines
from starter.routines.plan import plan
from starter.server.embedded import ANY_PORTS, EmbeddedServer
from starter.session import open_session
from tests.support.routines import ROUTINE, hasten, said
from tests.support.waiting import eventually


def handle_of(world, name):
    return schedule_handle(world.client, world.scope, f"routine/{name}")


async def until_listed(world, *names):
    """Temporal's list of schedules trails their creation."""

    async def has_all():
        listed = {name async for name in schedule_names(world.client, world.scope)}
        return {f"routine/{name}" for name in names} <= listed

    await eventually(has_all)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["schedule", "add", "a b", "5m", "Look"], "cannot name a schedule"),
        (["schedule", "add", "a", "often", "Look"], "not a cadence"),
        (["schedule", "add", "a", "5m"], "needs a prompt"),
        (["schedule", "add", "a", "5m", "Look", "--time-zone", "JST"], "not a time zone"),
        (["schedule", "add", "a", "5m", "Look", "--allow-changes"], "needs a repo"),
        (["schedule", "add", "a", "5m", "Look", "--report-to", "slak"], "is none of"),
        (["schedule", "add", "a", "5m", "Look", "--repo", "/no/such"], "not a folder"),
        (["schedule", "add", "a", "5m", "--logs", "a.log", "--match", "("], "regular expression"),
        (["loop", "5m", " "], "prompt is empty"),
        (["loop", "4d", "Look"], "before its first run"),
    ],
)
def test_a_mistake_gets_one_line(toban, arguments, cause):
    ran = toban(*arguments)
    assert (ran.exit_code, ran.stderr.count("\n")) == (2, 1)
    assert cause in ran.stderr


async def test_the_defaults_reach_the_server(world, toban, monkeypatch):
    monkeypatch.setattr(tzlocal, "get_localzone_name", lambda: "Asia/Tokyo")
    quick = toban("schedule", "add", "Quick", "30s", "Look [bold]")
    assert "30s is rounded up to 1m" in quick.stderr
    assert "No worker is running" in quick.stderr
    assert "Look [bold]" in quick.stdout
    toban("schedule", "pause", "QUICK")
    daily = toban("schedule", "add", "daily", "0 9 * * *", "Look", "--json").json
    loop = toban("loop", "1h", "Look", "--json").json

    nine_in_tokyo = datetime.fromisoformat(daily["next_run"])
    assert (daily["time_zone"], nine_in_tokyo.hour) == ("Asia/Tokyo", 0)
    assert nine_in_tokyo.minute <= 15
    kept = [(await handle_of(world, n).describe()).schedule for n in ("daily", loop["name"])]
    assert [each.spec.jitter for each in kept] == [timedelta(minutes=15), timedelta(minutes=6)]
    assert {each.policy.overlap for each in kept} == {ScheduleOverlapPolicy.SKIP}
    assert timedelta(hours=71) < kept[1].spec.end_at - datetime.now(UTC) <= timedelta(days=3)
    await until_listed(world, "quick", "daily", loop["name"])
    listed = toban("schedule", "list").stdout
    assert all(text in listed for text in ("0 9 * * * (Asia/Tokyo)", "every 1m", "paused by"))

    monkeypatch.setattr(schedules, "MOST_ROUTINES", 3)
    assert "3 schedules already" in toban("loop", "2h", "Look").stderr
    assert toban("loop", "1h", "Look", "--expires", "9d", "--json").json["name"] == loop["name"]
    assert "exists already" in toban("schedule", "add", "daily", "1h", "Other").stderr
    assert "did you mean daily?" in toban("schedule", "show", "dayly").stderr
    for name in ("quick", "daily", loop["name"]):
        assert toban("schedule", "delete", name).exit_code == 0
    assert toban("schedule", "list", "--json").json == {"schedules": []}


async def test_up_follows_the_file_and_leaves_commands_and_pauses_alone(world, toban):
    async def apply():
        async with open_session(None) as session:
            outcomes = await apply_routines(session, world.root / "toban.toml")
            return outcomes, {each.routine.name: each for each in await schedules.read_all(session)}

    look = {"cadence": "1d", "prompt": "Look"}
    world.configure(schedules={"Kept": look | {"probe_file": "notes"}, "gone": look})
    assert "awaiting `toban up`: gone, kept" in toban("schedule", "list").stderr
    toban("schedule", "add", "mine", "1d", "Look")
    await until_listed(world, "mine")
    assert (await apply())[0] == {"gone": "created", "kept": "created", "mine": "unchanged"}
    await until_listed(world, "gone", "kept")
    assert set((await apply())[0].values()) == {"unchanged"}
    toban("schedule", "pause", "kept")

    del world._document["schedules"]["gone"]
    world.configure(schedules={"Kept": {"cadence": "2d"}}, budget={"task_dollars": 1})
    outcomes, now = await apply()

    assert outcomes == {"gone": "removed", "kept": "updated", "mine": "updated"}
    assert {name: each.state for name, each in now.items()} == {"kept": "paused", "mine": "active"}
    assert {each.request.settings.budget.task_dollars for each in now.values()} == {1}
    assert now["kept"].description.schedule.spec.intervals[0].every == timedelta(days=2)
    assert now["kept"].routine.settings.probe_file == str(world.root / "notes")

    world.configure(schedules={"mine": look, "odd": look | {"time_zone": "Mars"}, "sound": look})
    with pytest.raises(BadInput, match=r"schedules.mine: a command.*schedules.odd: 'Mars'"):
        await apply()
    assert toban("schedule", "show", "sound").exit_code == 0


async def test_runs_do_not_pile_up_while_toban_is_paused(world, toban):
    world.model.on(ROUTINE, then=said("Here."))
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    await world.serve()
    await toban.alongside("schedule", "add", "r", "1m", "Look")
    await hasten(handle := handle_of(world, "r"), 1)

    async def skipped_some():
        return (await handle.describe()).info.num_actions_skipped_overlap >= 3

    await eventually(skipped_some)
    await handle.pause()
    [waiting] = (await handle.describe()).info.recent_actions
    assert not world.model.answered
    await LimitsClient(world.client, world.settings).signal("set_paused", False)
    await world.client.get_workflow_handle(waiting.action.workflow_id).result()
    assert len(world.model.answered) == 1


async def test_an_expired_loop_does_no_more_work_and_up_clears_it_away(world, toban):
    written = ScheduleSettings(cadence="1m", prompt="Look")
    soon = datetime.now(UTC) + timedelta(seconds=2)
    planned = plan(
        "l", written, world.settings, origin=Origin.LOOP, here=world.root, expires_at=soon
    )
    async with open_session(None) as session:
        await schedules.save(session, *planned)
        waiting = await (await schedules.find(session, "l")).start_run()
        await eventually(lambda: datetime.now(UTC) > soon)
        await world.serve()
        assert (await waiting.result()).code is Code.LOOP_EXPIRED
        assert "has expired" in (await toban.alongside("schedule", "run", "l")).stderr
        await until_listed(world, "l")
        assert await apply_routines(session, world.root / "toban.toml") == {"l": "removed"}


async def test_deleting_a_schedule_drops_the_run_that_has_not_begun(world, toban):
    toban("schedule", "add", "r", "1h", "Look")
    async with open_session(None) as session:
        waiting = await (await schedules.find(session, "r")).start_run()
    toban("schedule", "delete", "r")
    await world.serve()
    assert ((await waiting.result()).code, world.model.answered) == (Code.CANCELLED, [])


async def test_a_followed_loop_prints_its_reports_until_it_is_paused(world, toban):
    world.model.on(ROUTINE, then=said("Still fine."))
    following = asyncio.create_task(toban.alongside("loop", "5m", "Look", "--follow"))
    async with open_session(None) as session:
        [loop] = await eventually(lambda: schedules.read_all(session))
        await (await loop.start_run()).result()
        await loop.handle.pause()
    assert (await following).stdout.count("Still fine.") == 1


@pytest.mark.restarts
async def test_after_a_restart_a_daily_routine_makes_up_one_run_and_an_hourly_none(toban):
    server = EmbeddedServer(Environment().toban_home)
    await server.ensure_running(prefer=ANY_PORTS)
    for name, cadence in (("daily", "1d"), ("hourly", "1h"), ("paused", "1d")):
        toban("schedule", "add", name, cadence, "Look")
    toban("schedule", "pause", "paused")

    def due_only_while_down(current):
        schedule = current.description.schedule
        schedule.spec.intervals[0].every, schedule.spec.intervals[0].offset = (
            timedelta(seconds=1),
            None,
        )
        schedule.spec.start_at, schedule.spec.end_at, schedule.spec.jitter = (
            first_due,
            last_due,
            None,
        )
        return ScheduleUpdate(schedule)

    async with open_session(None) as session:
        added = [await schedules.find(session, name) for name in ("daily", "hourly", "paused")]
        first_due = datetime.now(UTC) + timedelta(seconds=10)
        last_due = first_due + timedelta(seconds=3)
        for each in added:
            await each.handle.update(due_only_while_down)
        for each in added:  # An update is only a signal, and a description waits for its effect.
            assert (await each.handle.describe()).schedule.spec.end_at
    await server.stop()
    # Temporal always makes up a run that is less than ten seconds late.
    await asyncio.sleep((last_due - datetime.now(UTC)).total_seconds() + 11)

    async with open_session(None) as session:

        async def settled():
            found = {each.routine.name: each for each in await schedules.read_all(session)}
            missed = found["hourly"].description.info.num_actions_missed_catchup_window
            return missed and found["daily"].runs and found

        found = await eventually(settled)
    assert {name: len(each.runs) for name, each in found.items()} == {
        "daily": 1,
        "hourly": 0,
        "paused": 0,
    }
    assert found["daily"].description.info.num_actions_skipped_overlap >= 1
    assert found["paused"].state == "paused"
