"""The harness can fail."""

import subprocess
from base64 import b64encode

import pytest

from tests.chaos import plots
from tests.chaos.judge import Judge, Rule
from tests.chaos.trials import Trial, played
from tests.chaos.workers import GUARDS


def caught(violations, rule, text):
    return any(each.rule is rule and text in each.detail for each in violations)


@pytest.mark.timeout(900)
async def test_missing_guards_and_planted_harm_are_caught(tmp_path):
    kills = {"only": ("take_turn", "ensure_replies", "ensure_slack_post"), "without": tuple(GUARDS)}
    trial = Trial("unguarded", (plots.never_approved, plots.high_risk), kills=kills)

    async with played(trial, tmp_path) as (stage, stories, _):
        found = await Judge(stage, stories).verdict()

        assert caught(found, Rule.ONCE, "2 replies")
        assert caught(found, Rule.ONCE, "2 notices")
        assert caught(found, Rule.PAID_ONCE, "after it was stored")
        assert caught(found, Rule.GATE, "pushed unapproved")
        assert caught(found, Rule.ENDS, "completed: 1 fixed")
        assert caught(found, Rule.WHOLE, "0 cards")
        assert not {Rule.KEPT, Rule.SECRET, Rule.TIDY} & {each.rule for each in found}

        stories[0].pull.push("mika", {"other.py": ""}, force=True)
        (stage.store / "note").write_bytes(b64encode(f"user:{stage.sim.model.key}@".encode()))
        (worktree := stage.steady.home / "worktrees" / "forgotten").mkdir(parents=True)
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=worktree) as process:
            found = await Judge(stage, stories).verdict()

        assert caught(found, Rule.KEPT, "no longer on its branch")
        assert caught(found, Rule.SECRET, "note")
        assert caught(found, Rule.TIDY, f"process {process.pid}")
        assert caught(found, Rule.TIDY, f"worktree {worktree}")
