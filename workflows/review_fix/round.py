"""One round of feedback is one piece of work: code applies the suggestions, and one agent does the rest."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence

from activities.contracts.worktrees import SuggestionJob, Worktrees
from domain.agent.reports import Answer, FixReport
from domain.agent.turns import Material, Part, Prompt
from domain.feedback.items import FeedbackItem, OpenFeedback, Outcome, Reply
from domain.github.pull_request import PullRequest
from domain.risk.level import Assessment, Risk, highest
from domain.tasks.catalogue import say
from domain.tasks.facts import Facts, Pending, Present, Remark
from domain.tasks.proposal import LeftOut, Proposal
from domain.tasks.reason import Code, Reason
from domain.tasks.task import OwnersVerdict, Phase
from workflows.review_fix.sorting import materials_for, read_feedback, sort_requests
from workflows.steps.carry_out import post_replies
from workflows.steps.destination import check_before_replies
from workflows.steps.editor import Editor
from workflows.steps.pull_request import describe, instruction_of
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip, Task

_SETTLED = (Outcome.FIXED, Outcome.ANSWERED, Outcome.DECLINED)
_READINGS = 10


def leave_out_high(
    task: Task, items: Sequence[FeedbackItem], judged: dict[str, Assessment]
) -> list[FeedbackItem]:
    """Returns those that Toban may work on."""
    high = [item for item in items if judged[item.id].risk is Risk.HIGH]
    if task.request.allow_high_risk:
        return list(items)
    task.left_out += [LeftOut(item=item, why=judged[item.id].reasons) for item in high]
    return [item for item in items if item not in high]


def _remarks_of(items: Iterable[FeedbackItem]) -> dict[str, Remark]:
    return {item.place: Remark(url=item.url, keys=item.peoples_keys) for item in items}


class Round(Editor[FixReport]):
    """An editor that knows the requests, and so has replies to propose."""

    def __init__(
        self,
        worktree: TaskWorktree,
        pr: PullRequest,
        feedback: OpenFeedback,
        items: Sequence[FeedbackItem],
        around: Sequence[Material],
    ) -> None:
        task = worktree.task
        brief = (*around, *materials_for(feedback, items), *instruction_of(task))
        super().__init__(
            worktree,
            FixReport,
            *describe(pr, worktree),
            *brief,
            Prompt(name="review_fix"),
            find_flaw=self._flaw_in,
        )
        self._task, self._pr, self._reviewers = task, pr, feedback.reviewers
        self._items = list(items)
        """Those that wait for their reply."""
        self._known = {item.place: item for item in feedback.items}
        self._answers: dict[str, Answer] = {}
        """By the request's key."""
        self._approved = {each.item.key: each for each in task.earlier.replies}
        self._why_ask: tuple[Reason, ...] = ()
        self._proposed: set[str] = set()
        """The keys of requests whose reply is in a proposal, and so goes out only with one."""
        self._readings = 0
        self._answering: asyncio.Task[None] | None = None
        """Posts the early answers while the checks run and the diff is judged."""
        task.tidy_ups.append(self._stop_answering)

    # Working.

    async def apply_suggestions(self) -> None:
        worktree, task = self.worktree, self._task
        if not (items := [item for item in self._items if item.suggestion]):
            return
        task.enter(Phase.EDITING, Code.APPLYING_SUGGESTIONS)
        job = SuggestionJob(workspace=worktree.workspace, items=tuple(items))
        applied = await worktree.call(Worktrees.apply_suggestions, job, "Apply the suggestions")
        files = applied.to(worktree.files, items)
        if not (applied.checkpoint and (suggested := files.suggested)):
            return
        worktree.restore(files)
        items = [item for item in items if item.id in applied.ids]
        listed = Material(tag="applied", content=", ".join(item.id for item in items))
        diff = Material(tag="applied_diff", content=applied.checkpoint.patch)
        self.tell(listed, diff, Prompt(name="suggestions_applied"))
        if items == self._items and not (task.request.instruction or self._answers):
            message = suggested.message
            self.adopt(FixReport(summary=f"{message}.", commit_message=message, answers=()))

    async def work(self, *, judge_early: bool = False) -> None:
        await super().work(judge_early=judge_early)
        # An early answer that was posted since the judge read it is no reason to ask again.
        waiting = tuple(each for each in self.worktree.replies if each not in self._task.replies)
        if waiting != self.replies:
            self.worktree.replies = self.replies

    async def start_over(self, tip: str) -> None:
        await super().start_over(tip)
        self._approved = {}
        await self.apply_suggestions()

    async def catch_up(self) -> None:
        task, self._readings = self._task, self._readings + 1
        if self._readings > _READINGS:
            raise Skip(Code.FEEDBACK_EDITED, self._pr.ref)
        feedback = await read_feedback(task, self._pr.ref, self._known.values())
        now, before = {i.place: i for i in feedback.items}, {i.keys for i in self._items}
        news = [item for item in feedback.items if item.keys not in before]
        self._known |= now
        judged = await sort_requests(task, feedback, news, first=False) if news else {}
        news = leave_out_high(task, news, judged)
        self.asked = highest(self.asked, *(judged[item.id] for item in news))
        kept = [i for i in self._items if i.place in now and now[i.place].keys == i.keys]
        renewed = {item.place for item in news}
        gone = [i.id for i in self._items if i not in kept and i.place not in renewed]
        self._items = kept + news
        self._reviewers = tuple(dict.fromkeys((*self._reviewers, *feedback.reviewers)))
        told: list[Part] = [*materials_for(feedback, news)] if news else []
        told += [Material(tag="withdrawn", content=", ".join(gone))] if gone else []
        if told:
            self.tell(*told, Prompt(name="feedback_changed"))

    def has_not_read(self, now: Present) -> bool:
        read = {item.place for item in (*self._items, *self._task.dealt_with)}
        return bool(now.remarks.keys() - read)

    def _flaw_in(self, report: FixReport) -> str | None:
        task, files, applied = self._task, self.worktree.workspace, self._applied
        owner_asked = task.request.instruction or task.told or task.approvals.ever_rejected
        return report.flaw(
            [item for item in self._items if item not in applied],
            may_answer=[item.id for item in self._known.values()],
            changed=bool(files.checkpoint or self.cited),
            # Red CI can show that a request was wrong, and the pushed fix is then taken back.
            has_other_cause=bool(owner_asked or self.cited or applied),
        )

    def report_to_keep(self) -> FixReport:
        """With keys for ids, since another run may number the requests differently."""
        waiting = [item.key for item in self._items if item.key in self._answers]
        return self.report.but(answers=tuple(self._answers[key].but(id=key) for key in waiting))

    def kept_report(self, report: FixReport) -> FixReport | None:
        ids = {item.key: item.id for item in self._items}
        # An answer may have been posted since.
        answers = [a for a in report.answers if a.id in ids or a.outcome is not Outcome.ANSWERED]
        if any(each.id not in ids for each in answers):
            return None
        return report.but(answers=tuple(each.but(id=ids[each.id]) for each in answers))

    async def on_report(self) -> bool:
        ids = {item.id: item for item in self._items}
        self._answers |= {ids[a.id].key: a for a in self.report.answers if a.id in ids}
        if not await self._suggestions_stand():
            return False
        self._answering = asyncio.create_task(self._answer_questions())
        return True

    async def finish_answering(self) -> None:
        answering, self._answering = self._answering, None
        if answering:
            await answering

    async def _stop_answering(self) -> None:
        if self._answering:
            self._answering.cancel()
            await asyncio.gather(self._answering, return_exceptions=True)

    async def _suggestions_stand(self) -> bool:
        """If the agent has undone one, code can no longer answer for it, nor commit it apart."""
        worktree, suggested = self.worktree, self.worktree.workspace.suggested
        if not suggested or suggested.checkpoint == worktree.workspace.checkpoint:
            return True
        items = [item for item in self._known.values() if item.key in suggested.keys]
        job = SuggestionJob(workspace=worktree.workspace, items=tuple(items))
        if not await worktree.call(Worktrees.find_undone_suggestions, job, "Check the suggestions"):
            return True
        unanswered = [item.id for item in self._applied if item.key not in self._answers]
        worktree.restore(worktree.files.but(suggested=None))
        if unanswered:
            ids = Material(tag="applied", content=", ".join(unanswered))
            self.tell(ids, Prompt(name="suggestions_undone"))
        return not unanswered

    async def _answer_questions(self) -> None:
        """An answer that rests on no edit waits for no check, no approval and no CI."""
        task = self._task
        due = tuple(
            each
            for each in self.replies
            if each.outcome is Outcome.ANSWERED
            and not self._answers[each.item.key].rests_on_edit
            and each.item.place not in task.own_replies
            and each.item.key not in self._proposed
        )
        others_wait = self.worktree.workspace.checkpoint or any(self.reasons_to_ask())
        if (
            due
            and others_wait
            and not (task.read_outsiders or task.request.dry_run or self._why_ask)
        ):
            remarks = _remarks_of(each.item for each in due)
            head = self.worktree.files.branch_tip
            facts = Facts(head=head, base=self._pr.base.name, remarks=remarks)
            _, stale = await check_before_replies(task, self._pr.ref, facts, Pending.ANSWERS)
            due = tuple(each for each in due if each.item.place not in stale)
            posted = await post_replies(task, self._pr.ref, Proposal(replies=due))
            self._items = [i for i in self._items if i not in [each.item for each in posted]]

    # Proposing.

    @property
    def _applied(self) -> list[FeedbackItem]:
        suggested = self.worktree.workspace.suggested
        keys = suggested.keys if suggested else ()
        return [item for item in self._items if item.key in keys]

    @property
    def replies(self) -> tuple[Reply, ...]:
        return tuple(map(self._reply_to, self._items))

    @property
    def feedback_read(self) -> list[FeedbackItem]:
        left_out = {each.item.key for each in self._task.left_out}
        return [item for item in self._known.values() if item.key not in left_out]

    def _reply_to(self, item: FeedbackItem) -> Reply:
        """As the owner approved it or wrote it, where they did."""
        said = say(Code.APPLIED_AS_SUGGESTED, self._task.settings.language)
        answer = self._answers.get(item.key) or Answer(
            id=item.id, outcome=Outcome.FIXED, reply=said
        )
        if (approved := self._approved.get(item.key)) and approved.outcome is answer.outcome:
            return approved
        own = self._task.own_replies.get(item.place)
        return Reply(item=item, outcome=answer.outcome, text=own or answer.reply, own=bool(own))

    def propose(self) -> Proposal:
        proposal, task, replies = super().propose(), self._task, self.replies
        self._proposed.update(item.key for item in self._items)
        return proposal.but(
            replies=replies,
            resolves_threads=task.repo.resolve_threads,
            reviewers=self._to_ask_again((*task.replies, *replies)),
            left_out=tuple(task.left_out),
            posted=tuple(r for r in task.replies if r.outcome is not Outcome.NOTHING_ASKED),
            facts=proposal.facts.but(remarks=_remarks_of(self._items)),
        )

    def _to_ask_again(self, replies: Sequence[Reply]) -> tuple[str, ...]:
        """Not those who have a point that is still open."""
        served = {each.item.author for each in replies if each.outcome in _SETTLED}
        waiting = {each.item.author for each in replies} - served
        waiting |= {each.item.author for each in self._task.left_out}
        waiting |= {each.item.author for each in replies if each.outcome is Outcome.FOR_OWNER}
        due = (login for login in self._reviewers if login not in (*waiting, self._pr.author))
        return tuple(due) if served else ()

    def reasons_to_ask(self) -> Iterator[Reason]:
        unread = [r for r in self.replies if not r.read and r.outcome is not Outcome.NOTHING_ASKED]
        for each in unread:
            if each.outcome is Outcome.DECLINED:
                yield Code.REPLY_DECLINES.of(url=each.item.url)
            elif each.item.place in self._task.own_replies:
                yield Code.REPLY_WAS_DECIDED.of(url=each.item.url)
        if unread:
            yield from self._why_ask
            yield from [Code.READ_OUTSIDERS.of()] if self._task.read_outsiders else []

    # The owner's decision.

    def note_decision(self, verdict: OwnersVerdict, decided: Proposal) -> None:
        task, edits = self._task, verdict.decision.replies
        self._approved = {}
        for reply in decided.spoken:
            place = reply.item.place
            if (own := edits.get(reply.item.id, "").strip()) and own != reply.text:
                task.own_replies[place] = own
                task.enter(task.status.phase, Code.REPLY_WAS_EDITED.of(name=reply.item.id))
        if verdict.approved:
            shown = {each.item.key for each in decided.spoken}
            self._approved = {
                r.item.key: r.but(read=True) for r in self.replies if r.item.key in shown
            }
            # If one of these has to be written anew, that is the owner's to see too.
            task.own_replies = (
                dict.fromkeys((r.item.place for r in decided.spoken), "") | task.own_replies
            )

    def go_back_to(self, proposal: Proposal) -> None:
        """The feedback that came since is left for the next round."""
        super().go_back_to(proposal)
        posted = {item.key for item in self._task.dealt_with}
        replies = [each for each in proposal.replies if each.item.key not in posted]
        later = {key for item in self._items for key in item.keys}
        self._items = [each.item for each in replies]
        self._answers = {
            r.item.key: Answer(id=r.item.id, outcome=r.outcome, reply=r.text) for r in replies
        }
        later -= {key for item in self._items for key in item.keys}
        self._task.update(worked_on=tuple(k for k in self._task.status.worked_on if k not in later))
        self.has_more = True

    async def follow_takeover(self, commit: str) -> None:
        """The replies were written for another diff, so the owner decides on them."""
        await self.worktree.open(commit, self.worktree.workspace.rules_commit)
        self.cited, self._approved = (commit,), {}
        self._why_ask = (Code.REPLIES_FOR_OTHER_DIFF.of(commit=commit),)
        self.tell_later(Prompt(name="taken_over"))
