"""The tutorial's own commands, typed into a shell in the page's order."""

import re
from pathlib import Path

from activities.environment import Environment
from simulator.model import call, call_with_required, say
from starter.service.standing import standing_workers
from starter.settings.file import load_settings
from tests.manual.reader import open_pull_request, shell_in_a_clone
from tests.support.world import EDITOR, RISK_JUDGE, edit

PAGE = Path(__file__).parents[2] / "docs" / "start" / "tutorial.md"
# Toban is installed already, the simulator gives the tokens, and each command runs in the clone.
PREPARATION = ("pipx install .", "export ", "cd your-repository")
WAITS_FOR_A_DECISION = 3

PROJECT = {"Makefile": "test:\n\tpython3 -m doctest *.py\n", "basket.py": "MOST_ITEMS = 20\n"}
REPLY = "An empty basket now has an average of 0."
COMMENT = "# An empty basket weighs nothing."


def commands():
    blocks = re.findall(r"(?s)```sh\n(.*?)```", PAGE.read_text("utf-8"))
    return [line for line in "".join(blocks).splitlines() if not line.startswith(PREPARATION)]


def script_the_model(model):
    report = call(
        "report",
        summary="Returns 0 for an empty basket.",
        commit_message="Handle an empty basket",
        answers=[{"id": "F1", "outcome": "fixed", "reply": REPLY}],
    )
    guard = edit("    return", "    if not weights:\n        return 0\n    return", "average.py")
    explain = edit("return 0", f"return 0  {COMMENT}", "average.py")
    model.on("a test of the connection", then=say("Hello."))
    model.on(RISK_JUDGE, then=call_with_required("report", risk="low", reason="A small guard."))
    model.on(EDITOR, replies=[guard, report, explain, report])


def test_the_tutorial_answers_a_comment(sim, tmp_path):
    repo, pull = open_pull_request(sim, PROJECT, "average.py", "mika")
    script_the_model(sim.model)
    run = shell_in_a_clone(repo, tmp_path / "shop")

    seen = {}
    for command in commands():
        ran = run(command)
        name = command.split()[1]
        asks = name in ("fix", "tell") and "--dry-run" not in command
        assert ran.returncode == (WAITS_FOR_A_DECISION if asks else 0), ran
        seen[name] = ran.stdout
        pushes = [push for push in repo.pushes if push.over_http]
        written = (len(pushes), len(pull.threads[0].replies))
        assert written == ((1, 1) if "approve" in seen else (0, 0)), command
        is_up = "up" in seen and "down" not in seen
        assert bool(standing_workers(Environment().toban_home)) == is_up, command

    assert load_settings(None).repos["acme/shop"].checks.unit == "make test"
    assert all(text in seen["show"] for text in ("divides by zero", "if not weights", REPLY))
    assert COMMENT in repo.read("average", "average.py")
    assert REPLY in pull.threads[0].replies[0].body
    assert "acme/shop" in seen["status"]
    assert "down" in seen
