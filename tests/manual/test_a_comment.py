"""The pages that show a round's real output still show what Toban prints."""

import re
from pathlib import Path

from simulator.model import call, call_with_required
from tests.manual.reader import open_pull_request, shell_in_a_clone
from tests.support.waiting import eventually
from tests.support.world import EDITOR, RISK_JUDGE, edit

ROOT = Path(__file__).parents[2]
PAGES = ("README.md", "docs/start/a-comment.md")
PROJECT = {"Makefile": "test:\n\tpython3 -m doctest *.py\n"}
TEST = "import basket\n\nassert basket.average_weight([1, 3]) == 2\n"
# Times, ids, ports, costs and ages.
VARIES = re.compile(
    r"(\d\d-\d\d )?\d\d:\d\d(:\d\d)? UTC|\b[0-9a-f]{7,40}\b|:\d{4,}|\$[\d.]+|just now|\S+( \w+)? ago"
)


def lines_of(text):
    return [" ".join(VARIES.sub("_", line).split()) for line in text.splitlines()]


def shown_on(page):
    blocks = re.findall(r"(?s)```(?:console|text)\n(.*?)```", (ROOT / page).read_text("utf-8"))
    return [line for line in lines_of("".join(blocks)) if not line.startswith(("$ ", "…"))]


async def test_the_manual_shows_the_real_output_of_a_round(sim, tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "owner")
    repo, pull = open_pull_request(sim, PROJECT, "basket.py", "reviewer")
    pull.push("owner", {"test_basket.py": TEST})
    guard = edit("    return", "    if not weights:\n        return 0\n    return", "basket.py")
    answers = [{"id": "F1", "outcome": "fixed", "reply": "An empty basket now gives 0."}]
    report = call(
        "report", summary="Done.", commit_message="Handle an empty basket", answers=answers
    )
    sim.model.on(EDITOR, replies=[guard, report])
    sim.model.on(RISK_JUDGE, then=call_with_required("report", risk="low", reason="A guard."))
    run, printed = shell_in_a_clone(repo, tmp_path / "shop"), []

    def toban(*commands):
        for command in commands:
            ran = run(f"toban {command}")
            assert ran.returncode == 0, ran
            printed.extend(lines_of(ran.stdout + ran.stderr))

    toban("init", "up", "collect")
    await eventually(lambda: "result of the extra run" in run("toban show 12").stdout)
    toban("show 12", "status", "approve 12", "collect", "down")

    printed += lines_of(pull.threads[0].replies[0].body)
    for page in PAGES:
        assert shown_on(page)
        missing = [line for line in shown_on(page) if line not in printed]
        assert not missing, "\n".join([*missing, "is not in:", *printed])
