"""Setting the queue up, and its interface for other commands."""

from datetime import timedelta

from temporalio.client import ScheduleOverlapPolicy

from activities.schedules import describe_schedule, remove_schedule, schedule_handle
from simulator.model import call
from starter.queue import run_pass
from starter.service.queue_schedules import apply_queue_schedules
from starter.session import open_session
from starter.settings.file import load_settings
from tests.support.queue import BARE_BOARD, QueueRig, feedback
from tests.support.waiting import eventually


def test_init_creates_one_board_or_adopts_one_as_it_is(world, toban, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world.connect("notion")
    notion = world.sim.notion
    assert toban("init", "--json").json["board"] is None
    assert "shared with your integration" in toban("init", "--notion", "0" * 32).stderr
    page = notion.page()
    fresh = tmp_path / "fresh.toml"
    asked = len(notion.calls())
    assert "--notion URL" in toban("init", "--config", fresh).stdout
    assert (len(notion.calls()), notion.boards) == (asked, [])
    made_here = toban("init", "--notion", page.url, "--json", "--config", fresh)
    assert made_here.json["board"]["created"]
    assert load_settings(fresh).queue.unscoped_rows == "run"
    proposing = tmp_path / "proposing.toml"
    assert (
        'unscoped_rows = "run"' in toban("init", "--notion", page.url, "--config", proposing).stdout
    )
    assert load_settings(proposing).queue.unscoped_rows == "leave"
    adopted = toban("init", "--notion", page.url).stdout  # With another scope
    assert "Adopted the board" in adopted
    assert "unscoped_rows" not in adopted
    [made] = notion.boards
    assert {load_settings(file).notion.database for file in (None, fresh)} == {made.database_id}

    old = notion.board(BARE_BOARD, "Chores")
    assert "scope" in toban("init", "--notion", old.url, "--json").json["board"]["missing"]
    assert (load_settings(None).notion.database, len(old.schema.columns)) == (old.database_id, 4)


def test_doctor_tries_notion_and_slack(world, toban, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world.connect("notion", "slack")
    board = world.sim.notion.board(BARE_BOARD)
    world.configure(notion={"database": board.url}, slack={"owner": world.sim.slack.me.id})
    world.create_repo()

    def found():
        return {each["name"]: each["status"] for each in toban("doctor", "--json").json["checks"]}

    assert {"notion": "ok", "slack": "ok"}.items() <= found().items()
    board.shared = False
    assert found()["notion"] == "failed"


async def test_schedules_follow_the_settings_and_the_scheduled_pass_starts_tasks(world):
    queue, pull = QueueRig(world), world.pull(None)
    await queue.execute()
    for every in ("10m", "7m"):
        world.configure(queue={"execute_every": every})
        async with open_session(None) as session:
            await apply_queue_schedules(session)
    minutes = {"queue/collect": 5, "queue/execute": 7, "queue/reconcile": 60}
    for name, every in minutes.items():
        schedule = (await describe_schedule(world.client, world.scope, name)).schedule
        assert schedule.spec.intervals[0].every == timedelta(minutes=every)
        assert schedule.policy.overlap is ScheduleOverlapPolicy.SKIP
        assert schedule.policy.catchup_window < timedelta(minutes=1)
    await queue.execute()
    await queue.hand_over(feedback(world.slug, pull.number))
    await schedule_handle(world.client, world.scope, "queue/execute").trigger()
    await queue.emptied()
    assert world.github.calls("GET", f"/pulls/{pull.number}")
    for name in minutes:
        await remove_schedule(world.client, world.scope, name)


async def test_pending_rows_are_listed_and_only_the_chosen_one_starts(world):
    queue, pull = await QueueRig(world).with_board(BARE_BOARD), world.pull(None)
    world.script(call("report", summary="All is well.", commit_message=""))
    queue.notion.add_row(queue.board, {"Name": "Have a look", "PR URL": pull.url})
    await queue.hand_over(feedback(world.slug, 9))
    async with open_session(None) as session:
        other, row = (await run_pass(session, only=())).ready
        assert (other.work.title, row.work.title) == ("Pull 9", "Have a look")
        [started] = (await run_pass(session, only=(row.id,))).started
        assert started.page_id == row.row.page_id
        await eventually(lambda: queue.rows()[0]["Status"] == "completed")
        assert [each.id for each in (await run_pass(session, only=())).ready] == [other.id]
