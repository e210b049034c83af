"""What all task workflows share: their signals, their query, and how they end."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.contracts.github import CommandAnswer, GitHub
from activities.contracts.records import Record, Records
from activities.contracts.watch import Watching
from domain.feedback.reply_text import unread_line
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import AskedIn, Told
from domain.tasks.task import Decision, Kind, Phase, Status, TaskRequest, TaskStatus
from workflows.approval import verdict_of
from workflows.calls import cause_of, reason_of
from workflows.steps.gate import TakenOver
from workflows.steps.notify import tell_owner
from workflows.task import Skip, Task

Story = Callable[[Task], Awaitable[Reason]]
"""Does the task and returns why it is completed, or raises `Skip`."""


class TaskWorkflow:
    @workflow.init
    def __init__(self, request: TaskRequest) -> None:
        self.task = Task(request)

    @workflow.signal
    def approve(self, decision: Decision | str | None = None) -> None:
        self.task.approvals.hear(verdict_of(decision, approved=True), workflow.now())

    @workflow.signal
    def reject(self, decision: Decision | str | None = None) -> None:
        self.task.approvals.hear(verdict_of(decision, approved=False), workflow.now())

    @workflow.signal
    def tell(self, told: Told | str) -> None:
        """A plain string is the text."""
        self.task.be_told(told if isinstance(told, Told) else Told(text=told))

    @workflow.signal
    def checked_out(self) -> None:
        self.task.checked_out = self.task.should_look = True

    @workflow.signal
    def look_again(self) -> None:
        """A hint that the pull request has news, for a task that waits for approval."""
        self.task.should_look = True

    @workflow.signal
    def held_up(self, why: Reason) -> None:
        self.task.explain(why, why)
        self.task.enter(self.task.status.phase, why)

    @workflow.signal
    def lease_granted(self, claim_id: str) -> None:
        self.task.leases.note_grant(claim_id)

    @workflow.query
    def status(self) -> TaskStatus:
        return self.task.status

    async def run_to_end(self, story: Story) -> TaskStatus:
        """However the story goes, the task ends completed or skipped, with a reason."""
        task = self.task
        try:
            task.enter(Phase.QUEUED, Code.ENTERED_QUEUE)
            status, why = Status.COMPLETED, await story(task)
        except TakenOver as taken:
            status, why = Status.COMPLETED, Reason(code=Code.TAKEN_OVER, name=taken.commit[:10])
        except (Skip, FailureError, asyncio.CancelledError) as error:
            why = _why_stopped(error)
            status = Status.COMPLETED if why.code is Code.ALERT_RECOVERED else Status.SKIPPED
        task.ending = True
        task.update(approval=None)
        task.explain(why)
        finishing = asyncio.create_task(_finish(task, status, why))
        while not finishing.done():
            with suppress(asyncio.CancelledError):  # Too late to cancel: the outcome is settled.
                await asyncio.shield(finishing)
        return task.status


def _why_stopped(error: BaseException) -> Reason:
    if (given := workflow.cancellation_reason()) is not None:
        with suppress(ValueError):  # The queue gives a reason as JSON, and a person gives words.
            why = Reason.model_validate_json(given)
            return (
                why if why.code is Code.ALERT_RECOVERED else Reason(code=Code.CALLED_OFF, cause=why)
            )
        return Reason(code=Code.CALLED_OFF if given else Code.CANCELLED, detail=given)
    if isinstance(error, Skip):
        return error.why
    return reason_of(error) if isinstance(error, FailureError) else Reason(code=Code.STEP_CANCELLED)


def _after_a_skip(task: Task, why: Reason) -> Iterator[Reason]:
    yield from (why, *task.todo)
    if commits := task.status.commits:
        yield Reason(code=Code.ALREADY_PUSHED, name=", ".join(commit[:10] for commit in commits))
    if task.status.patch:
        yield Reason(code=Code.PATCH_KEPT)


async def _finish(task: Task, status: Status, why: Reason) -> None:
    async def keep_report() -> None:
        record = Record(prefix=f"{task.status.store_prefix}/reports", text="\n\n".join(task.report))
        task.update(report=await task.call(Records.keep_record, record, "Keep the report"))

    kept = len(task.report)
    chores = [*task.tidy_ups, task.leases.release_all, *([keep_report] if kept else [])]
    await asyncio.gather(*(_despite_failure(chore()) for chore in chores))
    if len(task.report) > kept:  # Tidying up has found something.
        await _despite_failure(keep_report())
    skipped = status is Status.SKIPPED
    if task.request.asked_in:
        await _despite_failure(_answer_command(task, task.request.asked_in, status, why))
    stuck = task.status.was_stopped_by_a_person or (
        skipped and task.request.kind is Kind.BRANCH_UPDATE
    )
    if task.request.then and not stuck:
        await _despite_failure(_go_on(task))
    if task.left_out:
        links = " ".join(each.item.url for each in task.left_out[:10])
        task.todo.append(Code.REQUESTS_LEFT_OUT.of(detail=links))
    if unheard := task.status.unheard:
        task.todo.append(Reason(code=Code.UNHEARD, detail=" ".join(t.text for t in unheard)[:500]))
    task.explain(why, *(_after_a_skip(task, why) if skipped else task.todo))
    task.enter(Phase.DONE, why, status=status)
    _count(task.status)
    await _despite_failure(tell_owner(task))
    await task.reporter.flush()


async def _go_on(task: Task) -> None:
    task.update(followed_by=await task.call(Watching.start_next_task, task.request, "Go on"))


async def _answer_command(task: Task, asked_in: AskedIn, status: Status, why: Reason) -> None:
    # The model's own words are not posted unread if an outsider could have steered them.
    said = why.without_quotes() if task.read_outsiders else why
    mark = "✅" if status is Status.COMPLETED else "⏭️"
    language = task.settings.language
    answer = CommandAnswer(
        asked_in=asked_in,
        key=f"command:{asked_in.comment_id}:{task.first_run_id}",
        text=f"{mark} {say(said, language)} {' '.join(task.status.commits)}{unread_line(language)}",
    )
    await task.call(GitHub.ensure_command_answered, answer, "Answer the command")


def _count(ended: TaskStatus) -> None:
    meter, labels = workflow.metric_meter(), {"kind": str(ended.kind), "status": str(ended.status)}
    meter.create_counter("toban_tasks_ended").add(1, labels)
    meter.create_counter("toban_cost_microdollars").add(round(ended.cost * 1e6), labels)


async def _despite_failure(chore: Awaitable[None]) -> None:
    try:
        await chore
    except FailureError as failure:
        workflow.logger.warning("Could not finish up: %s", cause_of(failure))
