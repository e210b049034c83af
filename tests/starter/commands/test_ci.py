import os
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.pull_scene import pull_scene


@pytest.fixture
async def scene(tmp_path, monkeypatch):
    async with pull_scene(tmp_path) as scene:
        monkeypatch.setenv("GITHUB_API_URL", scene.github.url)
        monkeypatch.setenv("GITHUB_TOKEN", scene.github.token)
        monkeypatch.setattr("starter.commands.ci._PAUSES", (timedelta(),) * 3)
        yield scene


async def test_one_look_needs_no_token_server_or_settings(scene, toban, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    scene.repo.private = False
    ran = toban("ci", scene.pull.url, "--json")
    assert (ran.exit_code, ran.json["verdict"], ran.json["checks"]) == (1, "absent", [])

    link = "https://ci.example.com/7"
    scene.repo.checks.add_status("discount", "deploy", target_url=link)
    ran = toban("ci", "Acme/Shop#1", "--json")
    assert ran.exit_code == 0
    assert ran.json == {
        "verdict": "passed",
        "sha": scene.pull.head_sha,
        "reason": "1 check passed",
        "checks": [{"name": "deploy", "state": "passed", "detail": "success", "url": link}],
    }
    assert not Path(os.environ["TOBAN_HOME"]).exists()


async def test_a_conflict_is_found_although_the_first_question_gets_no_answer(scene, toban):
    scene.repo.commit("main", {"cart.py": "total = 9\n"})
    assert toban("ci", "acme/shop#1", "--json").json["verdict"] == "conflict"


async def test_a_503_is_asked_again_and_an_outage_is_one_line(scene, toban):
    scene.repo.checks.add_check_run("discount", "[red]test", "failure")
    scene.github.before("GET", "/check-runs$", times=2).fail(503)
    ran = toban("ci", "acme/shop#1")
    assert ran.exit_code == 1
    assert "failed (did not pass: [red]test (failure))" in ran.stdout
    with scene.github.outage():
        ran = toban("ci", "acme/shop#1")
    assert (ran.exit_code, ran.stdout) == (2, "")
    [line] = ran.stderr.splitlines()
    assert "GitHub answered 503" in line


async def test_a_long_rate_limit_is_reported_and_not_slept_through(scene, toban):
    scene.github.limit_rate(0)
    assert "rate limit holds for" in toban("ci", "acme/shop#1").stderr
    assert len(scene.github.requests) == 1


async def test_waiting_runs_the_workflow_and_shows_the_log(
    scene, toban, temporal_address, monkeypatch, tmp_path
):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
    settings = tmp_path / "toban.toml"
    settings.write_text('scope = "ci-command"\n[ci]\npoll = "0.05s"\nsettle = "0s"\n')
    checks, looked = scene.repo.checks, scene.github.calls
    run = checks.add_workflow_run("discount", "CI", "queued")
    job = checks.add_job(run, "test", "queued", log="AssertionError: 41 != 42")
    later = scene.github.before("GET", "/pulls/1$", where=lambda _: len(looked("GET", "/1$")) == 4)
    later.run(lambda _: (job.set("failure"), run.set("failure")))
    ran = toban("ci", "acme/shop#1", "--wait", "--config", settings)
    assert ran.exit_code == 1
    assert ran.stdout.endswith("AssertionError: 41 != 42\n")
