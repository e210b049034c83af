"""The gate before every push."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.contracts.github import GitHub, PushQuery
from domain.agent.reports import ChangeReport
from domain.agent.turns import Material, Prompt
from domain.feedback.items import Outcome, digest_of
from domain.github.repository import PullRequestRef
from domain.risk.level import Assessment, ChangeClass, Risk, highest, needs_a_person
from domain.risk.trust import TrustEvent, to_be_trusted
from domain.tasks.proposal import Proposal
from domain.tasks.reason import Code
from domain.tasks.task import OwnersVerdict
from workflows.calls import BRIEF
from workflows.steps.asking import as_approved, ask_a_person, rejection, spoken
from workflows.steps.editor import Editor, WorkT
from workflows.steps.judge import UNJUDGED, judge_diff, with_models_opinion
from workflows.steps.own_review import review_own_change
from workflows.steps.pull_request import with_shortcuts
from workflows.steps.trust import record, trusted_classes
from workflows.steps.worktree import TaskWorktree

_LONGEST_PAUSE = timedelta(hours=2)
_POLLS_BEFORE_A_FIRST_LOOK = 60


class TakenOver(Exception):
    """The owner has pushed their own version while the diff waited."""

    def __init__(self, commit: str) -> None:
        self.commit = commit


@dataclass(frozen=True)
class Clearance:
    classes: tuple[ChangeClass, ...] = ()
    by: Literal["low", "trust", "person", "earlier_run"] = "low"


async def work_until_cleared(
    editor: Editor[WorkT], asked: Assessment, ref: PullRequestRef | None, on: PushQuery | None
) -> Clearance | None:
    """None if there is no change to push. `on` is the pull request that could be taken over."""
    worktree, task = editor.worktree, editor.worktree.task
    while True:
        await editor.work()
        if task.earlier.cleared == worktree.workspace.digest:
            return Clearance(by="earlier_run")
        await review_own_change(editor)
        if not worktree.workspace.has_change:
            if not editor.has_news and await _replies_are_cleared(editor, ref):
                return None
            continue
        suggested = (
            editor.by_code
            and bool(editor.suggested)
            and editor.suggested == worktree.workspace.checkpoint
        )
        judged = await judge_diff(
            worktree, asked, editor.checks, by_code=editor.by_code, suggested=suggested
        )
        judged = await with_shortcuts(task, highest(judged, _reasons_to_ask(editor)), ref)
        trusted = () if task.request.dry_run else await trusted_classes(task, judged)
        goes_unasked = judged.risk is Risk.LOW or trusted
        if goes_unasked and editor.by_code and await _needs_the_model(worktree, suggested):
            judged = await with_models_opinion(worktree, judged)
            trusted = trusted if to_be_trusted(judged) else ()
        if editor.has_news:
            continue
        if task.request.dry_run:
            return None
        if judged.risk is Risk.LOW or trusted:
            return Clearance(trusted, "trust" if trusted else "low")
        if await _diff_is_approved(editor, judged, on):
            return Clearance(judged.classes, "person")


async def _needs_the_model(worktree: TaskWorktree, suggested: bool) -> bool:
    """Of the edits that code made, only a trusted suggestion goes out with no model's look."""
    if not worktree.workspace.checkpoint:
        return False
    suggestion = Assessment(risk=Risk.MEDIUM, classes=(ChangeClass.SUGGESTION,))
    return not (suggested and await trusted_classes(worktree.task, suggestion))


def _reasons_to_ask(editor: Editor[WorkT]) -> Assessment:
    """Turning a colleague down is the owner's to do. What waited before a migration still waits."""
    carried = editor.worktree.task.approvals.carried
    reasons = [
        Code.REPLY_DECLINES.of(url=each.item.url)
        for each in editor.replies
        if each.outcome is Outcome.DECLINED and not each.read
    ]
    reasons += carried.why if carried else ()
    return needs_a_person(*reasons) if reasons or carried else UNJUDGED


async def _diff_is_approved(
    editor: Editor[WorkT], judged: Assessment, on: PushQuery | None
) -> bool:
    worktree, task = editor.worktree, editor.worktree.task
    looking = asyncio.create_task(_until_taken_over(worktree, on)) if on else asyncio.Future[str]()
    worktree.left_alone = True
    try:
        verdict = await ask_a_person(
            task, "diff", worktree.workspace.digest, judged, _proposal(editor), unless=looking.done
        )
    finally:
        looking.cancel()
    await worktree.keep_stray_edits()
    if verdict is None:
        raise TakenOver(looking.result())
    refusal = TrustEvent.SENT_BACK if verdict.decision.comment.strip() else TrustEvent.REJECTED
    await record(task, TrustEvent.APPROVED if verdict.approved else refusal, judged.classes)
    return _apply_decision(editor, verdict)


async def _replies_are_cleared(editor: Editor[WorkT], ref: PullRequestRef | None) -> bool:
    task, replies, judged = editor.worktree.task, spoken(editor.replies), _reasons_to_ask(editor)
    if task.read_outsiders and not all(each.read for each in replies):
        judged = highest(judged, needs_a_person(Code.READ_OUTSIDERS.of()))
    if judged.risk is Risk.LOW or task.request.dry_run:
        return True
    digest, judged = digest_of(replies) or "", await with_shortcuts(task, judged, ref)
    verdict = await ask_a_person(task, "replies", digest, judged, _proposal(editor))
    return verdict is not None and _apply_decision(editor, verdict)


def _apply_decision(editor: Editor[WorkT], verdict: OwnersVerdict) -> bool:
    decision = verdict.decision
    if verdict.approved:
        approved = as_approved(editor.replies, decision)
        editor.approved_replies = {(each.item.id, each.outcome): each for each in approved}
    elif decision.comment.strip():
        editor.approved_replies = {}
        editor.tell(
            Material(tag="owner_comment", content=decision.comment), Prompt(name="rejected")
        )
    else:
        raise rejection(verdict)
    return verdict.approved


def _proposal(editor: Editor[WorkT]) -> Proposal:
    report = editor.report
    return Proposal(
        summary=report.summary,
        commit_message=report.commit_message if editor.worktree.workspace.has_change else "",
        description=f"{report.title}\n\n{report.description}"
        if isinstance(report, ChangeReport)
        else "",
        checks=tuple(editor.checks),
        replies=spoken(editor.replies),
    )


async def _until_taken_over(worktree: TaskWorktree, on: PushQuery) -> str:
    """Looks are rare, and ever rarer, unless the owner has checked the work out."""
    task, was_checked_out = worktree.task, False
    pause = task.settings.ci.poll * _POLLS_BEFORE_A_FIRST_LOOK
    while True:
        with suppress(TimeoutError):
            await workflow.wait_condition(lambda: task.checked_out, timeout=pause)
            task.checked_out, was_checked_out, pause = False, True, task.settings.ci.poll
        pause = min(pause * 1.2, _LONGEST_PAUSE)
        if not (was_checked_out or task.status.patch):
            continue  # A clean merge has no version of its own to be replaced.
        query = on.model_copy(update={"patch": None if was_checked_out else task.status.patch})
        with suppress(ActivityError):
            if commit := await task.call(GitHub.find_own_version, query, "Look for a push", BRIEF):
                return commit
