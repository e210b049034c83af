"""Waiting for a person's decision."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from temporalio import workflow

from activities.contracts.records import KeptProposal, ProposalJob, Records
from domain.risk.level import Assessment
from domain.slack.card import CardEnding, CardOutcome
from domain.tasks.attention import PASSED_OVER
from domain.tasks.proposal import Proposal
from domain.tasks.reason import Code, Reason
from domain.tasks.task import ApprovalRequest, OwnersVerdict, Phase
from domain.timing.duration import format_duration
from workflows.steps.notify import remind_owner, renew_card, settle_cards, show_request, tell_owner
from workflows.task import Skip, Task

Subject = Literal["diff", "replies", "review"]

VERDICT_STEPS = {
    "approved": (Code.WAS_APPROVED, Code.WAS_APPROVED_BY),
    "sent_back": (Code.WAS_SENT_BACK, Code.WAS_SENT_BACK_BY),
    "rejected": (Code.WAS_REJECTED, Code.WAS_REJECTED_BY),
}


async def ask_a_person(
    task: Task, subject: Subject, digest: str, judged: Assessment, proposal: Proposal
) -> OwnersVerdict | None:
    await open_request(task, subject, digest, judged, proposal)
    return await wait_for_verdict(task)


async def open_request(
    task: Task, subject: Subject, digest: str, judged: Assessment, proposal: Proposal
) -> ApprovalRequest:
    """If one is open already, this is a further version of it, and both can be approved."""
    was_open = task.approvals.is_open and not task.approvals.carried
    # The extra run loads the machine, so the task keeps its slot for that.
    if not (awaits_run := bool(proposal.evidence and proposal.evidence.running)):
        await task.leases.release_slot()
    wanted = ApprovalRequest(
        digest=digest,
        number=0,
        why=judged.reasons,
        subject=subject,
        risk=judged.risk,
        classes=judged.classes,
        replies_digest=proposal.words_digest,
        asked_at=workflow.now(),
        awaits_run=awaits_run,
        expires_at=workflow.now() + task.settings.approval.expire_after,
    )
    kept = await _keep(task, proposal, wanted)
    wanted = wanted.but(proposal=kept.stored)
    if was_open and task.approvals.verdict:  # An earlier version was decided a moment ago.
        return wanted.but(number=task.approvals.asked + 1)
    was_carried = bool(task.approvals.carried)
    request = task.approvals.go_on_asking(wanted)
    if was_carried and not request:
        await withdraw_request(task, CardEnding.OUTDATED)
    is_new = not request
    request = request or task.approvals.ask(wanted)
    waiting = Reason(code=Code.AWAITING_APPROVAL, name=request.digest)
    task.update(approval=request)
    task.excerpt = kept.excerpt
    task.explain(waiting, waiting, *(each for each in task.todo if each.code in PASSED_OVER))
    # What was said in the moment before is about this diff too.
    for told in task.status.unheard[:1]:
        if task.approvals.send_back(told, workflow.now()):
            task.update(unheard=task.status.unheard[1:])
    if not task.approvals.verdict:
        task.enter(Phase.AWAITING_APPROVAL, _waiting_for(request))
        if is_new or not task.cards:
            await show_request(task, request)
    return request


async def renew_request(task: Task, proposal: Proposal) -> None:
    """Show the evidence of the extra run. The request keeps its number and its digests."""
    if not (request := task.status.approval):
        return
    await task.leases.release_slot()
    kept = await _keep(task, proposal, request := request.but(awaits_run=False))
    if not task.approvals.verdict:
        request, task.excerpt = request.but(proposal=kept.stored), kept.excerpt
        task.enter(
            Phase.AWAITING_APPROVAL, Code.CHECKS_RAN_AGAIN, approval=task.approvals.open(request)
        )
        await renew_card(task, request)


async def wait_while_open(task: Task, unless: Callable[[], bool]) -> None:
    """Until the request is decided or has expired, or `unless` is true."""
    limits, request = task.settings.approval, task.status.approval

    def is_settled() -> bool:
        return task.approvals.verdict is not None or unless()

    if request and not is_settled() and task.status.phase is not Phase.AWAITING_APPROVAL:
        await task.leases.release_slot()
        task.enter(Phase.AWAITING_APPROVAL, _waiting_for(request))
    while request and not is_settled() and workflow.now() < request.expires_at:
        task.stop_if_cancelled()
        with suppress(TimeoutError):
            await workflow.wait_condition(
                is_settled,
                timeout=min(request.expires_at - workflow.now(), limits.remind_every),
                timeout_summary="Waiting for approval",
            )
        if not is_settled() and workflow.now() < request.expires_at:
            task.enter(Phase.AWAITING_APPROVAL, Code.REMINDING)
            await remind_owner(task)


async def wait_for_verdict(
    task: Task, unless: Callable[[], bool] = lambda: False
) -> OwnersVerdict | None:
    """None if `unless` came true first; the request stays open then. Its expiry ends the task."""
    await wait_while_open(task, unless)
    if not (verdict := task.approvals.verdict) and unless():
        return None
    _close(task)
    if not verdict:
        raise Skip(Code.APPROVAL_EXPIRED, format_duration(task.settings.approval.expire_after))
    unsigned, signed = VERDICT_STEPS[verdict.outcome]
    said = signed.of(name=verdict.decision.by) if verdict.decision.by else unsigned.of()
    if task.approvals.decided < task.approvals.asked:
        said = said.but(then=Code.EARLIER_VERSION_GOES.of())
    task.enter(Phase.PUSHING if verdict.approved else Phase.EDITING, said)
    await tell_owner(task)
    return verdict


async def withdraw_request(task: Task, ending: CardEnding) -> None:
    _close(task)
    await settle_cards(task, CardOutcome(ending=ending))


def _close(task: Task) -> None:
    task.approvals.withdraw()
    task.update(approval=None)
    task.explain(None)


def _waiting_for(request: ApprovalRequest) -> Reason:
    return Code(f"asking_about_{request.subject}").of(risk=request.risk.label)


async def _keep(task: Task, proposal: Proposal, request: ApprovalRequest) -> KeptProposal:
    job = ProposalJob(
        proposal=proposal,
        repository=task.request.repository,
        repo=task.repo,
        request=request,
        task_id=task.status.id,
        language=task.settings.language,
        store_prefix=task.status.store_prefix,
    )
    return await task.call(Records.keep_proposal, job, "Keep what is to be decided")
