"""A home that the released Toban made goes on under today's."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tomlkit

from simulator import Simulator
from simulator.model import call
from tests.support.routines import ROUTINE, said
from tests.support.world import APP, CHECK, EDITOR, FIX_LOGIC, FIX_TYPO, RISK_JUDGE, answered

RELEASE = "9ba1de9"


@pytest.fixture
def released(tmp_path):
    archive = [
        "git",
        "-C",
        Path(__file__).parents[2],
        "archive",
        "--output",
        tmp_path / "v1.tar",
        RELEASE,
    ]
    if subprocess.run(archive, capture_output=True, check=False).returncode:
        pytest.skip(f"this clone lacks the commit {RELEASE}")
    shutil.unpack_archive(tmp_path / "v1.tar", tmp_path / "v1")
    return {"PYTHONPATH": str(tmp_path / "v1")}


def run(*words, **variables):
    command = [sys.executable, "-P", "-m", "starter", *words, "--json"]
    ran = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert ran.returncode in (0, 3), ran.stderr
    return json.loads(ran.stdout)


def until_rows(sim, *wanted):
    """Each as a pull request and its status."""
    deadline = time.monotonic() + 120
    while not {(pull.url, status) for pull, status in wanted} <= (
        rows := {(row["pr_url"], row["status"]) for row in sim.notion.rows(sim.notion.boards[-1])}
    ):
        assert time.monotonic() < deadline, rows
        time.sleep(0.2)


@pytest.mark.restarts
@pytest.mark.timeout(400)
def test_a_waiting_task_a_watch_a_schedule_and_rows_go_on(tmp_path, released):
    with Simulator(tmp_path / "services") as sim:
        sim.notion.limits.window = 0
        settings = {
            "watch": {"every": "2s"},
            "repos": {"acme/shop": {"checks": {"unit": CHECK}, "ci": False}},
        }
        (tmp_path / "toban.toml").write_text(tomlkit.dumps(settings))
        os.environ.update(
            sim.environment("github", "model", "notion"), TOBAN_CONFIG=str(tmp_path / "toban.toml")
        )
        repo = sim.github.create_repo("acme/shop")
        repo.add_collaborator("mika", "write")
        waiting, watched, queued = (repo.open_pull(name, {"app.py": APP}) for name in "abc")
        waiting.comment_on_line("mika", "app.py", 2, "Round it.")
        sim.model.on(RISK_JUDGE, then=call("report", risk="low", reason="Small."))
        sim.model.on(EDITOR, replies=[FIX_TYPO, answered()])
        sim.model.on(EDITOR, "Round it.", replies=[FIX_LOGIC, answered()])
        sim.model.on(ROUTINE, then=said("All is well."))

        run("init", "--notion", sim.notion.page().url, **released)
        run("up", **released)
        asked = run("fix", waiting.url, **released)
        assert "code" not in asked, "today's code has run in the release's place"
        run("watch", watched.url, **released)
        run("schedule", "add", "daily", "1d", "Say how it goes", **released)
        run("pause", **released)
        queued.comment_on_line("mika", "app.py", 2, "Typo: prcies")
        run("collect", **released)
        until_rows(sim, (queued, "pending"))
        run("down", **released)

        run("up")
        status = run("status")
        assert [each["id"] for each in status["needs_you"]] == [asked["id"]]
        assert "paused" in [each["code"] for each in status["problems"]]
        assert run("approve", waiting.url)["status"] == "completed"
        run("resume")
        watched.comment_on_line("mika", "app.py", 2, "Typo: prcies")
        assert "All is well." in json.dumps(run("schedule", "run", "daily"))
        until_rows(sim, *((pull, "completed") for pull in repo.pulls))
        assert [len(pull.threads[0].replies) for pull in repo.pulls] == [1, 1, 1]
        assert len([push for push in repo.pushes if push.over_http]) == 3
        run("down")
