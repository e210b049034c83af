"""What all task workflows share: their signals, their update, their queries, and how they end."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ApplicationError, FailureError

from activities.contracts.github import CommandAnswer, GitHub
from activities.contracts.records import Records
from activities.contracts.watch import Ending, Watching
from domain.ci.notes import SHOWN_IN_BRIEF, in_brief
from domain.feedback.reply_text import unread_line
from domain.github.repository import PullRequestRef
from domain.tasks.catalogue import say
from domain.tasks.deciding import REFUSED, told_in, verdict_in
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import AskedIn, Told
from domain.tasks.task import Kind, OwnersVerdict, Phase, Status, TaskRequest, TaskStatus
from domain.tasks.task_text import without_patch
from domain.value import BadInput
from workflows.calls import RetrySettings, cause_of, reason_of
from workflows.steps.notify import tell_owner
from workflows.steps.recheck import TakenOver
from workflows.task import Skip, Task, why_cancelled

Story = Callable[[Task], Awaitable[Reason]]
"""Does the task and returns why it is completed, or raises `Skip`."""

# The next look makes up for it, so no ending waits long.
_ONCE = RetrySettings(attempts=1, timeout=timedelta(seconds=30), pickup=timedelta(seconds=10))
_ENDED_BY_FAILURES = (
    *(Code.CHECKS_FAILED, Code.BASE_IS_RED, Code.CI_NOT_RUN, Code.CI_NOT_FIXED, Code.CI_STAYS_RED),
    *(Code.CI_RED_AS_BASE, Code.CI_RED_AFTER_OTHERS, Code.CI_RED_AFTER_RERUN, Code.CI_UNFINISHED),
)


class TaskWorkflow:
    @workflow.init
    def __init__(self, request: TaskRequest) -> None:
        self.task = Task(request)

    @workflow.update
    def decide(self, verdict: OwnersVerdict) -> None:
        self.task.hear(verdict)

    @decide.validator
    def check_decision(self, verdict: OwnersVerdict) -> None:
        """What is refused here leaves nothing in the history."""
        if why := self.task.objection_to(verdict):
            raise ApplicationError(say(why), why, type=REFUSED)

    # These take any input. Temporal would drop one of the wrong form without a trace.

    @workflow.signal
    def approve(self, decision: Any = None) -> None:
        self._hear("approve", decision)

    @workflow.signal
    def reject(self, decision: Any = None) -> None:
        self._hear("reject", decision)

    @workflow.signal
    def tell(self, given: Any = None) -> None:
        told = told_in(given)
        if why := self.task.be_told(told) if told else Code.INPUT_UNREADABLE.of():
            self.task.note_dropped("tell", why)

    def _hear(self, signal: str, given: object) -> None:
        verdict = verdict_in(signal, given)
        if why := self.task.hear(verdict) if verdict else Code.INPUT_UNREADABLE.of():
            self.task.note_dropped(signal, why)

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
    def no_longer_held_up(self) -> None:
        if not self.task.ending:
            self.task.explain(None)
            self.task.enter(self.task.status.phase, Code.AWAITING_CI.of())

    @workflow.signal
    def pause_changed(self, paused: bool) -> None:
        self.task.note_pause(paused=paused)

    @workflow.signal
    def spend_reset(self) -> None:
        self.task.spend_was_reset = True

    @workflow.signal
    def lease_granted(self, claim_id: str) -> None:
        self.task.leases.note_grant(claim_id)

    @workflow.query
    def status(self) -> TaskStatus:
        return self.task.status

    @workflow.query
    def has_looked(self) -> bool:
        """False from `look_again` until the request that waits includes what the task found."""
        task = self.task
        return not task.status.approval or (task.is_resting and not task.should_look)

    async def run_to_end(self, story: Story) -> TaskStatus:
        """However the story goes, the task ends completed or skipped, with a reason."""
        task = self.task
        try:
            task.enter(Phase.QUEUED, Code.ENTERED_QUEUE)
            status, why = Status.COMPLETED, await story(task)
        except TakenOver as taken:
            status, why = Status.COMPLETED, Reason(code=Code.TAKEN_OVER, name=taken.commit[:10])
        except (Skip, FailureError, asyncio.CancelledError) as error:
            why = _with_failures(task, _why_stopped(error))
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
        return why_cancelled(given)
    if isinstance(error, Skip):
        return error.why
    return reason_of(error) if isinstance(error, FailureError) else Reason(code=Code.STEP_CANCELLED)


def _with_failures(task: Task, why: Reason) -> Reason:
    """The ending names the tests and links the jobs. The status and the report get the excerpts."""
    if why.code not in _ENDED_BY_FAILURES or not task.failures:
        return why
    task.update(failures=task.failures[:SHOWN_IN_BRIEF])
    task.report += (each.markdown(task.settings.language) for each in task.failures)
    return why.but(then=in_brief(task.failures))


def _after_a_skip(task: Task, why: Reason) -> Iterator[Reason]:
    yield from (why, *task.todo)
    if commits := task.status.commits:
        yield Reason(code=Code.ALREADY_PUSHED, name=", ".join(commit[:10] for commit in commits))
    if task.status.patch not in (None, *task.status.pushed_patches):
        yield Reason(code=Code.PATCH_KEPT)


async def _is_patch_gone(task: Task) -> bool:
    with suppress(FailureError):  # A store that does not answer may well have it.
        if patch := task.status.patch:
            return not await task.call(Records.is_kept, patch, "See that the change is kept", _ONCE)
    return False


async def _finish(task: Task, status: Status, why: Reason) -> None:
    async def keep_report() -> None:
        task.update(report=await task.keep("reports", "\n\n".join(task.report), "Keep the report"))

    async def keep_last_report() -> None:
        """So that allowing the risk need not pay the agent for it again."""
        if why.code is Code.HIGH_RISK and task.last_report and (work := task.status.unpushed):
            stored = await task.keep("results", task.last_report, "Keep the agent's report")
            task.update(unpushed=work.but(report=stored))

    kept = len(task.report)
    chores = [*task.tidy_ups, task.leases.release_all, keep_last_report]
    chores += [keep_report] if kept else []
    await asyncio.gather(*(_despite_failure(chore()) for chore in chores))
    if len(task.report) > kept:  # Tidying up has found something.
        await _despite_failure(keep_report())
    skipped = status is Status.SKIPPED
    if task.request.asked_in:
        await _despite_failure(_answer_command(task, task.request.asked_in, status, why))
    stuck = task.status.was_stopped_by_a_person or (
        skipped and task.request.kind is Kind.BRANCH_UPDATE
    )
    await _despite_failure(_note_standing(task, skipped=skipped))
    if task.request.then and not stuck:
        await _despite_failure(_go_on(task))
    is_patch_gone = skipped and await _is_patch_gone(task)
    if task.left_out:
        links = " ".join(each.item.url for each in task.left_out[:10])
        task.todo.append(Code.REQUESTS_LEFT_OUT.of(detail=links))
    if task.resume and task.resume.told:  # It ended before any agent took that up.
        task.update(unheard=(Told(text=task.resume.told), *task.status.unheard))
    task.note_unheard(task.status.unheard)
    todo = _after_a_skip(task, why) if skipped else task.todo
    task.explain(why, *(without_patch(todo) if is_patch_gone else todo))
    task.enter(Phase.DONE, why, status=status)
    _count(task.status)
    await _despite_failure(tell_owner(task))
    await task.reporter.flush()


async def _note_standing(task: Task, *, skipped: bool) -> None:
    named = task.request.pull_request or task.status.pr_url
    if not named or task.request.dry_run or task.status.was_stopped_by_a_person:
        return
    with suppress(BadInput):
        ref = PullRequestRef.parse(str(named))
        ending = Ending(
            request=task.request.but(pull_request=ref, carried=None, resume=None),
            leaves_something=bool(skipped or task.todo or task.status.unheard),
        )
        await task.call(Watching.note_standing, ending, "See how the pull request stands", _ONCE)


async def _go_on(task: Task) -> None:
    task.update(followed_by=await task.call(Watching.start_next_task, task.request, "Go on"))


async def _answer_command(task: Task, asked_in: AskedIn, status: Status, why: Reason) -> None:
    # The model's own words are not posted unread if an outsider could have steered them.
    said = why.without_quotes() if task.read_outsiders else why
    mark = "✅" if status is Status.COMPLETED else "⏭️"
    language = task.settings.language
    # Readers of the pull request can see CI's logs anyway, but not what ran on the owner's machine.
    shown = (each for each in task.status.failures if each.url and not task.read_outsiders)
    excerpts = "".join(f"\n\n{each.markdown(language)}\n" for each in shown)
    answer = CommandAnswer(
        asked_in=asked_in,
        key=f"command:{asked_in.comment_id}:{task.status.first_run_id}",
        text=f"{mark} {say(said, language)} {' '.join(task.status.commits)}{excerpts}{unread_line(language)}",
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
