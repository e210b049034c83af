"""A change gets one review and, if asked for, the fixes."""

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.contracts.review import LoopRecord, ResultJob, Reviews, Standing, Written
from domain.review.loop import before_fix
from domain.review.options import ReviewOptions
from domain.review.reports import FixerReport
from domain.review.result import Ending
from domain.risk.level import Assessment, Risk
from domain.task import Kind, TaskRequest, TaskStatus
from domain.task_text import command_for
from domain.workspace import Workspace
from workflows.calls import cause_of
from workflows.lifecycle import TaskWorkflow
from workflows.review.fix_loop import FixLoop
from workflows.review.panel import Panel
from workflows.review.subject import Subject, open_subject
from workflows.steps.deliver import deliver, describe_work
from workflows.steps.editor import Editor
from workflows.steps.judge import judge_diff, judge_request
from workflows.steps.publish import publish_review
from workflows.task import Skip, Task


@workflow.defn(name=Kind.PR_REVIEW.value)
class PullRequestReview(TaskWorkflow):
    @workflow.run
    async def run(self, request: TaskRequest) -> TaskStatus:
        return await self.live(review_change)


async def review_change(task: Task) -> str:
    options = task.request.review or ReviewOptions()
    subject = await open_subject(task, options)
    panel = Panel(subject.desk, options, subject.intent, subject.posted)
    standing = await panel.review()
    first, loop = await _write(panel, standing), FixLoop(panel, standing)
    try:
        outcome = await _fix(subject, panel, loop) if options.fix else first.summary
        if standing.tally.failures and not options.fix:
            raise Skip(_joined(outcome, standing.tally.failures))
    except (Skip, FailureError) as error:  # What was found is worth posting all the same.
        task.stop_if_cancelled()
        skip = error if isinstance(error, Skip) else Skip(cause_of(error))
        posted = await _post(subject, panel, first, loop.standing)
        raise Skip(_joined(skip.reason, posted), skip.next_step) from None
    return _joined(outcome, await _post(subject, panel, first, loop.standing))


async def _fix(subject: Subject, panel: Panel, loop: FixLoop) -> str:
    task, standing, asked = subject.desk.task, loop.standing, Assessment(risk=Risk.LOW)
    if subject.destination and not before_fix(standing.tally, 1, (), task.repo.review):
        asked = await judge_request(task, standing.fixable, standing.tally.paths)
    record = await loop.run()
    await _write(panel, loop.standing, record)
    outcome = record.ending.label
    if loop.fixer:
        try:
            outcome = _joined(outcome, await _hand_over(subject, loop.fixer, asked))
        except (Skip, FailureError):
            await _write(panel, loop.standing, record)  # There may have been a push.
            raise
        await _write(panel, loop.standing, record)
    if not record.ending.converged:
        raise Skip(f"the loop stopped: {outcome}", "The report lists what remains.")
    if record.ending is Ending.NEEDS_DECISION:
        decide = "The report lists what is yours to decide."
        task.update(next_step=f"{decide} {task.status.next_step}".strip())
    return outcome


async def _hand_over(subject: Subject, fixer: Editor[FixerReport], asked: Assessment) -> str:
    """The fixes that counted go through the gate, whatever ended the loop."""
    desk, task = subject.desk, subject.desk.task
    if subject.destination:
        await deliver(fixer, subject.destination, asked)
        describe_work(fixer)
        return "the fixes are pushed" if task.status.commits else "nothing was pushed"
    describe_work(fixer)
    if not (change := desk.workspace.checkpoint):
        return ""
    judged = await judge_diff(desk, change, asked, fixer.checks)
    show = command_for("show", task.status, "--patch")
    task.update(next_step=f"To take the fixes, run `{show} | git apply` at the repository's root.")
    patch = f"the fixes are a patch of {judged.risk} risk ({'; '.join(judged.reasons[:3])})"
    return _joined(subject.why_a_patch, patch)


async def _write(panel: Panel, standing: Standing, loop: LoopRecord | None = None) -> Written:
    """After each stage, so that a task that ends early still has its review."""
    task = panel.desk.task
    written = await _result_in(panel.desk.workspace, panel, standing, loop)
    task.update(result=written.result)
    task.report[:1] = [written.markdown]
    return written


async def _result_in(
    files: Workspace, panel: Panel, standing: Standing, loop: LoopRecord | None = None
) -> Written:
    desk, task = panel.desk, panel.desk.task
    job = ResultJob(
        workspace=files,
        ledger=standing.ledger,
        loop=loop,
        cost=task.used.dollars,
        validator_cost=panel.validator_cost,
    )
    return await desk.call(Reviews.write_review, job, "Write the review")


async def _post(subject: Subject, panel: Panel, first: Written, latest: Standing) -> str:
    """A posted review is about the pull request's own lines, which only a push changes."""
    task, written = subject.desk.task, first
    if not (subject.pull_request and task.request.review and task.request.review.post):
        return ""
    if task.status.commits:
        pushed = subject.desk.workspace.model_copy(update={"checkpoint": None})
        written = await _result_in(pushed, panel, latest)
    return await publish_review(task, subject.pull_request, written.result)


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))
