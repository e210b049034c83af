"""Waiting for a person's decision."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Literal

from temporalio import workflow

from activities.contracts.records import ProposalJob, Records
from domain.feedback.items import Outcome, Reply, digest_of
from domain.risk.level import Assessment
from domain.slack.card import CardEnding, CardOutcome
from domain.stored import Stored
from domain.tasks.proposal import Proposal
from domain.tasks.reason import Code, Reason
from domain.tasks.task import ApprovalRequest, Decision, OwnersVerdict, Phase
from domain.timing.duration import format_duration
from workflows.steps.notify import settle_card, tell_owner
from workflows.task import Skip, Task


async def ask_a_person(
    task: Task,
    subject: Literal["diff", "replies", "review"],
    digest: str,
    judged: Assessment,
    proposal: Proposal,
    unless: Callable[[], bool] = lambda: False,
) -> OwnersVerdict | None:
    """None if `unless` came true first. An unanswered request ends the task."""
    limits = task.settings.approval
    await task.leases.release_slot()
    wanted = ApprovalRequest(
        digest=digest,
        number=0,
        why=judged.reasons,
        subject=subject,
        classes=judged.classes,
        replies_digest=digest_of(proposal.replies),
        proposal=await _keep(task, proposal, judged),
        asked_at=workflow.now(),
        expires_at=workflow.now() + limits.expire_after,
    )
    is_shown = bool(request := task.approvals.go_on_asking(wanted))
    if not request:
        task.update(approval=None)
        await settle_card(task, CardOutcome(ending=CardEnding.ENDED))
        request = task.approvals.ask(wanted)
    waiting = Reason(code=Code.AWAITING_APPROVAL, name=digest)
    task.update(approval=request)
    task.explain(waiting, waiting)
    # What was said in the moment before is about this diff too.
    for told in task.status.unheard[:1]:
        if task.approvals.send_back(told, workflow.now()):
            task.update(unheard=task.status.unheard[1:])

    def is_settled() -> bool:
        return task.approvals.verdict is not None or unless()

    note = Code(f"asking_about_{subject}").of(risk=judged.risk.label)
    while not is_settled() and (left := request.expires_at - workflow.now()).total_seconds() > 0:
        task.enter(Phase.AWAITING_APPROVAL, note)
        if not (is_shown and task.card):
            await tell_owner(task)
        is_shown = False
        task.stop_if_cancelled()
        with suppress(TimeoutError):
            await workflow.wait_condition(
                is_settled,
                timeout=min(left, limits.remind_every),
                timeout_summary="Waiting for approval",
            )
        note = Code.REMINDING.of()
    task.approvals.withdraw()
    task.update(approval=None)
    task.explain(None)
    if not (verdict := task.approvals.verdict):
        if not unless():
            raise Skip(Code.APPROVAL_EXPIRED, format_duration(limits.expire_after))
        await settle_card(task, CardOutcome(ending=CardEnding.WITHDRAWN))
        return None
    if by := verdict.decision.by:
        said = (Code.WAS_APPROVED_BY if verdict.approved else Code.WAS_REJECTED_BY).of(name=by)
    else:
        said = (Code.WAS_APPROVED if verdict.approved else Code.WAS_REJECTED).of()
    task.enter(Phase.PUSHING if verdict.approved else Phase.EDITING, said)
    await tell_owner(task)
    return verdict


def rejection(verdict: OwnersVerdict) -> Skip:
    return Skip(Code.REJECTED, verdict.decision.by or "a signal")


def as_approved(replies: Iterable[Reply], decision: Decision) -> tuple[Reply, ...]:
    """With the owner's own text, where they gave one."""
    own = {name: text for name, text in decision.replies.items() if text.strip()}
    return tuple(
        each.model_copy(update={"text": own.get(each.item.id, each.text), "read": True})
        for each in replies
    )


def spoken(replies: Iterable[Reply]) -> tuple[Reply, ...]:
    return tuple(each for each in replies if each.outcome is not Outcome.NOTHING_ASKED)


async def _keep(task: Task, proposal: Proposal, judged: Assessment) -> Stored:
    job = ProposalJob(
        proposal=proposal,
        repository=task.request.repository,
        repo=task.repo,
        classes=judged.classes,
        store_prefix=task.status.store_prefix,
    )
    return await task.call(Records.keep_proposal, job, "Keep what is to be decided")
