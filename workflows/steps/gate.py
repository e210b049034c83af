"""The gate before every push and every reply: a proposal is cleared, by its owner if need be."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from domain.agent.turns import Material, Prompt
from domain.coverage.unrun import UnrunCode
from domain.feedback.items import digest_of
from domain.risk.level import ChangeClass
from domain.risk.trust import TrustEvent
from domain.slack.card import CardEnding
from domain.tasks.facts import NextStep
from domain.tasks.reason import Code
from domain.tasks.task import OwnersVerdict, Phase
from workflows.steps.asking import (
    Subject,
    open_request,
    renew_request,
    wait_for_verdict,
    wait_while_open,
    withdraw_request,
)
from workflows.steps.clearance import Clearance, as_draft, find_clearance, propose
from workflows.steps.corrections import note_correction
from workflows.steps.extra_run import run_checks_again
from workflows.steps.missing_test import ask_for_a_test
from workflows.steps.recheck import Recheck, TakenOver
from workflows.steps.trust import record
from workflows.task import Skip


class Gate:
    def __init__(self, recheck: Recheck) -> None:
        self._recheck, self._editor = recheck, recheck.editor
        self._worktree, self._task = recheck.editor.worktree, recheck.editor.worktree.task
        self._shown: dict[int, Clearance] = {}
        """The versions that an approval holds for, by the number of their request."""

    async def clear(self) -> Clearance | None:
        """Has the editor work until a proposal may go out. None in a dry run."""
        task, editor = self._task, self._editor
        while True:
            # A review of its own change comes before the judge, and may change the diff.
            await editor.work(judge_early=not task.request.review)
            if task.earlier.cleared == self._worktree.workspace.digest:
                await editor.finish_answering()
                proposal = propose(editor, self._recheck.to)
                may_be_ordered = ChangeClass.ORDERED in task.repo.trust and not task.approvals.asked
                return Clearance(as_draft(proposal) if may_be_ordered else proposal, "earlier_run")
            cleared = await find_clearance(self._recheck)
            if cleared and cleared.lacks_only_a_test and not editor.was_asked_for_a_test:
                cleared = await ask_for_a_test(self._recheck, cleared)
            if cleared and cleared.by == "person":
                cleared = await self._ask(cleared)
            if cleared:
                editor.changes = ()
                return None if task.request.dry_run else cleared

    async def _ask(self, cleared: Clearance) -> Clearance | None:
        """The version that the owner approves, if its facts hold. None if the editor has more to do."""
        task, editor, recheck = self._task, self._editor, self._recheck
        self._shown, editor.must_ask = {}, False
        await self._show(cleared)
        while not (verdict := await self._wait()):
            if not self._shown:
                return None
        decided = self._shown[task.approvals.decided]
        if decided is not self._latest:
            editor.go_back_to(decided.proposal)
        recheck.redos, editor.changes = 0, ()
        if decided.proposal.commits:
            # Before the extra run has ended, only a setback counts for `verified`.
            in_doubt = decided.awaits_run and not verdict.approved
            counted = decided.after_run(UnrunCode()) if in_doubt else decided
            await record(task, TrustEvent(verdict.outcome), counted.classes)
        editor.note_decision(verdict, decided.proposal)
        await note_correction(task, verdict, replies=decided.proposal.spoken)
        if not verdict.approved:
            self._send_back(verdict)
            return None
        approved = decided.proposal.but(replies=editor.replies)
        if now := await recheck.read(approved):
            editor.has_more |= editor.has_not_read(now)
            if not await recheck.holds(approved, now, is_shown=True):
                return None
            approved = approved.with_costs(now)
        return replace(decided, proposal=approved)

    @property
    def _latest(self) -> Clearance:
        return self._shown[max(self._shown)]

    async def _show(self, cleared: Clearance) -> None:
        proposal = cleared.proposal
        subject: Subject = "diff" if proposal.commits else "replies"
        digest = self._worktree.workspace.digest if proposal.commits else digest_of(proposal.spoken)
        request = await open_request(self._task, subject, digest or "", cleared.judged, proposal)
        self._shown[request.number] = cleared

    def _send_back(self, verdict: OwnersVerdict) -> None:
        """A rejection without a comment ends the task."""
        by, comment = verdict.decision.by, verdict.decision.comment
        if not comment.strip():
            raise Skip(Code.REJECTED.of(name=by, cause=None if by else Code.A_SIGNAL.of()))
        self._editor.must_ask = True
        self._editor.tell(Material(tag="owner_comment", content=comment), Prompt(name="rejected"))

    async def _wait(self) -> OwnersVerdict | None:
        """None if something has happened on the pull request, which has then been dealt with."""
        task, recheck, proposal = self._task, self._recheck, self._latest.proposal
        looking = asyncio.create_task(recheck.until_something_happens(proposal))
        self._worktree.left_alone = True
        try:
            if self._latest.awaits_run:
                await self._complete_evidence(unless=looking.done)
            verdict = await wait_for_verdict(task, unless=looking.done)
        finally:
            looking.cancel()
            task.is_resting = False
        await self._worktree.keep_stray_edits()
        if verdict:
            return verdict
        now, was_checked_out = looking.result()
        if proposal.compare(now).next_step is NextStep.GO_ON:
            await self._join()
            return None
        is_taken_over = await recheck.is_taken_over(proposal, now, was_checked_out)
        if task.approvals.verdict:  # It came a moment ago, and is held against the facts too.
            return None
        self._shown = {}
        await withdraw_request(task, CardEnding.WITHDRAWN if is_taken_over else CardEnding.OUTDATED)
        if is_taken_over:
            raise TakenOver(now.head)
        recheck.redos = 0
        await recheck.holds(proposal, now, is_shown=True)
        return None

    async def _complete_evidence(self, unless: Callable[[], bool]) -> None:
        """The extra run goes on while the owner decides. Nothing waits for it, or for its end."""
        task, files = self._task, self._worktree.workspace
        if task.approvals.verdict:
            return
        running = asyncio.create_task(run_checks_again(self._worktree, files))
        try:
            await wait_while_open(task, unless=lambda: unless() or running.done())
        finally:
            is_cancelled = running.cancel()
        if not is_cancelled:
            task.unrun[files.digest] = running.result()
            self._shown[max(self._shown)] = self._latest.after_run(running.result())
            await renew_request(task, self._latest.proposal)

    async def _join(self) -> None:
        """New feedback makes a further version. The request stays open for the earlier ones."""
        editor, task, further = self._editor, self._task, None
        go_back = editor.way_back()
        try:
            await self._recheck.join_feedback()
            while not further and not task.approvals.verdict:
                await editor.work()
                await editor.finish_answering()
                if not task.approvals.verdict:
                    further = await find_clearance(self._recheck, joining=True)
        except Skip as failure:  # It must not cost the owner the version that is ready.
            task.stop_if_cancelled()
            task.enter(Phase.READING, Code.LEFT_FOR_NEXT_ROUND.of(cause=failure.why))
            self._recheck.joins_left = 0
        if further and not task.approvals.verdict:
            await self._show(further)
        else:
            go_back()
            editor.has_more = True
