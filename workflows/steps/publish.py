"""Posting a review, and approving where the settings allow it."""

import hashlib

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.contracts.publish import Approvable, DiffQuery, Posting, Publishing
from activities.contracts.queue import TICKET_MEMO
from activities.contracts.worktrees import Worktrees
from domain.agent.turns import Material
from domain.github.pull_request import PullRequest
from domain.publish.approval import Clearances, risk_objections
from domain.review.options import Profile, ReviewOptions
from domain.review.panel import profile_of
from domain.risk.level import Assessment, highest, needs_a_person
from domain.stored import Stored
from domain.tasks.catalogue import say
from domain.tasks.proposal import Proposal
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Phase
from domain.text.markdown import inert
from workflows.calls import reason_of
from workflows.steps.asking import ask_a_person
from workflows.steps.budget import CapReached as CapReached
from workflows.steps.ci import wait_for_ci
from workflows.steps.conversation import AgentFailed
from workflows.steps.judge import ask_for_risk
from workflows.steps.pull_request import with_shortcuts
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip, Task


async def publish_review(task: Task, pr: PullRequest, result: Stored) -> Reason:
    """Post a stored `ReviewResult` as one review, and say in a few words what came of it."""
    if task.request.dry_run:
        return Code.DRY_RUN_NOT_POSTED.of()
    if task.approvals.carried and (carried := task.request.carried):
        result = carried.status.result or result  # The very review that the owner was shown.
    cap = task.settings.budget.pr_comments
    options = task.request.review or ReviewOptions()
    posting = Posting(
        pull_request=pr,
        result=result,
        run=task.first_run_id,
        repo=task.repo,
        comment_cap=cap,
        language=task.settings.language,
        whole=profile_of(task.repo.review, options) is not Profile.CI
        and not (options.paths or options.base),
    )
    if task.settings.queue.hold_reviews and workflow.memo_value(TICKET_MEMO, None):
        held = needs_a_person(Code.ENDS_REVIEW_REQUEST.of())
        held = await with_shortcuts(task, held, pr.ref)
        digest = hashlib.sha256(result.key.encode()).hexdigest()[:16]
        verdict = await ask_a_person(task, "review", digest, held, Proposal(review=result))
        if not verdict or not verdict.approved:
            return Code.DECLINED_TO_POST.of()
        posting = posting.model_copy(update={"drop": verdict.decision.drop, "read": True})
    if task.repo.auto_approve.enabled:
        posting = posting.model_copy(update={"clearances": await _clearances(task, posting)})
    task.enter(Phase.REPLYING, Code.POSTING_REVIEW)
    published = await task.call(Publishing.ensure_review, posting, "Post the review")
    if published.url:
        task.report.append(f"Posted: {published.url}")
    if published.objections:
        task.report.append(
            inert(say(Code.NOT_APPROVED, task.settings.language, cause=published.objections), 4000)
        )
    if published.false_alarms:
        task.report.append(published.false_alarms)
        task.todo.append(Reason(code=Code.FALSE_ALARMS))
    if published.capped:
        raise Skip(
            Code.REVIEW_CAPPED.of(
                name=pr.ref, detail=say(published.outcome), cause=published.outcome, count=cap
            )
        )
    return published.outcome


async def _clearances(task: Task, posting: Posting) -> Clearances:
    """A check that fails costs the approval, and not the review."""
    try:
        return await _check_risk_and_ci(task, posting)
    except FailureError as failure:
        task.stop_if_cancelled()
        return Clearances(failure=reason_of(failure))


async def _check_risk_and_ci(task: Task, posting: Posting) -> Clearances:
    pr, settings = posting.pull_request, task.repo.auto_approve
    found = await task.call(Publishing.find_approvable, posting, "See what bars approval")
    if found is None:
        return Clearances()
    risk = found.floor if risk_objections(settings, found.floor) else await _judge(task, pr, found)
    task.update(risk=risk.risk if risk else None)
    if risk_objections(settings, risk) or not task.repo.ci:
        return Clearances(risk=risk)
    return Clearances(risk=risk, ci=await wait_for_ci(task, pr.ref, found.commit))


async def _judge(task: Task, pr: PullRequest, found: Approvable) -> Assessment | None:
    """The model can only raise the rules' floor. Without its answer the risk is unknown."""
    task.enter(Phase.JUDGING, Code.JUDGING_PULL_REQUEST)
    worktree = TaskWorktree(task, pr.base.clone_url)
    query = DiffQuery(
        source=worktree.source,
        merge_base=found.merge_base,
        commit=found.commit,
        store_prefix=task.status.store_prefix,
    )
    diff = await worktree.call(Worktrees.keep_pull_request_diff, query, "Read the diff")
    try:
        return highest(found.floor, await ask_for_risk(task, Material(tag="diff", content=diff)))
    except (AgentFailed, CapReached):
        return None
