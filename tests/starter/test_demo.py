import json
import subprocess
import sys


def test_the_demo_goes_from_slack_to_the_board_and_skips_only_high_risk(tmp_path, monkeypatch):
    monkeypatch.setenv("TOBAN_CONFIG", "/the/users/own/settings/are/not/read")
    command = [sys.executable, "-P", "-m", "starter", "demo", "--json"]

    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert ran.returncode == 0, ran.stderr
    assert "simulated" in ran.stderr
    tasks = json.loads(ran.stdout)["tasks"]
    fixes = [(task["risk"], task["status"]) for task in tasks if task["kind"] == "review_fix"]
    assert fixes == [
        ("medium", "completed"),
        ("low", "completed"),
        ("medium", "completed"),
        ("high", "skipped"),
    ]
    before_board, _, board = ran.stderr.partition("On the simulated Notion board")
    assert "💬 mika left a review comment" in before_board
    rows = [line.split()[:3] for line in board.splitlines()[1:]]
    assert sorted(rows) == sorted([task["status"], task["risk"], task["kind"]] for task in tasks)
    assert "The loop ends: nothing is left to fix" in before_board
    assert "The loop ends: a fix led back to files seen before" in before_board
    story = ["branch_update task has started", "$ toban tell", "PER_DAY", "ready to merge"]
    places = [before_board.lower().index(step.lower()) for step in story]
    assert places == sorted(places)
