"""From an editor's brief to a pushed, green commit."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from temporalio import workflow

from activities.contracts.worktrees import Push, RemoteBranch, Worktrees
from domain.agent import Material, Prompt
from domain.ci import CiResult, Verdict
from domain.repository import PullRequestRef
from domain.risk.level import Assessment
from domain.task import Phase
from workflows.steps.budget import reserve_push
from workflows.steps.ci import wait_for_ci
from workflows.steps.desk import Desk
from workflows.steps.editor import Editor, WorkT
from workflows.steps.gate import work_until_cleared
from workflows.steps.pull_request import read_writable
from workflows.steps.review_bots import ask_review_bots
from workflows.task import Skip, Task

_REDOS = 2
_ADVICE = {
    Verdict.ABSENT: "If the repository has no CI, set `ci = false` in its settings.",
    Verdict.CONFLICT: "Resolve the conflict with the base branch.",
}


@dataclass
class Destination:
    branch: RemoteBranch
    pull_request: PullRequestRef | None = None
    """None for a branch that Toban creates."""
    open_pull_request: Callable[[], Awaitable[PullRequestRef]] | None = None
    """Called after the first push to a new branch."""
    red_on_base: tuple[str, ...] = ()
    """Checks that fail on the base branch too, which are not sent back to the agent."""


async def deliver(editor: Editor[WorkT], to: Destination, asked: Assessment) -> None:
    """Edit, verify, gate, push and wait for CI. Every revision takes all of these steps again.

    What was pushed is in `task.status.commits`: nothing in a dry run, or if nothing was changed.
    """
    task = editor.desk.task
    red: CiResult | None = None
    for _ in range(task.settings.ci.fix_attempts + 1):
        commit = await _push_cleared_change(editor, to, asked)
        if commit is None and red:
            raise Skip(
                f"CI failed ({red.reason}), and the agent changed nothing: {editor.report.summary}"
            )
        if commit and to.open_pull_request and not to.pull_request:
            to.pull_request = await to.open_pull_request()
        if commit is None or to.pull_request is None:
            return
        red = (
            await _ci_failure(editor.desk, to.branch, to.pull_request, commit)
            if task.repo.ci
            else None
        )
        if red is None:
            await ask_review_bots(task, to.pull_request, commit)
            return
        if red.failed and set(red.failed) <= set(to.red_on_base):
            raise Skip(
                f"the change is pushed, but CI stays red as on the base branch: {red.reason}",
                "Once the base branch is mended, update this branch.",
            )
        editor.tell(Material(tag="ci_log", content=red.log or red.reason), Prompt(name="ci_failed"))
    raise Skip(f"the change is pushed, but CI stays red: {red and red.reason}", "Look at CI's log.")


def describe_work(editor: Editor[WorkT]) -> None:
    """Add what the editor did to the task's report."""
    checks = "\n".join(f"- {run}" for run in editor.checks)
    editor.desk.task.report.extend(filter(None, (editor.report.summary, checks)))


def dry_run_ending(task: Task) -> str:
    what = f"a {task.status.risk}-risk change" if task.status.patch else "no change"
    return f"dry run: {what}, and nothing written"


async def _push_cleared_change(
    editor: Editor[WorkT], to: Destination, asked: Assessment
) -> str | None:
    desk, task = editor.desk, editor.desk.task
    for _ in range(_REDOS + 1):
        if not await work_until_cleared(editor, asked) or not (change := desk.workspace.checkpoint):
            return None
        task.enter(Phase.PUSHING, f"Pushing to {to.branch.name}")
        if to.pull_request:
            # It may have been merged while the gate waited.
            await read_writable(task, to.pull_request)
            await reserve_push(task, to.pull_request)
        push = Push(
            workspace=desk.workspace,
            branch=to.branch,
            create=to.pull_request is None,
            message=editor.report.commit_message.strip() or editor.report.summary,
            at=workflow.now(),
            git=task.settings.git,
        )
        pushed = await desk.call(
            Worktrees.ensure_pushed, push, f"Commit and push to {to.branch.name}"
        )
        if pushed.landed:
            task.update(commits=(*task.status.commits, pushed.commit))
            desk.continue_from(pushed.commit)
            return pushed.commit
        task.enter(Phase.PUSHING, "Somebody else pushed first; the change is redone on top")
        await desk.open(pushed.commit, desk.workspace.rules_commit)
        editor.tell(
            Material(tag="your_earlier_diff", content=change.patch), Prompt(name="branch_moved")
        )
    raise Skip(
        f"{to.branch.name} kept moving while Toban worked", "Retry the task when it is quiet."
    )


async def _ci_failure(
    desk: Desk, branch: RemoteBranch, pull_request: PullRequestRef, commit: str
) -> CiResult | None:
    """None once CI has passed, and the result if it failed on Toban's own commit."""
    tip = commit
    for _ in range(_REDOS + 1):
        result = await wait_for_ci(desk.task, pull_request, tip)
        if result.verdict is Verdict.PASSED:
            return None
        # A push on top often cancels the run before it, so the newer commit's verdict counts.
        if result.closed or (tip := await desk.tip(branch.url, branch.name, commit)) == result.sha:
            break
    if result.verdict is Verdict.FAILED and not result.closed and tip == commit:
        return result
    where = "" if tip == commit else " on what somebody pushed after it"
    raise Skip(
        f"the change is pushed, but CI did not pass{where}: {result.reason}",
        _ADVICE.get(result.verdict, "Look at the pull request's checks."),
    )
