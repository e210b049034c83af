import io
import json

import pytest


def event(tool, **arguments):
    return json.dumps({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments})


@pytest.mark.parametrize(("command", "exit_code"), [("git status", 0), ("git push", 1)])
def test_the_exit_code_and_the_json_agree(toban, command, exit_code):
    ran = toban("guard", command, "--json")
    assert (ran.exit_code, ran.json["allowed"]) == (exit_code, exit_code == 0)
    assert set(ran.json) == {"allowed", "reason"}


def test_the_settings_patterns_apply(toban, tmp_path):
    (tmp_path / "toban.toml").write_text("[sandbox]\ndeny = ['^make deploy']")
    ran = toban("guard", "make deploy", "--config", tmp_path / "toban.toml")
    assert ran.exit_code == 1
    assert "sandbox.deny" in ran.stdout


def test_a_missing_command_is_bad_input(toban):
    assert toban("guard").exit_code == 2


@pytest.mark.parametrize(
    ("given", "exit_code", "said"),
    [
        (event("Bash", command="ls"), 0, ""),
        (event("Read", file_path="a"), 0, ""),
        (event("Bash", command="git push -f"), 2, "force push"),
        (event("Bash"), 2, "blocked"),
        ("[]", 2, "blocked"),
        ("", 2, "blocked"),
    ],
)
def test_the_hook_blocks_or_stays_silent(toban, monkeypatch, given, exit_code, said):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    ran = toban("guard", "--hook")
    assert (ran.exit_code, ran.stdout) == (exit_code, "")
    assert said in ran.stderr
