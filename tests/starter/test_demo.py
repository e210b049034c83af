import json
import subprocess
import sys


def test_the_demo_finishes_a_low_and_a_medium_task_and_skips_a_high_one(tmp_path, monkeypatch):
    monkeypatch.setenv("TOBAN_CONFIG", "/the/users/own/settings/are/not/read")
    command = [sys.executable, "-P", "-m", "starter", "demo", "--json"]

    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert ran.returncode == 0, ran.stderr
    assert "simulated" in ran.stderr
    tasks = json.loads(ran.stdout)["tasks"]
    fixes = [(task["risk"], task["status"]) for task in tasks if task["kind"] == "review_fix"]
    assert fixes == [("low", "completed"), ("medium", "completed"), ("high", "skipped")]
