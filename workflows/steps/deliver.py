"""From an editor's brief to a pushed, green commit."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Self

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.contracts.github import PushQuery
from activities.contracts.records import TrustedPush
from activities.contracts.worktrees import Push, Pushed, RemoteBranch, Worktrees
from domain.agent.turns import Material, Prompt
from domain.ci import CiResult, Verdict
from domain.feedback.items import Reply
from domain.github.pull_request import Branch, PullRequest
from domain.github.repository import PullRequestRef
from domain.risk.level import Assessment, in_order
from domain.risk.trust import TrustEvent
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, Phase
from workflows.steps.budget import reserve_push
from workflows.steps.ci import wait_for_any_ci
from workflows.steps.editor import Editor, WorkT
from workflows.steps.gate import Clearance, work_until_cleared
from workflows.steps.judge import UNJUDGED
from workflows.steps.pull_request import read_writable
from workflows.steps.review_bots import ask_review_bots
from workflows.steps.trust import record, suspend
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip, Task

_REDOS = 2
_UNGREEN = {Verdict.ABSENT: Code.CI_ABSENT, Verdict.CONFLICT: Code.CI_CONFLICT}


@dataclass
class Destination:
    branch: RemoteBranch
    pull_request: PullRequestRef | None = None
    """None for a branch that Toban creates."""
    open_pull_request: Callable[[bool], Awaitable[PullRequestRef]] | None = None
    """Called after the first push to a new branch, with whether the owner has read its text."""
    red_on_base: tuple[str, ...] = ()
    """Checks that fail on the base branch too, which are not sent back to the agent."""
    head: Branch | None = None
    co_authors: tuple[str, ...] = ()
    pushed_replies: tuple[Reply, ...] = ()
    """The replies as they stood at the last push."""
    not_green: Reason | None = None
    """Set from a push that CI did not pass until one that it does."""

    @classmethod
    def of(cls, pr: PullRequest, head: Branch, red_on_base: tuple[str, ...] = ()) -> Self:
        branch = RemoteBranch(url=head.clone_url, name=head.name)
        return cls(branch, pr.ref, red_on_base=red_on_base, head=head)


async def deliver(editor: Editor[WorkT], to: Destination, asked: Assessment) -> None:
    """Edit, verify, gate, push and wait for CI. Every revision takes all of these steps again.

    What was pushed is in `task.status.commits`: nothing in a dry run, or if nothing was changed.
    """
    task, reds = editor.worktree.task, list[CiResult]()
    while True:
        commit, cleared = await _push_cleared_change(editor, to, asked) or (None, Clearance())
        if commit is None and to.not_green:
            raise Skip(Code.CI_NOT_FIXED, reds[-1].reason, editor.report.summary)
        if commit and to.open_pull_request and not to.pull_request:
            to.pull_request = await to.open_pull_request(cleared.by == "person")
        if commit is None or to.pull_request is None:
            return
        # What follows is judged on its own diff.
        asked, task.approvals.ever_rejected = UNJUDGED, False
        was_red = to.not_green or task.request.kind is Kind.CI_FIX
        if not (red := await ci_failure(editor.worktree, to, to.pull_request, commit)):
            await ask_review_bots(task, to.pull_request, commit)
            if editor.has_news:
                continue
            return
        if red.failed and set(red.failed) <= set(to.red_on_base):
            to.not_green = Reason(code=Code.CI_RED_AS_BASE, name=red.reason)
            raise Skip(to.not_green)
        if cleared.by == "trust" and not was_red:
            await suspend(task, cleared.classes, commit)
        editor.tell(Material(tag="ci_log", content=red.log or red.reason), Prompt(name="ci_failed"))
        if len(reds := [*reds, red]) > task.settings.ci.fix_attempts:
            raise Skip(Code.CI_STAYS_RED, red.reason)


def describe_work(editor: Editor[WorkT]) -> None:
    """Add what the editor did to the task's report."""
    checks = "\n".join(f"- {run}" for run in editor.checks)
    editor.worktree.task.report.extend(filter(None, (editor.report.summary, checks)))


def dry_run_ending(task: Task) -> Reason:
    code = Code.DRY_RUN if task.status.patch or task.status.unpushed else Code.DRY_RUN_NO_CHANGE
    return Reason(code=code, name=task.status.risk or "")


async def _push_cleared_change(
    editor: Editor[WorkT], to: Destination, asked: Assessment
) -> tuple[str, Clearance] | None:
    worktree, task = editor.worktree, editor.worktree.task
    for _ in range(_REDOS + 1):
        on = None
        if to.pull_request and to.head:
            on = PushQuery(
                pull_request=to.pull_request,
                head=to.head,
                since=worktree.workspace.branch_tip,
                patch=None,
            )
        if not (cleared := await work_until_cleared(editor, asked, to.pull_request, on)):
            return None
        pushed = await _push(editor, to, cleared)
        if pushed.landed:
            return pushed.commit, cleared
        if worktree.workspace.merge or not (change := worktree.workspace.checkpoint):
            break  # Another head makes another merge.
        task.enter(Phase.PUSHING, Code.REDOING_ON_TOP)
        await worktree.open(pushed.commit, worktree.workspace.rules_commit)
        editor.tell(
            Material(tag="your_earlier_diff", content=change.patch), Prompt(name="branch_moved")
        )
    raise Skip(Code.BRANCH_KEPT_MOVING, to.branch.name)


async def _push(editor: Editor[WorkT], to: Destination, cleared: Clearance) -> Pushed:
    worktree, task = editor.worktree, editor.worktree.task
    unasked, names = cleared.by == "trust", ", ".join(cleared.classes)
    task.enter(
        Phase.PUSHING,
        (Code.PUSHING_UNASKED if unasked else Code.PUSHING).of(name=to.branch.name, classes=names),
    )
    if to.pull_request:
        # It may have been merged while the gate waited.
        await read_writable(task, to.pull_request)
    if to.pull_request and cleared.by != "earlier_run":
        await reserve_push(task, to.pull_request)
    push = Push(
        workspace=worktree.workspace,
        branch=to.branch,
        create=to.pull_request is None,
        message=editor.report.commit_message,
        at=workflow.now(),
        git=task.settings.git,
        co_authors=to.co_authors,
        pull_request=to.pull_request,
        replies=editor.replies,
    )
    try:
        pushed = await worktree.call(
            Worktrees.ensure_pushed, push, f"Commit and push to {to.branch.name}"
        )
    except (ActivityError, asyncio.CancelledError):
        task.tidy_ups.append(lambda: worktree.note_if_pushed(push))
        raise
    if not pushed.landed:
        return pushed
    task.update(commits=tuple(dict.fromkeys((*task.status.commits, pushed.commit))))
    worktree.continue_from(pushed.commit)
    to.pushed_replies, to.co_authors = editor.replies, ()
    if unasked:
        task.update(trusted=in_order((*task.status.trusted, *cleared.classes)))
        task.report.append(f"Pushed {pushed.commit[:10]} unasked, because you trust: {names}.")
    watched = TrustedPush(
        commit=pushed.commit,
        pull_request=to.pull_request,
        unasked=unasked,
        classes=cleared.classes,
        at=push.at,
    )
    await record(task, TrustEvent.UNASKED if unasked else None, cleared.classes, watched)
    return pushed


async def ci_failure(
    worktree: TaskWorktree, to: Destination, pull_request: PullRequestRef, commit: str
) -> CiResult | None:
    """None once CI has passed, and the result if it failed on Toban's own commit."""
    tip, branch, to.not_green = commit, to.branch, None
    for _ in range(_REDOS + 1):
        waited = await wait_for_any_ci(worktree.task, pull_request, tip)
        if waited is None or waited.verdict is Verdict.PASSED:
            return None
        result = waited
        # A push on top often cancels the run before it, so the newer commit's verdict counts.
        if (
            result.closed
            or (tip := await worktree.tip(branch.url, branch.name, commit)) == result.sha
        ):
            break
    if result.verdict is Verdict.FAILED and not result.closed and tip == commit:
        to.not_green = Reason(code=Code.CI_STAYS_RED, name=result.reason, cause=result.why)
        return result
    own = _UNGREEN.get(result.verdict, Code.CI_UNFINISHED)
    why = Reason(
        code=own if tip == commit else Code.CI_RED_AFTER_OTHERS,
        name=result.reason,
        cause=result.why,
    )
    to.not_green = None if result.closed else why
    raise Skip(why)
