"""Running the checks on a copy of a change that has probes in it."""

import asyncio
import os
import tempfile
from collections.abc import Callable

from activities.git.changes import paths_holding, read_changes, read_files
from activities.git.open_worktree import OpenWorktree
from activities.git.runner import Git
from activities.git.worktrees import WorktreePool
from activities.threads import in_thread
from domain.coverage.instrument import without_early_exit
from domain.coverage.plan import ProbePlan
from domain.coverage.unrun import UnrunCode
from domain.tasks.reason import Code, Reason
from domain.worktree.checks import AUTOFIX
from domain.worktree.workspace import Workspace

_TESTS = ("unit", "integration")
_SECONDS_BETWEEN_LOOKS = 0.2
_MOST_FILES_READ = 500


async def find_unrun_code(pool: WorktreePool, workspace: Workspace) -> UnrunCode:
    git = (await pool.clone(workspace.source)).git
    ends = (workspace.commit, workspace.head)
    if not all([await in_thread(git.succeeds, "cat-file", "-e", each) for each in ends]):
        # The change was made on another disk. Opening it brings its objects here.
        async with pool.open_copy(workspace.but(runs_commands=False)):
            pass
    plan = await in_thread(_plan, git, workspace)
    if not any(name != AUTOFIX for name, _ in workspace.repo.checks.in_order()):
        return plan.conclude((), Code.NO_CHECK_COULD_RUN_IT.of())
    if not plan.waits_for_more(()):
        return plan.conclude(())
    async with pool.open_copy(workspace) as copy:
        if copy.failed_setup:
            return plan.conclude((), Code.PROBED_RUN_FAILED.of(cause=copy.failed_setup.result))
        # The probes hold this new name, so no cache of test results knows their files.
        hits = tempfile.mkdtemp(prefix="hits-", dir=copy.worktree.cache.resolve())
        for path, content in plan.files(hits).items():
            if file := copy.worktree.plain_file(path):
                file.write_bytes(content)

        def read_hits() -> set[str]:
            return {name for _, _, names in os.walk(hits) for name in names}

        failure = await _run_checks(copy, lambda: plan.waits_for_more(read_hits()))
        return plan.conclude(read_hits(), failure)


def _plan(git: Git, workspace: Workspace) -> ProbePlan:
    def search(word: str) -> dict[str, str]:
        paths = paths_holding(git, workspace.head, [word], "--word-regexp", "-I")
        return read_files(git, workspace.head, paths[:_MOST_FILES_READ])

    return ProbePlan(read_changes(git, workspace.commit, workspace.head), search)


async def _run_checks(copy: OpenWorktree, is_needed: Callable[[], bool]) -> Reason | None:
    """Each at most once, and only while it is needed. Why the tests failed, if they did."""
    failure = None
    for name, command in copy.workspace.repo.checks.in_order():
        if name == AUTOFIX or not is_needed():
            continue
        running = asyncio.create_task(copy.execute(without_early_exit(command)))
        try:
            while is_needed() and not running.done():
                await asyncio.wait([running], timeout=_SECONDS_BETWEEN_LOOKS)
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
        if not running.cancelled() and (ran := running.result()).exit_code != 0 and name in _TESTS:
            failure = failure or Code.PROBED_RUN_FAILED.of(cause=ran.cause)
    return failure
