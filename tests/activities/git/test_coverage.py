"""The extra run happens in a copy, and leaves nothing behind."""

import asyncio

import pytest

from activities.git.activities import WorktreeActivities
from activities.git.coverage import find_unrun_code
from activities.git.worktrees import WorktreePool, copy_of
from activities.store import Store
from domain.settings.repository import RepoSettings
from domain.settings.tasks import SandboxSettings
from domain.tasks.catalogue import say_all
from domain.tasks.reason import Code
from domain.worktree.workspace import Workspace
from tests.support.local_repo import git, make_repo
from tests.support.waiting import eventually

FILES = {
    "lib/sums.py": "def total(a):\n    return sum(a)\n\n\ndef largest(a):\n    return max(a)\n"
}
TOTAL = "python3 -c 'import sums; sums.total([])'"


@pytest.fixture
def pool(tmp_path):
    return WorktreePool(tmp_path / "home", Store(None, tmp_path / "home"))


@pytest.fixture
def change(pool, tmp_path):
    async def make(call, **repo):
        source = make_repo(tmp_path / "repo", FILES)
        head = git(source, "rev-parse", "HEAD")
        workspace = Workspace(
            name="task/abcdef",
            store_prefix="tasks/1",
            source=str(source),
            commit=head,
            rules_commit=head,
            repo=RepoSettings(**{"env": {"PYTHONPATH": "lib"}} | repo),
            sandbox=SandboxSettings(),
        )
        async with pool.open(workspace) as opened:
            file = opened.worktree.path / "lib/sums.py"
            file.write_text(file.read_text().replace(f"{call}(a)", f"{call}([0, *a])"))
            return workspace.but(checkpoint=await opened.save())

    return make


def folders(pool):
    return sorted(each for each in pool.work.glob("*/task-*") if each.is_dir())


async def test_a_function_that_no_test_enters_is_named_on_any_disk(pool, change, tmp_path):
    fixer = "python3 -c 'import sums; sums.largest([])'"
    workspace = await change("max", checks={"lint_fix": fixer, "unit": TOTAL, "lint": "false"})
    other = WorktreePool(tmp_path / "other", pool.store)
    found = await find_unrun_code(other, workspace)
    assert say_all(found.reasons) == "no test runs `largest` in lib/sums.py"
    assert found.lacks_only_a_test
    assert folders(other) == []


async def test_a_disk_may_have_the_same_files_from_another_commit(pool, change, tmp_path):
    workspace = await change("sum", checks={"unit": TOTAL})
    other = WorktreePool(tmp_path / "other", pool.store)
    await find_unrun_code(other, workspace)
    git(tmp_path / "repo", "commit", "--allow-empty", "-m", "The same files")
    later = workspace.but(commit=git(tmp_path / "repo", "rev-parse", "HEAD"))

    assert (await find_unrun_code(other, later)).reasons == ()


async def test_the_run_passes_a_linter_and_ends_at_the_last_hit(pool, change):
    checks = {"types": "false", "unit": f"false && {TOTAL} && sleep 999", "build": "sleep 999"}
    workspace = await change("sum", checks=checks)
    async with pool.hold(workspace):
        assert (await find_unrun_code(pool, workspace)).reasons == ()
    assert await WorktreeActivities(pool).read_stray_edits(workspace) == ""


async def test_an_editable_install_points_at_the_copy(pool, change):
    unit = f'PYTHONPATH="$(cat where.pth)" {TOTAL}'
    workspace = await change(
        "sum", env={}, setup=['echo "$PWD/l"ib > where.pth'], checks={"unit": unit}
    )
    assert (await find_unrun_code(pool, workspace)).reasons == ()


async def test_tests_that_fail_in_the_copy_show_no_missing_test(pool, change):
    found = await find_unrun_code(pool, await change("sum", checks={"unit": "exit 3"}))
    assert [each.code for each in found.reasons] == [Code.PROBED_RUN_FAILED]
    assert not found.lacks_only_a_test


async def test_a_cancelled_run_leaves_no_copy_and_no_object(pool, change):
    workspace = await change("sum", checks={"unit": "touch begun; sleep 999"})
    clone, before = await pool.clone(workspace.source), folders(pool)
    objects = clone.git.text("count-objects")
    running = asyncio.create_task(find_unrun_code(pool, workspace))
    await eventually(lambda: list(pool.work.glob("worktrees/*/begun")))
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (folders(pool), clone.git.text("count-objects")) == (before, objects)


async def test_the_copy_of_a_killed_worker_goes_with_the_worktree(pool, change):
    workspace = await change("sum")
    async with pool.open(copy_of(workspace)):
        pass
    await WorktreeActivities(pool).remove_worktree(workspace)
    assert folders(pool) == []
