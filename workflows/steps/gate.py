"""The gate before every push."""

from contextlib import suppress

from temporalio import workflow

from domain.agent import Material, Prompt
from domain.duration import format_duration
from domain.risk.level import Assessment, Risk
from domain.task import Phase
from domain.task_text import command_for
from workflows.approval import Verdict
from workflows.steps.editor import Editor, WorkT
from workflows.steps.judge import judge_diff
from workflows.steps.notify import tell_owner
from workflows.steps.own_review import review_own_change
from workflows.task import Skip, Task


async def work_until_cleared(editor: Editor[WorkT], asked: Assessment) -> bool:
    """True once the desk holds a change that may be pushed. False if there is none to push."""
    desk, task = editor.desk, editor.desk.task
    while True:
        await editor.work()
        await review_own_change(editor)
        if not (change := desk.workspace.checkpoint):
            return False
        judged = await judge_diff(desk, change, asked, editor.checks)
        if task.request.dry_run:
            return False
        if judged.risk is Risk.LOW:
            return True
        verdict = await _wait_for_a_person(task, desk.workspace.digest, judged)
        if verdict.approved:
            return True
        if not verdict.decision.comment.strip():
            raise Skip(_said(verdict), "This diff was not pushed.")
        comment = Material(tag="owner_comment", content=verdict.decision.comment)
        editor.tell(comment, Prompt(name="rejected"))


async def _wait_for_a_person(task: Task, digest: str, judged: Assessment) -> Verdict:
    limits = task.settings.approval
    await task.leases.release_slot()
    request = task.approvals.ask(digest, judged.reasons, workflow.now() + limits.expire_after)
    approve = command_for("approve", task.status, f"--digest {digest}")
    task.update(
        approval=request,
        next_step=f"Read the diff with `{command_for('show', task.status)}`, then run `{approve}`.",
    )
    note = f"Waiting for approval of a {judged.risk}-risk change"
    while (
        not task.approvals.verdict
        and (left := request.expires_at - workflow.now()).total_seconds() > 0
    ):
        task.enter(Phase.AWAITING_APPROVAL, note)
        await tell_owner(task)
        task.stop_if_cancelled()
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: task.approvals.verdict is not None,
                timeout=min(left, limits.remind_every),
                timeout_summary="Waiting for approval",
            )
        note = "Reminder: still waiting for approval"
    task.update(approval=None, next_step="")
    if not (verdict := task.approvals.verdict):
        retry = command_for("retry", task.status)
        raise Skip(
            f"nobody approved the change within {format_duration(limits.expire_after)}",
            f"To start again, run `{retry}`.",
        )
    task.enter(Phase.PUSHING if verdict.approved else Phase.EDITING, _said(verdict).capitalize())
    await tell_owner(task)
    return verdict


def _said(verdict: Verdict) -> str:
    by = f" by {verdict.decision.by}" if verdict.decision.by else ""
    return f"{'approved' if verdict.approved else 'rejected'}{by}"
