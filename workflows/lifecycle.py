"""What all task workflows share: their signals, their query, and how they end."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.contracts.records import Record, Records
from domain.queue.ticket import RECOVERED
from domain.task import Decision, Phase, Status, TaskRequest, TaskStatus
from domain.task_text import command_for
from workflows.approval import Verdict
from workflows.calls import cause_of
from workflows.steps.notify import tell_owner
from workflows.task import Skip, Task

Story = Callable[[Task], Awaitable[str]]
"""Does the task and returns why it is completed, or raises `Skip`."""

_REASON_LIMIT = 2000


class TaskWorkflow:
    @workflow.init
    def __init__(self, request: TaskRequest) -> None:
        self.task = Task(request)

    @workflow.signal
    def approve(self, decision: Decision | str | None = None) -> None:
        """A plain string is the digest."""
        given = decision if isinstance(decision, Decision) else Decision(digest=decision)
        self.task.approvals.hear(Verdict(approved=True, decision=given), workflow.now())

    @workflow.signal
    def reject(self, decision: Decision | str | None = None) -> None:
        """A plain string is the comment."""
        given = decision if isinstance(decision, Decision) else Decision(comment=decision or "")
        self.task.approvals.hear(Verdict(approved=False, decision=given), workflow.now())

    @workflow.signal
    def lease_granted(self, claim_id: str) -> None:
        self.task.leases.note_grant(claim_id)

    @workflow.query
    def status(self) -> TaskStatus:
        return self.task.status

    async def live(self, story: Story) -> TaskStatus:
        """However the story goes, the task ends completed or skipped, with a reason."""
        task = self.task
        try:
            task.enter(Phase.QUEUED, "Queued")
            status, reason = Status.COMPLETED, await story(task)
        except (Skip, FailureError, asyncio.CancelledError) as error:
            if workflow.cancellation_reason() == RECOVERED:
                status, reason = Status.COMPLETED, RECOVERED
            else:
                status, reason = Status.SKIPPED, _note_skip(task, error)
        task.ending = True
        task.update(reason=reason[:_REASON_LIMIT], approval=None)
        finishing = asyncio.create_task(_finish(task, status))
        while not finishing.done():
            with suppress(asyncio.CancelledError):  # Too late to cancel: the outcome is settled.
                await asyncio.shield(finishing)
        return task.status


def _note_skip(task: Task, error: BaseException) -> str:
    retry = f"run `{command_for('retry', task.status)}`"
    if (why := workflow.cancellation_reason()) is not None:
        skip = Skip(f"cancelled: {why}" if why else "cancelled", f"To start again, {retry}.")
    elif isinstance(error, Skip):
        skip = error
    else:
        skip = Skip(cause_of(error) if isinstance(error, FailureError) else "a step was cancelled")
    next_step = skip.next_step or f"Once that is mended, {retry}."
    if task.status.commits:
        pushed = ", ".join(commit[:10] for commit in task.status.commits)
        next_step += f" Already pushed: {pushed}."
    if task.status.patch:
        next_step += f" The change is kept: `{command_for('show', task.status, '--patch')}`."
    task.update(next_step=next_step)
    return skip.reason


async def _finish(task: Task, status: Status) -> None:
    async def keep_report() -> None:
        record = Record(prefix=f"{task.status.store_prefix}/reports", text="\n\n".join(task.report))
        task.update(report=await task.call(Records.keep_record, record, "Keep the report"))

    chores = [*task.tidy_ups, task.leases.release_all, *([keep_report] if task.report else [])]
    await asyncio.gather(*(_despite_failure(chore()) for chore in chores))
    task.enter(Phase.DONE, task.status.reason, status=status)
    _count(task.status)
    await _despite_failure(tell_owner(task))
    await task.reporter.flush()


def _count(ended: TaskStatus) -> None:
    meter, labels = workflow.metric_meter(), {"kind": str(ended.kind), "status": str(ended.status)}
    meter.create_counter("toban_tasks_ended").add(1, labels)
    meter.create_counter("toban_cost_microdollars").add(round(ended.cost * 1e6), labels)


async def _despite_failure(chore: Awaitable[None]) -> None:
    try:
        await chore
    except FailureError as failure:
        workflow.logger.warning("Could not finish up: %s", cause_of(failure))
