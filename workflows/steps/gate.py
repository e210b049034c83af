"""The gate before every push and every reply: it makes the proposal, and has it cleared."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.contracts.github import GitHub, PushQuery
from domain.agent.turns import Material, Prompt
from domain.feedback.items import digest_of
from domain.risk.level import Assessment, ChangeClass, Risk, highest, needs_a_person
from domain.risk.trust import TrustEvent, to_be_trusted
from domain.tasks.facts import Comparison, Facts, NextStep, Pending, Present, compare
from domain.tasks.proposal import Proposal
from domain.tasks.reason import Code, Reason
from domain.tasks.task import OwnersVerdict, Phase
from workflows.calls import BRIEF
from workflows.steps.asking import open_request, rejection, wait_for_verdict, withdraw_request
from workflows.steps.destination import Destination, check_before_replies, read_present
from workflows.steps.editor import Editor
from workflows.steps.judge import UNJUDGED, judge_diff, with_models_opinion
from workflows.steps.own_review import review_own_change
from workflows.steps.trust import record, trusted_classes
from workflows.task import Skip

_LONGEST_PAUSE = timedelta(hours=2)
_POLLS_BEFORE_A_FIRST_LOOK = 60
_REDOS = 3
"""In a row, with no word from the owner in between."""
_JOINS = 5


class TakenOver(Exception):
    """The owner has pushed their own version while the diff waited."""

    def __init__(self, commit: str) -> None:
        self.commit = commit


class MergeIsStale(Exception):
    """One of its sides has changed, so the merge has to be made again."""

    def __init__(self, changes: tuple[Reason, ...]) -> None:
        self.changes = changes


@dataclass(frozen=True)
class Clearance:
    proposal: Proposal
    classes: tuple[ChangeClass, ...] = ()
    by: Literal["low", "trust", "person", "earlier_run"] = "low"


class Gate:
    def __init__(self, editor: Editor[Any], to: Destination, asked: Assessment) -> None:
        self._editor, self._to, self._asked = editor, to, asked
        self._worktree, self._task = editor.worktree, editor.worktree.task
        self._shown: dict[int, Clearance] = {}
        """The versions that an approval holds for, by the number of their request."""
        self._must_ask = False
        self._redos, self._joins = 0, 0

    async def clear(self) -> Clearance | None:
        """Its facts held a moment ago. None in a dry run."""
        task, editor = self._task, self._editor
        while True:
            await editor.work()
            if task.earlier.cleared == self._worktree.workspace.digest:
                await editor.finish_answering()
                return Clearance(self._proposal(), by="earlier_run")
            if not (judged := await self._judge()):
                continue
            if task.request.dry_run:
                return None
            cleared, assessment = judged
            if cleared.by != "person" or (approved := await self._ask(cleared, assessment)):
                editor.changes = ()
                return cleared if cleared.by != "person" else approved

    def judge_what_follows_by_itself(self) -> None:
        self._asked = self._editor.asked = UNJUDGED
        self._task.approvals.ever_rejected = False

    async def start_over(self, tip: str, changes: tuple[Reason, ...] = ()) -> None:
        """Somebody has pushed, so the change is made again on top of that."""
        changes = changes or (Code.BRANCH_MOVED.of(commit=tip),)
        self._task.earlier = self._task.earlier.without_its_files()
        if self._worktree.workspace.merge:
            raise MergeIsStale(changes)
        await self._end_if_a_fix_was_dropped()
        self._redos += 1
        if self._redos >= _REDOS:
            raise Skip(Code.BRANCH_KEPT_MOVING, self._to.branch.name)
        self._task.enter(Phase.PUSHING, Code.REDOING_ON_TOP)
        branch = self._to.branch
        await self._editor.start_over(await self._worktree.tip(branch.url, branch.name))

    async def _end_if_a_fix_was_dropped(self) -> None:
        """The replies cite the earlier pushes too, and a redo makes only the unpushed work again."""
        editor, ref = self._editor, self._to.pull_request
        if ref and editor.cited and editor.replies:
            facts = Facts(head=editor.cited[-1], base="", base_tip="")
            await check_before_replies(self._task, ref, facts, Pending.CLAIMS)

    # Judging.

    def _proposal(self) -> Proposal:
        proposal, to = self._editor.propose(), self._to
        proposal = proposal.but(branch=to.branch.name)
        if to.new_pull_request and proposal.commits and not to.pull_request:
            new = to.new_pull_request()
            return proposal.but(new_pull_request=new, description=f"{new.title}\n\n{new.body}")
        return proposal

    async def _judge(self, *, joining: bool = False) -> tuple[Clearance, Assessment] | None:
        """None if the editor has more to do first."""
        editor, worktree = self._editor, self._worktree
        await review_own_change(editor)
        judged = UNJUDGED
        if worktree.workspace.has_change:
            asked = highest(self._asked, editor.asked)
            judged = await judge_diff(worktree, asked, editor.checks, by_code=editor.by_code)
        await editor.finish_answering()
        if editor.has_news:
            return None
        proposal = self._proposal()
        if now := await self._present(proposal):
            if not joining and not await self._holds(proposal, now, is_shown=False):
                return None
            proposal = self._with_costs(proposal, now)
        judged = self._with_reasons_to_ask(judged, proposal, joining=joining)
        if self._task.request.dry_run:
            return Clearance(proposal), judged
        trusted = await trusted_classes(self._task, judged)
        if (judged.risk is Risk.LOW or trusted) and await self._needs_the_model():
            judged = await with_models_opinion(worktree, judged)
            trusted = trusted if to_be_trusted(judged) else ()
        if editor.has_news:
            return None
        if judged.risk is Risk.LOW or trusted:
            return Clearance(proposal, trusted, "trust" if trusted else "low"), judged
        # What has arrived meanwhile costs the owner no second decision.
        if now and not joining and self._may_join(now):
            self._joins += 1
            await editor.catch_up()
            if editor.has_news or editor.propose().left_out != proposal.left_out:
                return None
        return Clearance(proposal, judged.classes, "person"), judged

    @staticmethod
    def _with_costs(proposal: Proposal, now: Present) -> Proposal:
        costs = now.model_dump(include={"base", "shortcuts", "approvers", "push_dismisses"})
        return proposal.but(facts=proposal.facts and proposal.facts.but(**costs))

    def _with_reasons_to_ask(
        self, judged: Assessment, proposal: Proposal, *, joining: bool
    ) -> Assessment:
        """Facts about the merge come first, and are named at any level of risk."""
        carried, facts = self._task.approvals.carried, proposal.facts
        if not (proposal.commits or proposal.spoken):
            return UNJUDGED
        reasons = [*self._editor.reasons_to_ask(), *(carried.why if carried else ())]
        if reasons or carried or joining or self._must_ask:
            judged = highest(judged, needs_a_person(*reasons))
        shortcuts = [each.of() for each in facts.shortcuts] if facts else []
        if shortcuts and proposal.commits:
            judged = highest(judged, needs_a_person())
        if judged.risk is Risk.LOW:
            return judged
        costs = []
        if facts and facts.push_dismisses and proposal.commits:
            costs = [Code.PUSH_COSTS_APPROVAL.of(name=", ".join(facts.approvers))]
        named = (*proposal.changes, *shortcuts, *judged.reasons, *costs)
        return judged.but(reasons=tuple(dict.fromkeys(named)))

    async def _needs_the_model(self) -> bool:
        """Of the edits that code made, only a trusted suggestion goes out with no model's look."""
        files = self._worktree.workspace
        if not (self._editor.by_code and files.checkpoint):
            return False
        only_suggested = files.suggested and files.suggested.checkpoint == files.checkpoint
        suggestion = Assessment(risk=Risk.MEDIUM, classes=(ChangeClass.SUGGESTION,))
        return not (
            only_suggested
            and files.suggested
            and files.suggested.verified
            and await trusted_classes(self._task, suggestion)
        )

    # Checking the facts.

    @staticmethod
    def _pending(proposal: Proposal) -> Pending:
        if not proposal.commits:
            return Pending.ANSWERS
        return Pending.MERGE if proposal.files and proposal.files.merge else Pending.PUSH

    async def _present(self, proposal: Proposal, *, briefly: bool = False) -> Present | None:
        """None where there is no pull request, or nothing to write to it."""
        ref, facts, task = self._to.pull_request, proposal.facts, self._task
        if not (ref and facts and (proposal.commits or proposal.spoken)) or task.request.dry_run:
            return None
        retries = (BRIEF,) if briefly else ()
        return await read_present(task, ref, facts, self._pending(proposal), *retries)

    def _compare(self, proposal: Proposal, now: Present) -> Comparison:
        if not proposal.facts:
            return Comparison(NextStep.GO_ON)
        return compare(proposal.facts, now, self._pending(proposal))

    async def _holds(self, proposal: Proposal, now: Present, *, is_shown: bool) -> bool:
        """If it does not, the editor is given what has changed."""
        found, editor = self._compare(proposal, now), self._editor
        if found.next_step is NextStep.END:
            raise Skip(found.changes[0])
        if found.next_step is NextStep.GO_ON or (
            found.next_step is NextStep.ASK_AGAIN and not is_shown
        ):
            return True
        for change in found.changes:
            self._task.enter(Phase.READING, Code.FACTS_CHANGED.of(cause=change))
        if is_shown:
            editor.changes += found.changes
        self._must_ask |= found.next_step is NextStep.ASK_AGAIN
        if found.moved:
            await self.start_over(now.head, found.changes)
        if found.stale:
            await editor.catch_up()
        return False

    def _may_join(self, now: Present) -> bool:
        return self._joins < _JOINS and self._editor.has_not_read(now)

    # Asking.

    async def _ask(self, cleared: Clearance, judged: Assessment) -> Clearance | None:
        """None if the editor has more to do."""
        task, self._shown, self._must_ask = self._task, {}, False
        await self._show(cleared, judged)
        while not (verdict := await self._wait()):
            if not self._shown:
                return None
        decided = self._shown[task.approvals.decided]
        if decided is not self._latest:
            self._editor.go_back_to(decided.proposal)
        self._redos, self._editor.changes = 0, ()
        if decided.proposal.commits:
            refusal = (
                TrustEvent.SENT_BACK if verdict.decision.comment.strip() else TrustEvent.REJECTED
            )
            await record(
                task, TrustEvent.APPROVED if verdict.approved else refusal, decided.classes
            )
        self._editor.note_decision(verdict, decided.proposal)
        if not verdict.approved:
            self._send_back(verdict)
            return None
        approved = decided.proposal.but(replies=self._editor.replies)
        if now := await self._present(approved):
            self._editor.has_more |= self._editor.has_not_read(now)
            if not await self._holds(approved, now, is_shown=True):
                return None
            approved = self._with_costs(approved, now)
        return replace(decided, proposal=approved)

    @property
    def _latest(self) -> Clearance:
        return self._shown[max(self._shown)]

    async def _show(self, cleared: Clearance, judged: Assessment) -> None:
        proposal = cleared.proposal
        subject: Literal["diff", "replies"] = "diff" if proposal.commits else "replies"
        digest = self._worktree.workspace.digest if proposal.commits else digest_of(proposal.spoken)
        request = await open_request(self._task, subject, digest or "", judged, proposal)
        self._shown[request.number] = cleared

    def _send_back(self, verdict: OwnersVerdict) -> None:
        if not (comment := verdict.decision.comment).strip():
            raise rejection(verdict)
        self._must_ask = True
        self._editor.tell(Material(tag="owner_comment", content=comment), Prompt(name="rejected"))

    async def _wait(self) -> OwnersVerdict | None:
        """None if something has happened on the pull request, which has then been dealt with."""
        task, worktree, proposal = self._task, self._worktree, self._latest.proposal
        looking = asyncio.create_task(self._until_something_happens(proposal))
        worktree.left_alone = True
        try:
            verdict = await wait_for_verdict(task, unless=looking.done)
        finally:
            looking.cancel()
            task.is_resting = False
        await worktree.keep_stray_edits()
        if verdict:
            return verdict
        now, was_checked_out = looking.result()
        if self._compare(proposal, now).next_step is NextStep.GO_ON:
            await self._join()
            return None
        is_taken_over = await self._is_taken_over(proposal, now, was_checked_out)
        if task.approvals.verdict:  # It came a moment ago, and is held against the facts too.
            return None
        self._shown = {}
        await withdraw_request(task, is_taken_over=is_taken_over)
        if is_taken_over:
            raise TakenOver(now.head)
        self._redos = 0
        await self._holds(proposal, now, is_shown=True)
        return None

    async def _join(self) -> None:
        """New feedback makes a further version. The request stays open for the earlier ones."""
        editor, task, earlier = self._editor, self._task, self._latest
        self._joins += 1
        judged = None
        try:
            await editor.catch_up()
            while not judged and not task.approvals.verdict:
                await editor.work()
                await editor.finish_answering()
                judged = await self._judge(joining=True) if not task.approvals.verdict else None
        except Skip as failure:  # It must not cost the owner the version that is ready.
            task.stop_if_cancelled()
            task.enter(Phase.READING, Code.LEFT_FOR_NEXT_ROUND.of(cause=failure.why))
            judged, self._joins = None, _JOINS
        if judged and not task.approvals.verdict:
            await self._show(*judged)
        else:
            editor.go_back_to(earlier.proposal)

    async def _is_taken_over(self, proposal: Proposal, now: Present, was_checked_out: bool) -> bool:
        facts, ref, patch = proposal.facts, self._to.pull_request, self._task.status.patch
        if not (facts and ref and proposal.commits) or now.head == facts.head or now.obstacle:
            return False
        if not (was_checked_out or patch):
            return False  # A clean merge has no version of its own to be replaced.
        if was_checked_out and self._worktree.workspace.merge:
            return True
        query = PushQuery(
            pull_request=ref,
            since=facts.head,
            tip=now.head,
            patch=None if was_checked_out else patch,
        )
        return await self._task.call(GitHub.is_own_version, query, "See whose push it is")

    async def _until_something_happens(self, proposal: Proposal) -> tuple[Present, bool]:
        """With whether the work is checked out. Looks are rare unless it is, or somebody hints."""
        task = self._task
        pause = task.settings.ci.poll * (1 if task.checked_out else _POLLS_BEFORE_A_FIRST_LOOK)
        if not self._to.pull_request:
            await asyncio.Future()
        while True:
            task.is_resting = True
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: task.should_look, timeout=pause)
                pause = task.settings.ci.poll if task.checked_out else pause
            task.should_look = task.is_resting = False
            pause = min(pause * 1.2, _LONGEST_PAUSE)
            with suppress(ActivityError):
                now = await self._present(proposal, briefly=True)
                if now and (self._compare(proposal, now).changes or self._may_join(now)):
                    return now, task.checked_out
