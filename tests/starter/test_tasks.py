"""The commands that start, show and steer tasks, with nothing else running."""

import os
from datetime import UTC, datetime

import pytest

from domain.tasks.task import ApprovalRequest, TaskStatus
from simulator.model import call
from starter.tasks.shown import last_shown, remember_shown
from tests.support.local_repo import git, make_repo
from tests.support.world import APP, CHECK, FIX_LOGIC, FIX_TYPO, answered, changed, edit


@pytest.mark.usefixtures("worker_is_gone")
async def test_a_medium_fix_is_shown_sent_back_and_approved(world, toban, monkeypatch):
    monkeypatch.chdir(world.root)  # In a checkout, a number is one of that repository's.
    pull = world.pull(title="[bold]Totals\x1b[2J")
    world.script(FIX_LOGIC, answered(), edit("round(", "int("), answered())

    waiting = await toban.alongside("fix", pull.url)
    assert waiting.exit_code == 3
    assert "+    return round(sum(prices))" in waiting.stdout
    assert "[bold]Totals\\x1b[2J" in waiting.stdout
    assert "Running unit" in waiting.stderr

    [listed] = (await toban.alongside("list", "--json")).json["tasks"]
    assert (listed["id"], listed["kind"]) == (f"review_fix/{world.slug}/1", "review_fix")
    first = (await toban.alongside("show", "1", "--json")).json["approval"]["digest"]

    revised = await toban.alongside("reject", f"{world.slug}#1", "-m", "Truncate.", "--json")
    assert revised.json["approval"]["number"] == 2
    stale = await toban.alongside("approve", pull.url, "--digest", first)
    assert stale.exit_code == 2
    assert "not the one that you read" in stale.stderr

    done = await toban.alongside("approve", pull.url, "--json")
    assert (done.exit_code, done.json["status"]) == (0, "completed")
    assert "Editing" not in done.stderr
    assert f"run `toban retry {listed['id']}` to go on" in done.stderr
    assert "int(sum" in pull.read("app.py")
    shown = await toban.alongside("show", pull.url, "--transcript")
    assert "Truncate." in shown.stdout
    assert "Approved by" in shown.stdout


async def test_a_cancelled_task_can_be_retried(world, toban):
    pull = world.pull()
    world.script(FIX_LOGIC, answered())
    await toban.alongside("fix", pull.url)

    assert (await toban.alongside("cancel", pull.url, "--json")).json["reason"] == "cancelled"
    world.script(FIX_TYPO, answered())
    assert (await toban.alongside("retry", pull.url)).exit_code == 0
    assert len(world.pushes()) == 1


async def test_a_local_run_needs_only_a_model_key_and_leaves_a_branch(world, toban, monkeypatch):
    del os.environ["GITHUB_TOKEN"]
    repo = make_repo(world.root / "請求 app", {"app.py": APP, "sub/a.txt": "a"})
    (repo / "app.py").write_text("Uncommitted.\n")
    world.configure(repos={str(repo): {"checks": {"unit": CHECK}}})
    world.script(FIX_TYPO + call("run", command="git diff"), changed())
    monkeypatch.chdir(repo / "sub")

    first = await toban.alongside("run", "Fix the typos", "--json")
    again = await toban.alongside("run", "Fix the typos", "--json")

    assert (first.exit_code, again.json["commits"]) == (0, first.json["commits"])
    assert git(repo, "branch", "--format=%(refname:short)").split() == [
        "main",
        first.json["branch"],
    ]
    assert "up the prices" in git(repo, "show", f"{first.json['branch']}:app.py")
    assert (repo / "app.py").read_text() == "Uncommitted.\n"
    assert "+    # Add up the prices." in world.editor_requests()[1].last_results[1].text

    git(repo, "commit", "--allow-empty", "-m", "Move on")
    moved = await toban.alongside("run", "Fix the typos", "--json")
    assert moved.json["commits"] not in ([], first.json["commits"])


def test_a_diff_that_an_earlier_run_showed_is_still_the_one_that_was_read(tmp_path):
    asked = ApprovalRequest(digest="a", number=1, why=(), expires_at=datetime.now(UTC))
    earlier = TaskStatus(id="t", kind="change", scope="s", approval=asked, store_prefix="run-1")
    remember_shown(tmp_path, earlier)
    assert last_shown(tmp_path, earlier.model_copy(update={"store_prefix": "run-2"}))[0] == "a"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fix", "shop#1"], "not a pull request"),
        (["fix", "acme/shop#1"], "GITHUB_TOKEN (or GH_TOKEN) and ANTHROPIC_API_KEY are not set"),
        (["run", " "], "the instruction"),
        (["run", "Tidy", "--repo", "/no/such/folder"], "not a folder"),
    ],
)
def test_bad_input_gets_one_line(toban, arguments, cause):
    ran = toban(*arguments)
    assert ran.exit_code == 2
    assert cause in ran.stderr
    assert ran.stderr.count("\n") == 1
