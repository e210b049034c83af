"""`toban automate`, as a scheduler would call it."""

import json
import os
import shlex
import subprocess

import pytest

from activities.queue.inbox import InboxActivities
from activities.tasks import request_of
from domain.queue.trigger import Trigger
from domain.repository import PullRequestRef
from domain.task import Kind
from simulator.github.rest_issue_events import add_label
from simulator.model import call
from tests.support.local_repo import make_repo
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, answered, changed, edit

REVIEWER = "one member of a panel"
VALIDATOR = "You test the findings"


@pytest.fixture(autouse=True)
def _outside_any_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def automate(toban, *arguments):
    ran = await toban.alongside("automate", *arguments, "--json")
    return ran.json | {"exit": ran.exit_code}


async def go_on(toban, command):
    """Run a command that the runner has named."""
    program, name, *arguments = shlex.split(command)
    assert (program, name) == ("toban", "automate")
    return await automate(toban, *arguments)


def ends(result):
    return [(each["stop"] or {}).get("cause", each["standing"]) for each in result["candidates"]]


def writes(world):
    calls = world.github.requests
    return [each for each in calls if each.method != "GET" and "graphql" not in each.path]


@pytest.mark.parametrize(
    ("arguments", "cause", "command", "code"),
    [
        ("--yes", "no_subject", "--scope default", 2),
        (
            "--issue a/b#1 --reviewers codex,none",
            "none_mixed",
            "--issue 'a/b#1' --reviewers codex",
            2,
        ),
        (
            "--scope default --agents none --agents claude",
            "none_mixed",
            "--scope default --agents claude",
            2,
        ),
        ("--scope work", "not_here", "--scope default", 1),
    ],
)
def test_it_stops_at_its_arguments_with_the_command_to_go_on(
    toban, arguments, cause, command, code
):
    ran = toban("automate", *arguments.split())
    assert ran.exit_code == code
    assert f"Stopped ({cause})" in ran.stdout
    assert ran.stdout.endswith(f"Go on: toban automate {command}\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"{", "Expecting"), (b'{"schema": "loop-state.v2"}', "schema"), (b"[]", "the top level")],
)
def test_a_bad_state_file_gets_one_line(toban, tmp_path, content, cause):
    (tmp_path / "state.json").write_bytes(content)
    ran = toban("automate", "--state", "state.json")
    assert (ran.exit_code, ran.stderr.count("\n")) == (2, 1)
    assert f"not a loop-state.v1 file: {cause}" in ran.stderr


async def test_a_dirty_tree_stops_it_and_its_own_files_do_not(world, toban, monkeypatch):
    repo = make_repo(world.root / "app", {"app.py": APP})
    monkeypatch.chdir(repo)
    (repo / "my plan.md").write_bytes(b"\xef\xbb\xbf- [x] Done\r\n")
    (repo / "請求.py").write_text("")

    stopped = await automate(toban, "--doc", "my plan.md", "--out-dir", "out", "--yes")

    [stop] = stopped["stops"]
    assert (stopped["exit"], stop["cause"]) == (1, "dirty_tree")
    assert stop["reason"].endswith(": 請求.py")
    stash, _, again = stop["command"].partition(" && ")
    who = {
        f"GIT_{role}_{what}": "m" for role in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    subprocess.run(shlex.split(stash), check=True, env=os.environ | who)
    nothing = await go_on(toban, again)
    assert (nothing["exit"], nothing["outcome"]) == (0, "no_op")
    assert "No-op" in (repo / "out/report.md").read_text()


async def test_a_scope_is_checked_whole_and_only_what_is_allowed_runs(world, toban):
    repo, label = world.create_repo({"app.py": APP}), f"toban:{world.scope}"
    row = world.pull(files={"a.py": APP}, branch="row", author="mika")
    world.pull(None, {"b.py": APP}, "quiet", body="Fixes #8")
    repo.checks.add_status(world.pull(None, {"c.py": APP}, "red").branch, "audit", "failure")
    repo.checks.add_status("main", "audit", "failure")
    add_label(repo.open_issue("Typos", "It says prcies.", author="visitor"), label, by="mika")
    repo.open_issue("By a template", "Do it.", author="visitor", labels=[label])
    rewritten = repo.open_issue("Rewritten", "Do it.", author="visitor")
    add_label(rewritten, label, by="mika")
    rewritten.edit("Do something else.")
    for title, body in {
        "Vague": "",
        "Covered": "Do it.",
        "Money": "Refund payments twice.",
    }.items():
        repo.open_issue(title, body, labels=[label])
    repo.open_issue("Unlabelled", "Do it.")
    pull = PullRequestRef.parse(row.url)
    trigger = Trigger(keys=["k"], kind=Kind.REVIEW_FIX, title="A row", pull_request=pull)
    await world.serve()
    await InboxActivities(world.client, world.settings, world.store).hand_over([trigger])
    world.script(FIX_TYPO, changed(), when="<issue>")
    world.script(answered("answered"), when="<feedback>")
    stops = ["refused", "refused", "needs_author", "duplicate", "refused"]

    dry = await automate(toban, "--scope", world.scope, "--out-dir", "out", "--reviewers", "codex")

    assert ends(dry) == ["ready", "validation_blocked", "ready", *stops]
    assert not writes(world)
    assert not world.model.requests
    repo.open_issue("Later", "Not in the state.", labels=[label])

    done = await go_on(toban, dry["next_command"])

    assert (done["exit"], ends(done)) == (
        1,
        ["completed", "validation_blocked", "completed", *stops],
    )
    opened = repo.pulls[-1]
    assert done["candidates"][2]["pr_url"] == opened.url
    assert "Closes #4" in opened.body
    assert opened.comments[0].body.endswith("@codex review")
    assert not opened.merged
    assert any("<issue>\nTypos\n\nIt says prcies." in each.text for each in world.editor_requests())
    assert (await request_of(world.client, done["candidates"][0]["id"])).github_reviewers == (
        "codex",
    )
    state = json.loads((world.root / "out/loop-state.json").read_text())
    assert (state["schema"], state["candidates"]) == ("loop-state.v1", done["candidates"])
    assert (await automate(toban, "--issue", f"{world.slug}#4", "--yes"))["outcome"] == "no_op"
    assert len(repo.pulls) == 4


async def test_each_blocked_step_is_named_and_is_not_paid_for_twice(world, toban):
    world.create_repo({"app.py": APP})
    world.configure_repo(checks={"integration": "! grep -n SLOW app.py"})
    replies = {
        "Alpha": [edit("prcies", "BROKEN")],
        "Bravo": [edit("prcies", "SLOW")],
        "Charlie": [FIX_TYPO],
        "Delta": [changed(gave_up=True, summary="Which?")],
        "Echo": [FIX_LOGIC],
    }
    for name, script in replies.items():
        world.script(*script, when=name, then=changed())
    world.github.before("POST", "/pulls$").fail(403)
    (world.root / "plan.md").write_text("".join(f"- [ ] {name}\n" for name in replies))
    arguments = ("--doc", "plan.md", "--repo", world.slug, "--yes")
    await world.serve()

    first = await automate(toban, *arguments)
    paid = len(world.model.requests)
    second = await automate(toban, *arguments)
    waiting = await automate(toban, *arguments, "--target", "5")

    blocked = ["validation_blocked", "e2e_blocked", "pull_request_blocked"]
    assert ends(first) == ends(second) == [*blocked, "needs_author", "needs_approval"]
    assert first["stops"][0]["command"] == f"toban retry {first['candidates'][0]['id']}"
    assert len(world.model.requests) == paid
    assert not world.repo.pulls
    assert waiting["exit"] == 3
    assert waiting["next_command"].startswith("toban approve change/")


async def test_what_cannot_run_here_is_not_started(world, toban):
    pull = world.pull()
    os.environ["PATH"] = os.defpath
    absent = await automate(toban, "--pr-ref", pull.url, "--agents", "codex", "--yes")
    assert ends(absent) == ["not_here"]
    assert absent["next_command"].endswith("--agents claude --yes")

    del os.environ["ANTHROPIC_API_KEY"]
    keyless = await automate(toban, "--pr-ref", "1", "--repo", world.slug, "--yes")
    assert keyless["stops"][0]["reason"] == "ANTHROPIC_API_KEY is not set"

    world.github.expire_token(world.github.token)
    expired = await automate(toban, "--pr-ref", pull.url, "--yes")
    assert (expired["exit"], expired["stops"][0]["cause"]) == (1, "not_here")
    assert "rejected the token" in expired["stops"][0]["reason"]
    assert not writes(world)


def finds(evidence, **fields):
    claim = {"path": "app.py", "line": 2, "end_line": 2, "evidence": evidence, "category": "logic"}
    words = {"title": "Misspelt", "reason": "It misleads.", "fix": "Spell it.", "grade": "must_fix"}
    return call("report", findings=[claim | words | {"design_decision": False} | fields])


@pytest.fixture
def _one_reviewer(world):
    others = ("security", "tests", "ddd", "readability", "spec")
    world.configure_repo(review={"reviewers": {name: {"enabled": False} for name in others}})
    world.model.on(REVIEWER, then=call("report", findings=[]))
    verdict = {"id": "F1", "reason": "It holds.", "verdict": "keep"}
    world.model.on(VALIDATOR, then=call("report", verdicts=[verdict]))


@pytest.mark.usefixtures("_one_reviewer")
async def test_local_reviewers_read_the_tasks_own_change_and_their_fix_is_pushed_with_it(
    world, toban
):
    pull = world.pull(files={"app.py": APP, "theirs.py": "AUTHORS_OWN = 1\n"})
    world.script(edit("prcies", "pricse"), answered())
    world.model.on(
        REVIEWER,
        replies=[finds("    # Add up the pricse.")],
        where=lambda r: "the prices." not in r.text,
    )
    mended = {"id": "F1", "reason": "It is spelt right now.", "verdict": "fixed"}
    world.model.on(VALIDATOR, "the prices.", then=call("report", verdicts=[mended]))
    answers = [{"id": "F1", "outcome": "fixed", "note": "Spelt."}]
    fixed = call("report", summary="Done.", commit_message="Spell", answers=answers)
    world.script(edit("pricse", "prices"), fixed, when="<findings>")

    result = await automate(toban, "--pr-ref", pull.url, "--agents", "claude", "--yes")

    assert (result["outcome"], result["stops"]) == ("completed", [])
    assert "up the prices." in pull.read("app.py")
    assert len(world.pushes()) == 1
    assert not any("AUTHORS_OWN" in each.request.text for each in world.model.answered)


@pytest.mark.usefixtures("_one_reviewer")
async def test_a_finding_that_stays_blocks_the_change(world, toban):
    issue = world.create_repo({"app.py": APP}).open_issue("Typos", "It says prcies.")
    world.script(FIX_TYPO, changed())
    world.model.on(REVIEWER, then=finds("    # Add up the prices.", design_decision=True))

    result = await automate(toban, "--issue", issue.url, "--agents", "claude", "--yes")

    assert ends(result) == ["review_blocked"]
    assert "a person's decision" in result["stops"][0]["reason"]
    assert not world.pushes()
