"""Faults that pass must not end a task. The storm found these, and here they strike for sure."""

import dataclasses
import errno
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from temporalio.client import WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.testing import ActivityEnvironment

from activities.contracts.worktrees import Push, RemoteBranch
from activities.errors import TryAgain
from activities.git.push import commit_and_push
from activities.git.runner import Git
from activities.git.worktrees import WorktreePool
from activities.interceptor import ActivityInterceptor
from activities.store import Store
from domain.settings.repository import RepoSettings
from domain.settings.tasks import GitSettings, SandboxSettings
from domain.tasks.proposal import ProposedCommit
from domain.worktree.workspace import Workspace
from tests.chaos.stage import shrink
from tests.support.local_repo import git, make_repo

ACCOUNT = ("Owner", "owner@example.com")


async def on_a_late_attempt(work):
    environment = ActivityEnvironment()
    environment.info = dataclasses.replace(environment.info, attempt=20)
    following = SimpleNamespace(execute_activity=lambda _: work())
    habits = ActivityInterceptor(Path.home()).intercept_activity(following)
    return await environment.run(habits.execute_activity, None)


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    with ExitStack() as stack:
        if not shrink(folder, stack, megabytes=64):
            pytest.skip("this user may not mount a tmpfs")
        yield folder


async def test_a_commit_on_a_full_disk_is_tried_again(tmp_path, small_disk):
    source = make_repo(tmp_path / "repo", {"app.py": "x = 1\n"})
    head = git(source, "rev-parse", "HEAD")
    workspace = Workspace(
        name="task",
        store_prefix="tasks/1",
        source=str(source),
        commit=head,
        rules_commit=head,
        repo=RepoSettings(),
        sandbox=SandboxSettings(),
    )
    async with WorktreePool(small_disk, Store(None, tmp_path)).open(workspace) as opened:
        (opened.worktree.path / "app.py").write_text("x = 2\n")
        checkpoint = await opened.save()
        push = Push(
            workspace=workspace.but(checkpoint=checkpoint),
            branch=RemoteBranch(url=str(source), name="fix"),
            create=True,
            commits=(ProposedCommit(message="Fix", checkpoint=checkpoint),),
            at=datetime.now(UTC),
            git=GitSettings(),
        )
        with pytest.raises(OSError, match=str(errno.ENOSPC)):
            (small_disk / "ballast").write_bytes(bytes(100 * 2**20))

        with pytest.raises(TryAgain):
            await on_a_late_attempt(lambda: commit_and_push(opened, push, ACCOUNT))

        (small_disk / "ballast").unlink()
        assert (await commit_and_push(opened, push, ACCOUNT)).commit == git(
            source, "rev-parse", "fix"
        )


@pytest.mark.parametrize("command", [("read-tree", "HEAD"), ("checkout-index", "--all", "--force")])
def test_git_has_many_words_for_a_full_disk(small_disk, command):
    source = make_repo(small_disk / "repo", {"app.py": "x = 1\n"})
    (source / "app.py").write_text("")
    with pytest.raises(OSError, match=str(errno.ENOSPC)):
        (small_disk / "ballast").write_bytes(bytes(100 * 2**20))

    with pytest.raises(TryAgain, match="is full"):
        Git(source / ".git", source).run(*command)


async def test_an_update_that_temporal_did_not_answer_is_tried_again():
    async def reserve():
        raise WorkflowUpdateRPCTimeoutOrCancelledError

    with pytest.raises(TryAgain):
        await on_a_late_attempt(reserve)
