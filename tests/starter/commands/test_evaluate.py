"""`toban eval`."""

import json

import pytest

from simulator.model import call, say, stop
from tests.support.panel_of_one import REVIEWER, claim, seat_one_reviewer

JUDGE = "You help to measure a code reviewer"


def judge(request):
    """Golden comment 1 is about rounding, and 2 about the name."""
    shown = json.loads(request.last_user_text.partition("<review>")[2].partition("</review>")[0])
    matches = [
        {
            "golden": number,
            "reasoning": "The same.",
            "findings": [each["number"] for each in shown["findings"] if word in each["title"]],
        }
        for number, word in enumerate(("rounding", "name"), 1)
    ]
    return call("report", matches=matches)


async def test_a_second_run_pays_only_for_what_the_first_left_undone(world, toban, tmp_path):
    pull = world.pull(None, author="mika")
    pull.merge()
    seat_one_reviewer(
        world,
        claim("No rounding", 3, "return sum(prices)"),
        claim("A vague name, or noise", 1, "def total(prices):"),
        claim("Mere noise", 2, "# Add up the prcies."),
    )
    golden = [{"comment": text, "severity": "Low"} for text in ("Not rounded.", "Bad name.")]
    file = tmp_path / "golden.json"
    file.write_text(json.dumps([{"url": pull.url, "comments": golden}]), encoding="utf-8-sig")
    world.model.on(JUDGE, then=say("No.") + stop("refusal"))

    failed = await toban.alongside("eval", file)

    assert failed.exit_code == 1
    assert "0 of 1 pull request scored" in failed.stdout
    assert f"Not scored: {pull.url}: the model refused" in failed.stdout

    world.model.on(JUDGE, then=judge)
    ran = await toban.alongside("eval", file, "--json")

    assert ran.exit_code == 0
    kept, raw = ran.json["with_validator"], ran.json["without_validator"]
    assert [kept[key] for key in ("precision", "recall", "f1")] == pytest.approx([1, 1 / 2, 2 / 3])
    assert [raw[key] for key in ("precision", "recall", "f1")] == pytest.approx([2 / 3, 1, 4 / 5])
    assert kept["cost"] > raw["cost"] > 0
    assert ran.json["judge_cost"] > 0
    assert ran.json["pull_requests"][0]["missed"] == ["Bad name."]
    assert sum(REVIEWER in each.request.system for each in world.model.answered) == 1
    assert not pull.reviews

    asked = len(world.model.answered)
    again = await toban.alongside("eval", file)
    assert "Without validator 3 66.7% 100.0% 80.0%" in " ".join(again.stdout.split())
    assert len(world.model.answered) == asked


def test_a_missing_file_or_key_is_one_line(toban, tmp_path):
    file = tmp_path / "golden.json"
    assert "cannot be read" in toban("eval", file).stderr
    file.write_text('[{"url": "acme/shop#1", "comments": [{"comment": "Wrong."}]}]')
    assert toban("eval", file, "--dry-run").stdout == "acme/shop#1  1 golden comment\n"
    assert "not set" in toban("eval", file).stderr
