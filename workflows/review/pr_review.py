"""A change gets one review and, if asked for, the fixes."""

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.contracts.review import (
    ReviewProgress,
    WrittenReview,
)
from domain.review.loop import before_fix
from domain.review.options import ReviewOptions
from domain.review.reports import FixerReport
from domain.review.result import Loop, LoopEnding
from domain.risk.level import Assessment, Risk
from domain.tasks.reason import Code, Reason, verbatim
from domain.tasks.task import Kind, TaskRequest, TaskStatus
from workflows.calls import reason_of
from workflows.lifecycle import TaskWorkflow
from workflows.review.fix_loop import FixLoop
from workflows.review.panel import Panel
from workflows.review.subject import ReviewSubject, open_subject
from workflows.steps.deliver import deliver, describe_work
from workflows.steps.editor import Editor
from workflows.steps.judge import judge_diff, judge_request
from workflows.steps.publish import Publisher
from workflows.steps.revise_review import Reviser
from workflows.task import Skip, Task


@workflow.defn(name=Kind.PR_REVIEW.value)
class PullRequestReview(TaskWorkflow):
    @workflow.run
    async def run(self, request: TaskRequest) -> TaskStatus:
        return await self.run_to_end(review_change)


async def review_change(task: Task) -> Reason:
    options = task.request.review or ReviewOptions()
    options = options.model_copy(
        update={"prove": (options.prove or task.repo.review.prove) and not options.estimate}
    )
    subject, notes = await open_subject(task, options), list[str]()
    if options.prove and subject.from_a_fork:
        options = options.model_copy(update={"prove": False})
        notes.append("No finding was tested, since a review never runs a fork's code.")
    panel = Panel(subject.worktree, options, subject.intent, subject.background, tuple(notes))
    if options.estimate:
        task.update(result=await panel.estimate())
        return Reason(code=Code.DRY_RUN_NO_CHANGE)
    if (earlier := task.resume) and earlier.told and earlier.result and not options.fix:
        review = Reviser(subject.worktree, subject.intent, earlier.result)
        if await review.take_up():
            posted = await _conclude(subject, review)
            return Code.REVIEWED.of(cause=(verbatim(review.summary),), then=posted)
    standing = await panel.review()
    first, loop = await _write(panel, standing), FixLoop(panel, standing)
    try:
        outcome = await _fix(subject, panel, loop) if options.fix else (verbatim(first.summary),)
        if standing.tally.failures and not options.fix:
            raise Skip(
                Code.REVIEW_INCOMPLETE, detail=_joined(first.summary, standing.tally.failures)
            )
    except (Skip, FailureError) as error:  # What was found is worth posting all the same.
        task.stop_if_cancelled()
        why = error.why if isinstance(error, Skip) else reason_of(error)
        review = await _for_the_owner(subject, panel, first, loop.standing)
        raise Skip(why.but(then=await _conclude(subject, review))) from None
    review = await _for_the_owner(subject, panel, first, loop.standing)
    posted = await _conclude(subject, review)
    if review.summary and not options.fix:
        outcome = (verbatim(review.summary),)
    return Code.REVIEWED.of(cause=outcome, then=posted)


async def _fix(subject: ReviewSubject, panel: Panel, loop: FixLoop) -> tuple[Reason, ...]:
    task, standing, asked = subject.worktree.task, loop.standing, Assessment(risk=Risk.LOW)
    if subject.destination and not before_fix(standing.tally, 1, (), task.repo.review):
        asked = await judge_request(task, standing.fixable, standing.tally.paths)
    record = await loop.run()
    await _write(panel, loop.standing, record)
    outcome: tuple[Reason, ...] = (record.ending.why,)
    if loop.fixer:
        try:
            outcome += await _hand_over(subject, loop.fixer, asked)
        except (Skip, FailureError):
            await _write(panel, loop.standing, record)  # There may have been a push.
            raise
        await _write(panel, loop.standing, record)
    if not record.ending.converged:
        raise Skip(Code.LOOP_STOPPED.of(cause=outcome))
    if record.ending is LoopEnding.NEEDS_DECISION:
        task.todo.insert(0, Reason(code=Code.FINDINGS_TO_DECIDE))
    return outcome


async def _hand_over(
    subject: ReviewSubject, fixer: Editor[FixerReport], asked: Assessment
) -> tuple[Reason, ...]:
    """The fixes that counted go through the gate, whatever ended the loop."""
    worktree, task = subject.worktree, subject.worktree.task
    if subject.destination:
        await deliver(fixer, subject.destination, asked)
        describe_work(fixer)
        return (Code.FIXES_PUSHED.of() if task.status.commits else Code.NOTHING_PUSHED.of(),)
    describe_work(fixer)
    if not worktree.workspace.checkpoint:
        return ()
    judged = await judge_diff(worktree, asked, fixer.checks)
    task.todo.append(Reason(code=Code.TAKE_PATCH))
    patch = Code.FIXES_ARE_A_PATCH.of(risk=judged.risk, cause=judged.reasons[:3])
    return (subject.why_a_patch, patch) if subject.why_a_patch else (patch,)


async def _write(panel: Panel, standing: ReviewProgress, loop: Loop | None = None) -> WrittenReview:
    """After each stage, so that a task that ends early still has its review."""
    task = panel.worktree.task
    written = await panel.write(standing, loop)
    # It replaces the review of an earlier stage, and never a note about the worktree.
    task.report[: 1 if task.status.result else 0] = [written.markdown]
    task.update(result=written.result)
    return written


async def _for_the_owner(
    subject: ReviewSubject, panel: Panel, first: WrittenReview, latest: ReviewProgress
) -> Reviser:
    """A posted review is about the pull request's own lines, which only a push changes."""
    worktree, task = subject.worktree, subject.worktree.task
    if not (subject.pull_request and task.request.review and task.request.review.post):
        return Reviser(worktree, subject.intent, task.status.result or first.result)
    if task.status.commits:
        first = await panel.write(latest, files=worktree.workspace.but(checkpoint=None))
    return Reviser(worktree, subject.intent, first.result)


async def _conclude(subject: ReviewSubject, review: Reviser) -> Reason | None:
    """What the owner has said reaches the review, posted or not. Returns what came of posting."""
    request = review.task.request
    posted_on = subject.pull_request if request.review and request.review.post else None
    if posted_on and not request.dry_run:
        return await Publisher(posted_on, review).publish()
    while review.has_news:
        await review.revise()
    return Code.DRY_RUN_NOT_POSTED.of() if posted_on else None


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))
