"""`toban automate`, as a scheduler would call it."""

import json
import os
import shlex
import subprocess
from datetime import UTC, datetime

import pytest
from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

from activities.contracts.queue import Executed
from activities.queue.inbox import InboxActivities
from activities.queue.memory import QueueMemory
from activities.tasks import list_statuses, request_of
from domain.github.repository import PullRequestRef
from domain.queue.ticket import Ticket
from domain.queue.trigger import Trigger
from domain.queue.work import Work
from domain.tasks.search_attributes import Attribute
from domain.tasks.task import STATUS_MEMO, Kind
from simulator.github.rest_issue_events import add_label
from simulator.model import call
from tests.support.local_repo import make_repo
from tests.support.queue import QueueRig
from tests.support.waiting import eventually
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, answered, changed, edit

REVIEWER = "one member of a panel"
VALIDATOR = "You test the findings"


@pytest.fixture
def _one_worker(monkeypatch):
    """The test's own serves every command, which would otherwise start and stop one."""

    async def served(_session):
        return True

    monkeypatch.setattr("starter.session.Session._is_covered", lambda _session: True)
    monkeypatch.setattr("starter.session.Session.has_worker", served)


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
        ("--scope work --issue a/b#1", "not_here", "--issue 'a/b#1'", 1),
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
    [
        (b"{", "the top level: Invalid JSON"),
        (b'{"schema": "loop-state.v2"}', "schema"),
        (b"[]", "the top level"),
    ],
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


async def test_a_scope_is_checked_whole_and_only_what_is_allowed_runs(world, toban, request):
    repo, label = world.create_repo({"app.py": APP}), f"toban:{world.scope}"
    row = world.pull(files={"a.py": APP}, branch="row", author="mika")
    world.pull(None, {"b.py": APP}, "quiet", body="Fixes #8")
    repo.checks.add_status(world.pull(None, {"c.py": APP}, "red").branch, "audit", "failure")
    repo.checks.add_status("main", "audit", "failure")
    add_label(repo.open_issue("Typos", "It says prcies.", author="mika"), label, by="mika")
    repo.open_issue("By a template", "Do it.", author="visitor", labels=[label])
    rewritten = repo.open_issue("Rewritten", "Do it.", author="visitor")
    add_label(rewritten, label, by="mika")
    rewritten.edit("Do something else.")
    for title, body in {"Vague": "", "Covered": "Do it."}.items():
        repo.open_issue(title, body, labels=[label])
    repo.open_issue("Unlabelled", "Do it.")
    world.configure(queue={"allow": ["acme/other", "gone/*"]}, ci={"grace": "1s"})
    world.github.create_repo(f"{world.slug}-not-allowed", {"a": ""}).open_issue("A", labels=[label])
    pull = PullRequestRef.parse(row.url)
    trigger = Trigger(keys=["k"], kind=Kind.REVIEW_FIX, title="A row", pull_request=pull)
    await InboxActivities(world.client, world.settings, world.store).hand_over([trigger])
    world.script(FIX_TYPO, changed(), when="<issue>")
    world.script(answered("answered"), when="<feedback>")
    stops = ["refused", "refused", "needs_author", "duplicate"]

    dry = await automate(toban, "--scope", world.scope, "--out-dir", "out", "--reviewers", "codex")

    assert ends(dry) == ["ready", "validation_blocked", "ready", *stops]
    assert any(note.startswith("The issues of gone are left out") for note in dry["notes"])
    assert not writes(world)
    assert not world.model.requests
    assert not await QueueMemory(world.store, world.scope).has_seen("k")  # No activity has run.
    await world.serve()
    request.getfixturevalue("_one_worker")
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


@pytest.mark.usefixtures("_one_worker")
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
    config = str(world.root / "toban.toml")
    arguments = ("--doc", "plan.md", "--repo", world.slug, "--config", config, "--yes")
    await world.serve()

    first = await automate(toban, *arguments)
    paid = len(world.model.requests)
    second = await automate(toban, *arguments)
    waiting = await automate(toban, *arguments, "--target", "5")

    blocked = ["validation_blocked", "e2e_blocked", "pull_request_blocked"]
    assert ends(first) == ends(second) == [*blocked, "needs_author", "needs_approval"]
    assert (
        first["stops"][0]["command"]
        == f"toban retry --config {config} {first['candidates'][0]['id']}"
    )
    assert len(world.model.requests) == paid
    assert not world.repo.pulls
    assert waiting["exit"] == 3
    assert waiting["next_command"].startswith(f"toban approve --config {config} change/")

    plan = world.root / "plan.md"
    plan.write_text(f"The second one.\n\n{plan.read_text()}")
    assert ends(await automate(toban, *arguments[:-1])) == [*blocked, "ready", "needs_approval"]
    plan.write_text(plan.read_text().replace("Delta\n", "Delta\n  The second one.\n"))
    assert ends(await go_on(toban, first["stops"][3]["command"].removesuffix("--yes"))) == ["ready"]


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


async def stop_at(toban, *arguments):
    [stop] = (await automate(toban, *arguments))["stops"]
    return stop["cause"], stop["reason"], stop["command"]


async def test_a_pull_request_that_no_edit_can_help_is_not_started(world, toban):
    stalled = world.pull(None, {"a.py": APP}, "stalled")
    world.repo.checks.add_check_run("stalled", "test", "cancelled")
    conflicted = world.pull(files={"b.py": APP}, branch="conflicted")
    world.repo.commit("main", {"b.py": "other\n"})
    fork = world.repo.fork("mika")
    closed_to_us = world.pull(
        files={"c.py": APP}, branch="theirs", author="mika", fork=fork, maintainer_can_modify=False
    )

    for pull, cause, words in (
        (stalled, "validation_blocked", "CI did not run to its end"),
        (conflicted, "refused", "conflicts with main"),
        (closed_to_us, "not_here", "may not push"),
    ):
        stop = await stop_at(toban, "--pr-ref", pull.url, "--yes")
        assert (stop[0], words in stop[1]) == (cause, True), stop
    assert not writes(world)


async def test_another_task_at_work_is_waited_for(world, toban):
    pull = world.pull()
    request = world.request(pull, kind=Kind.PR_REVIEW)
    working = request.pending_status().model_copy(update={"pr_url": pull.url})
    await world.client.start_workflow(
        "unserved",
        id=working.id,
        task_queue="unserved",
        memo={STATUS_MEMO: working},
        search_attributes=TypedSearchAttributes(
            [SearchAttributePair(SearchAttributeKey.for_keyword(Attribute.SCOPE), world.scope)]
        ),
    )

    async def is_listed():
        return [each async for each in list_statuses(world.client, world.scope)]

    await eventually(is_listed)
    cause, _, command = await stop_at(toban, "--pr-ref", pull.url, "--yes")
    await world.client.get_workflow_handle(working.id).terminate()
    assert cause == "duplicate"
    assert command.startswith(f"toban show {working.id} && toban automate ")


@pytest.mark.usefixtures("_one_worker")
async def test_what_another_route_was_skipped_on_is_not_paid_for_again(world, toban):
    pull = world.pull()
    world.judge("high")
    skipped = await world.finish(pull)

    async def is_listed_as_ended():
        return [each async for each in list_statuses(world.client, world.scope, skipped.status)]

    await eventually(is_listed_as_ended)  # Until then, the pull request counts as busy.
    cause, _, command = await stop_at(toban, "--pr-ref", pull.url)
    assert (cause, command) == ("refused", f"toban retry {skipped.id} --allow-high-risk")
    trigger = Trigger(
        keys=[f"feedback/{PullRequestRef.parse(pull.url)}/{key}" for key in skipped.worked_on],
        kind=Kind.REVIEW_FIX,
        title="The same, as a row",
        pull_request=PullRequestRef.parse(pull.url),
    )
    await QueueRig(world).hand_over(trigger)
    assert ends(await automate(toban, "--scope", world.scope, "--yes")) == ["refused"]
    pull.comment("mika", "Only the comment, then.")
    assert ends(await automate(toban, "--pr-ref", pull.url)) == ["ready"]


async def test_a_pause_is_seen_without_a_worker(world, toban):
    pull = world.pull()
    assert (await toban.alongside("pause")).exit_code == 0
    _, reason, command = await stop_at(toban, "--pr-ref", pull.url)
    assert (reason, command.partition(" && ")[0]) == ("new work is paused", "toban resume")


async def test_a_local_repository_takes_no_reviewers_on_github(world, toban):
    repo = make_repo(world.root / "app", {"plan.md": "Sort it."})
    _, reason, command = await stop_at(
        toban, "--doc", repo / "plan.md", "--repo", repo, "--reviewers", "codex"
    )
    assert ("needs a pull request" in reason, "--reviewers" in command) == (True, False)


async def test_a_dry_run_reads_the_board_and_stops_if_it_cannot(world, toban):
    rig = await QueueRig(world).with_board()
    row = {
        "title": "Sort",
        "status": "pending",
        "scope": world.scope,
        "pr_url": world.pull(None).url,
    }
    rig.notion.add_row(rig.board, row)

    assert ends(await automate(toban, "--scope", world.scope)) == ["ready"]
    del os.environ["NOTION_TOKEN"]
    _, reason, command = await stop_at(toban, "--scope", world.scope)
    assert ("NOTION_TOKEN" in reason, command.partition(" && ")[0]) == (True, "toban doctor")


@pytest.mark.usefixtures("_one_worker")
async def test_a_row_stops_if_it_takes_no_reviewers_or_the_queue_holds_it(
    world, toban, monkeypatch
):
    work = Work(kind=Kind.CHANGE, title="Sort", scope=world.scope, key="sort")
    row = Ticket(id="1", work=work, origin="hand", created_at=datetime.now(UTC))

    async def holding(_client, _order):
        return Executed(ready=[row])

    await world.serve()
    monkeypatch.setattr("starter.automate.search.execute", holding)
    arguments = ("--scope", world.scope, "--yes")

    _, reason, command = await stop_at(toban, *arguments, "--agents", "claude")
    assert ("no other reviewers" in reason, "--agents" in command) == (True, False)
    assert await stop_at(toban, *arguments) == (
        "not_here",
        "the queue did not start it",
        "toban execute",
    )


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
    corrected = {"id": "F1", "reason": "It is spelt right now.", "verdict": "fixed"}
    world.model.on(VALIDATOR, "the prices.", then=call("report", verdicts=[corrected]))
    answers = [{"id": "F1", "outcome": "fixed", "note": "Spelt."}]
    fixed = call("report", summary="Done.", commit_message="Spell", answers=answers)
    world.script(edit("pricse", "prices"), fixed, when="<findings>")

    result = await automate(toban, "--pr-ref", pull.url, "--agents", "claude", "--yes")

    assert (result["outcome"], result["stops"]) == ("completed", [])
    assert "up the prices." in pull.read("app.py")
    assert len(world.pushes()) == 1
    reviews = [each.request for each in world.model.answered if REVIEWER in each.request.system]
    assert not any("AUTHORS_OWN" in each.text for each in reviews)


@pytest.mark.usefixtures("_one_reviewer")
async def test_a_finding_that_stays_blocks_the_change(world, toban):
    issue = world.create_repo({"app.py": APP}).open_issue("Typos", "It says prcies.")
    world.script(FIX_TYPO, changed())
    world.model.on(REVIEWER, then=finds("    # Add up the prices.", design_decision=True))

    result = await automate(toban, "--issue", issue.url, "--agents", "claude", "--yes")

    assert ends(result) == ["review_blocked"]
    assert "a person's decision" in result["stops"][0]["reason"]
    assert not world.pushes()


async def test_another_scopes_name_selects_the_issues_with_its_label(world, toban):
    repo = world.create_repo({"app.py": APP})
    add_label(
        repo.open_issue("Typos", "It says prcies.", author="visitor"), "toban:daily", by="mika"
    )
    repo.open_issue("Not today", "Do it.", labels=[f"toban:{world.scope}"])
    world.pull(files={"a.py": APP})
    dry = await automate(toban, "--scope", "daily", "--dry-run")
    assert [(each["title"], each["standing"]) for each in dry["candidates"]] == [("Typos", "ready")]
