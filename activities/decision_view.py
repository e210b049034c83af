"""Gathering a decision from the store."""

from activities.store import Store
from domain.review.result import ReviewResult
from domain.tasks.decision_view import DecisionView, Exchange
from domain.tasks.proposal import Proposal
from domain.tasks.task import ApprovalRequest, TaskStatus


async def read_decision(store: Store, status: TaskStatus, request: ApprovalRequest) -> DecisionView:
    """A task that format v1 began has no proposal, and shows its diff alone."""
    kept = await store.text_if_kept(request.proposal)
    proposal = Proposal.model_validate_json(kept) if kept else Proposal()
    review = await store.text_if_kept(proposal.review)
    patch = status.patch if request.subject == "diff" else None
    if proposal.files:  # The task may be working on a further version.
        patch = proposal.files.checkpoint.patch if proposal.files.checkpoint else None
    diff = await store.text_if_kept(patch)
    exchanges = [
        Exchange(
            id=each.item.id,
            author=each.item.author,
            url=each.item.url,
            path=each.item.path,
            asked=await store.text_if_kept(each.item.words) or "",
            outcome=each.outcome,
            reply=each.text,
        )
        for each in proposal.spoken
    ]
    return DecisionView(
        request=request,
        repository=status.repository,
        proposal=proposal,
        exchanges=tuple(exchanges),
        findings=ReviewResult.model_validate_json(review).findings if review else (),
        diff=diff,
        cost=status.cost,
        files_deleted=bool((patch and diff is None) or (request.proposal and not kept)),
    )
