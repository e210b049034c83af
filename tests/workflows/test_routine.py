"""Routines from end to end: each run is started by its real schedule."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from activities.contracts.routines import DigestJob
from activities.routines.upkeep import RoutineActivities, recall
from domain.routines.digest import DigestDay
from domain.routines.routine import routine_prefix
from simulator.model import call
from tests.support.routines import ROUTINE, said, silent
from tests.support.waiting import eventually
from tests.support.world import APP, FIX_TYPO, changed


@pytest.fixture
def schedule(world, toban):
    async def command(*arguments):
        ran = await toban.alongside("schedule", *arguments, "--json")
        assert "error" not in ran.json
        return ran.json

    return command


@pytest.fixture
def run(world, schedule, monkeypatch):
    async def served(_session):
        await world.serve()

    async def once(name="r"):
        await world.serve()
        return await schedule("run", name)

    # One worker serves the whole test, in place of one for each command.
    monkeypatch.setattr("starter.session.Session.ensure_worker", served)
    return once


def asked(world):
    return [each.request for each in world.model.answered if ROUTINE in each.request.system]


async def test_a_routine_reads_its_repository_only_after_a_new_commit(world, schedule, run, toban):
    world.create_repo({"app.py": APP})
    world.connect("slack")
    channel = world.sim.slack.channel("ops")
    world.model.on(ROUTINE, replies=[call("read", file_path="app.py"), said("A typo, @channel.")])
    options = ("--repo", world.slug, "--probe-commit", "--probe-command", "cat app.py")
    await schedule("add", "r", "1d", "Find typos", *options, "--report-to", "#ops")

    first, second = await run(), await run()

    assert (first["reason"], second["reason"]) == ("reported", "nothing has changed")
    assert (first["cost"] > 0, second["cost"], len(asked(world))) == (True, 0, 2)
    assert not {"edit", "write", "run"} & set(asked(world)[0].tool_names)
    assert "prcies" in asked(world)[0].text
    await eventually(lambda: world.sim.slack.messages(channel))

    world.repo.commit("main", {"new.py": "x = 1\n"}, message="Add the new thing")
    world.model.on(ROUTINE, then=silent())
    third = await run()

    assert (third["reason"], third["report"]) == ("nothing to report", None)
    assert all(text in asked(world)[-1].text for text in ("Add the new thing", "A typo"))
    [message] = world.sim.slack.messages(channel)
    assert "A typo" in json.dumps(message.wire())
    shown = await schedule("show", "r")
    assert [report["task"] for report in shown["reports"]] == [first["id"]]
    assert shown["last_run"]["reason"] == "nothing to report"
    listed = (await toban.alongside("list", "--json")).json["tasks"]
    assert [task["cost"] for task in listed if task["id"] == first["id"]] == [first["cost"]]


async def test_a_failed_run_leaves_the_probe_behind_and_failing_on_pauses(
    world, schedule, run, tmp_path
):
    world.connect("slack")
    world.configure(slack={"owner": world.sim.slack.me.id})
    (notes := tmp_path / "notes").write_text("first")
    probes = ("--probe-file", notes, "--probe-command", "exit 1")
    await schedule("add", "r", "1d", "Sum up", *probes, "--report-to", "dm")
    assert (await run())["next_step"] == "Once that is fixed, run `toban schedule run r`."
    world.model.on(ROUTINE, "first", then=said("Summed."), where=lambda r: "second" not in r.text)
    assert (await run())["report"] == "Summed."
    assert (await run())["reason"] == "nothing has changed"

    notes.write_text("second")
    assert [(await run())["status"] for _ in range(2)] == ["skipped"] * 2
    assert (await schedule("show", "r"))["state"] == "active"
    assert "toban schedule resume r" in (await run())["next_step"]

    shown = await schedule("show", "r")
    assert (shown["state"], shown["next_run"]) == ("paused", None)
    assert shown["note"].startswith("failed 3× in a row")
    dms = world.sim.slack.dms
    await eventually(lambda: any("has paused itself" in json.dumps(m.wire()) for m in dms()))
    assert sum("Summed." in json.dumps(m.wire()) for m in dms()) == 1
    assert not any("nothing has changed" in json.dumps(m.wire()) for m in dms())
    assert (await schedule("resume", "r"))["state"] == "active"
    assert (await schedule("show", "r"))["failures"] == 0


async def test_a_change_is_not_proposed_again_while_its_pull_request_is_open(world, schedule, run):
    world.create_repo({"app.py": APP})
    world.script(FIX_TYPO, changed())
    await schedule("add", "r", "1d", "Fix typos", "--repo", world.slug, "--allow-changes")

    first, second = await run(), await run()

    [pull] = world.repo.pulls
    assert (first["risk"], first["pr_url"]) == ("low", pull.url)
    assert pull.url in first["report"]
    assert (second["reason"], second["cost"]) == (
        f"waiting for {pull.url} to be merged or dropped",
        0,
    )
    pull.merge()
    world.script(changed(summary="No typos."))
    third = await run()
    assert (third["reason"], len(world.repo.pulls)) == ("nothing to change: No typos.", 1)
    assert len((await schedule("show", "r"))["reports"]) == 1


async def test_a_local_branch_is_not_left_twice(world, schedule, run, tmp_path):
    (repo := tmp_path / "local").mkdir()
    (repo / "app.py").write_text(APP)
    git = ["git", "-C", repo, "-c", "user.name=T", "-c", "user.email=t@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *command], check=True)
    world.configure(repos={str(repo): {"checks": {"unit": "true"}}})
    world.script(FIX_TYPO, changed())
    await schedule("add", "r", "1d", "Fix typos", "--repo", repo, "--allow-changes")

    branch = (await run())["branch"]

    assert (await run())["reason"] == f"waiting for {branch} to be merged or dropped"
    subprocess.run([*git, "merge", "-q", branch], check=True)
    world.script(changed())
    assert (await run())["reason"].startswith("nothing to change")


async def test_the_patrol_reports_new_lines_once_and_without_secrets(
    world, schedule, run, tmp_path
):
    (log := tmp_path / "app [1].log").write_text("ERROR old\n")
    await schedule("add", "r", "1h", "--logs", log, "--match", "ERROR")
    await schedule("add", "model", "1h", "Explain", "--logs", log)
    assert [(await run(name))["report"] for name in ("r", "model")] == [None, None]
    secrets = f'ghp_{"a" * 36} {{"password": "hunter 2"}} Authorization: Bearer abc.def'
    lines = "".join(f"\x1b[31mERROR\x1b[0m login {n} {secrets}\r\nINFO fine\r\n" for n in range(3))
    log.write_bytes(f"ERROR old\n{lines}".encode() + "ERROR 失敗\n".encode("shift_jis"))

    report = (await run())["report"]

    assert "New log entries: 4. Patterns: 2." in report
    assert "3× app [1].log\nERROR login 2 [redacted]" in report
    assert not any(text in report for text in ("old", "INFO", "ghp_", "hunter", "abc.def"))
    for key in await world.store.keys("tasks"):  # As `toban reconcile --fix` does in time.
        await world.store.delete(key)
    assert (await run())["reason"] == "no new lines"
    assert len((await schedule("show", "r"))["reports"]) == 1
    memory = await recall(world.store, world.scope, "r")
    folder = routine_prefix(world.scope, "r")
    assert set(await world.store.keys(folder)) == {f"{folder}/memory", *memory.stored_keys()}
    assert not world.model.answered
    assert (await run("model"))["status"] == "skipped"
    world.model.on(ROUTINE, "login 2", then=said("Logins fail."))
    assert (await run("model"))["report"] == "Logins fail."


async def test_the_digest_tells_of_yesterday(world, schedule, run):
    world.configure(language="ja")
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    for title, hours in (("Too old", 25), ("Yesterday's", 24), ("Today's", 0)):
        pull = world.repo.open_pull(f"b{hours}", {f"{hours}": "x"}, title=title)
        pull.merge()
        pull.merged_at = midnight - timedelta(hours=hours)
    world.repo.open_pull("ok", {"a": "x"}, title="Liked").review("mika", "APPROVE")
    world.repo.open_issue("On fire", labels=["Priority: High"])
    world.repo.open_issue("Some day", labels=["P3"])
    await schedule("add", "r", "0 9 * * *", "--digest", "--time-zone", "utc")

    report = (await run())["report"]

    assert f"{midnight - timedelta(days=1):%Y-%m-%d} のダイジェスト" in report
    assert all(text in report for text in ("Yesterday's", "Liked (承認済み)", "On fire"))
    assert not any(text in report for text in ("Too old", "Today's", "Some day", "Toban"))
    assert not world.model.answered

    world.judge("high")
    skipped = await world.finish(instruction="Tidy up")
    today = DigestDay(day=midnight.date(), start=midnight, end=midnight + timedelta(days=2))
    own = RoutineActivities(world.client, world.store, world.scope)

    async def counted():
        text = await own.write_digest(DigestJob(day=today, news=(), language="en"))
        return f"0 done, 1 skipped, 1 routine runs, ${skipped.cost:.2f} spent" in (text or "")

    await eventually(counted)
