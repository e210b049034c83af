"""Judging risk. Rules set a floor, the model can only raise it, and high ends the task."""

from collections.abc import Iterator, Sequence

from activities.contracts.records import Records, RequestFacts
from activities.contracts.worktrees import Worktrees
from domain.agent import Material
from domain.checks import CheckRun, why_unverified
from domain.reports import RiskReport
from domain.risk.level import Assessment, Risk, highest
from domain.stored import Stored
from domain.task import Phase
from domain.task_text import command_for
from domain.workspace import Checkpoint
from workflows.steps.conversation import AgentFailed, Conversation
from workflows.steps.desk import Desk
from workflows.task import Skip, Task


async def judge_request(
    task: Task,
    request: str | Stored,
    paths: Sequence[str] = (),
    *,
    evidence: Sequence[Material] = (),
) -> Assessment:
    """Before money is spent on editing. Only the model reads the `evidence`."""
    await task.take_slot()
    task.enter(Phase.JUDGING, "Judging the request")
    facts = RequestFacts(text=request, paths=tuple(paths), repo=task.repo)
    floor = await task.call(Records.assess_request, facts, "Apply the risk rules")
    given = Assessment(risk=task.request.min_risk, reasons=("it was asked for at this level",))
    floor = highest(floor, given) if given.risk is not Risk.LOW else floor
    return await _judge(task, floor, Material(tag="request", content=request), *evidence)


async def judge_diff(
    desk: Desk, change: Checkpoint, asked: Assessment, checks: Sequence[CheckRun]
) -> Assessment:
    """Before the push. A diff is never lower than its request."""
    task = desk.task
    task.enter(Phase.JUDGING, "Judging the diff")
    found = await desk.call(
        Worktrees.inspect_change, desk.workspace, "Apply the risk rules, scan for secrets"
    )
    if found.secrets:
        raise Skip(
            f"the change adds what looks like a secret: {'; '.join(found.secrets)}",
            "This diff was not pushed. If it is no secret, apply the change yourself.",
        )
    floor = highest(found.floor, asked)
    if reasons := tuple(_needs_a_person(task, checks)):
        floor = highest(floor, Assessment(risk=Risk.MEDIUM, reasons=reasons))
    return await _judge(task, floor, Material(tag="diff", content=change.patch))


def _needs_a_person(task: Task, checks: Sequence[CheckRun]) -> Iterator[str]:
    if (unverified := why_unverified(checks)) and not task.repo.leave_checks_to_ci:
        yield unverified
    # The model's opinion can differ from one asking to the next, so it must not undo these.
    if task.approvals.ever_rejected:
        yield "an earlier diff of this task was rejected"
    if task.request.allow_high_risk:
        yield "it was started with --allow-high-risk"


async def _judge(task: Task, floor: Assessment, *subject: Material) -> Assessment:
    judged = floor if floor.risk is Risk.HIGH else highest(floor, await _opinion(task, subject))
    task.update(risk=judged.risk)
    if judged.risk is Risk.HIGH and not task.request.allow_high_risk:
        rerun = command_for("retry", task.status, "--allow-high-risk")
        raise Skip(
            f"high risk: {'; '.join(judged.reasons)}",
            f"Do it yourself, or run `{rerun}` and approve the diff.",
        )
    return judged


async def _opinion(task: Task, subject: Sequence[Material]) -> Assessment:
    try:
        return await ask_for_risk(task, *subject)
    except AgentFailed as failure:
        return Assessment(risk=Risk.MEDIUM, reasons=(f"the risk is unknown: {failure.reason}",))


async def ask_for_risk(task: Task, *subject: Material) -> Assessment:
    judge = Conversation(task, "risk", "risk", RiskReport)
    judge.tell(*subject)
    report = await judge.ask()
    return Assessment(risk=report.risk, reasons=(report.reason[:500],))
