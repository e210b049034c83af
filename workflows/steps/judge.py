"""Judging risk. Rules set a floor, the model can only raise it, and high ends the task."""

from collections.abc import Iterator, Sequence

from activities.contracts.records import Records, RequestFacts
from activities.contracts.worktrees import Worktrees
from domain.agent.reports import RiskReport
from domain.agent.turns import Material
from domain.risk.level import Assessment, Risk, highest, needs_a_person
from domain.risk.trust import as_suggestion
from domain.stored import Stored
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason, verbatim
from domain.tasks.task import Phase
from domain.worktree.checks import CheckOutcome, CheckRun, why_unverified
from workflows.steps.conversation import AgentFailed, Conversation
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip, Task

UNJUDGED = Assessment(risk=Risk.LOW)


async def judge_request(
    task: Task,
    request: str | Stored,
    paths: Sequence[str] = (),
    *,
    evidence: Sequence[Material] = (),
) -> Assessment:
    """Before money is spent on editing. Only the model reads the `evidence`."""
    await task.take_slot()
    task.enter(Phase.JUDGING, Code.JUDGING_REQUEST)
    judged, _ = await weigh_request(task, request, paths, evidence)
    return refuse_high(task, judged)


async def weigh_request(
    task: Task,
    request: str | Stored,
    paths: Sequence[str],
    evidence: Sequence[Material],
    *,
    by_rules_alone: bool = False,
) -> tuple[Assessment, bool]:
    """With whether the model takes it for a question."""
    facts = RequestFacts(text=request, paths=tuple(paths), repo=task.repo)
    floor = await task.call(Records.assess_request, facts, "Apply the risk rules")
    if (least := task.request.min_risk) is not Risk.LOW:
        given = Assessment(risk=least, reasons=(Code.LEVEL_ASKED_FOR.of(),), objection=True)
        floor = highest(floor, given)
    # An earlier run has paid for the model's opinion. What is new is judged in the diff.
    if (resume := task.request.resume) and resume.risk in (Risk.LOW, Risk.MEDIUM):
        return highest(
            floor, Assessment(risk=resume.risk, reasons=(Code.LEVEL_OF_EARLIER_RUN.of(),))
        ), False
    if floor.risk is Risk.HIGH or by_rules_alone:
        return floor, False
    report = await _opinion(task, Material(tag="request", content=request), *evidence)
    if report.question and report.risk is Risk.HIGH:
        return floor, True
    return highest(floor, _assessment(report)), report.question


async def judge_diff(
    worktree: TaskWorktree,
    asked: Assessment,
    checks: Sequence[CheckRun],
    *,
    by_code: bool = False,
    suggested: bool = False,
) -> Assessment:
    """A diff is never lower than its request. The model is not yet asked about what code made."""
    task = worktree.task
    task.enter(Phase.JUDGING, Code.JUDGING_DIFF)
    found = await worktree.call(
        Worktrees.inspect_change, worktree.workspace, "Apply the risk rules, scan for secrets"
    )
    if found.secrets:
        raise Skip(Code.SECRET_ADDED, detail="; ".join(found.secrets))
    judged = highest(as_suggestion(found.floor) if suggested else found.floor, asked)
    if reasons := tuple(_needs_a_person(task, checks)):
        judged = highest(judged, needs_a_person(*reasons))
    # Only checks that passed stand behind trust, whatever else may be left to CI.
    if why_unverified(checks) or any(each.outcome is not CheckOutcome.PASSED for each in checks):
        judged = judged.model_copy(update={"objection": True})
    return refuse_high(task, judged) if by_code else await with_models_opinion(worktree, judged)


async def with_models_opinion(worktree: TaskWorktree, judged: Assessment) -> Assessment:
    if (change := worktree.workspace.checkpoint) and judged.risk is not Risk.HIGH:
        report = await _opinion(worktree.task, Material(tag="diff", content=change.patch))
        judged = highest(judged, _assessment(report))
    return refuse_high(worktree.task, judged)


def refuse_high(task: Task, judged: Assessment) -> Assessment:
    task.update(risk=judged.risk)
    if judged.risk is Risk.HIGH and not task.request.allow_high_risk:
        raise Skip(Code.HIGH_RISK.of(cause=judged.reasons))
    return judged


async def ask_for_risk(task: Task, *subject: Material) -> Assessment:
    return _assessment(await _ask(task, subject))


def _needs_a_person(task: Task, checks: Sequence[CheckRun]) -> Iterator[Reason]:
    if (unverified := why_unverified(checks)) and not task.repo.leave_checks_to_ci:
        yield unverified
    # The model's opinion can differ from one asking to the next, so it must not undo these.
    if task.approvals.ever_rejected:
        yield Code.EARLIER_DIFF_REJECTED.of()
    if task.request.allow_high_risk:
        yield Code.HIGH_RISK_ALLOWED.of()
    if task.read_outsiders:
        yield Code.READ_OUTSIDERS.of()


async def _opinion(task: Task, *subject: Material) -> RiskReport:
    try:
        return await _ask(task, subject)
    except AgentFailed as failure:
        return RiskReport(
            risk=Risk.MEDIUM,
            reason=say(Code.RISK_UNKNOWN, task.settings.language, cause=failure),
            objection=True,
        )


async def _ask(task: Task, subject: Sequence[Material]) -> RiskReport:
    judge = Conversation(task, "risk", "risk", RiskReport)
    judge.tell(*subject)
    return await judge.ask()


def _assessment(report: RiskReport) -> Assessment:
    said = Assessment(risk=report.risk, reasons=(verbatim(report.reason[:500]),))
    return highest(said, needs_a_person(*said.reasons)) if report.objection else said
