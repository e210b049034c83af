"""Working through feedback group by group, and telling the reviewers how it went."""

import asyncio
from collections.abc import Sequence

from temporalio.exceptions import ActivityError

from activities.contracts.github import GitHub, Replies, ReviewRequest
from activities.contracts.worktrees import SuggestionJob, Worktrees
from domain.agent.reports import Answer, FixReport
from domain.agent.turns import Material, Prompt
from domain.ci import Verdict
from domain.feedback.items import FeedbackItem, OpenFeedback, Outcome, Reply, digest_of
from domain.github.pull_request import Branch, PullRequest
from domain.risk.level import Risk, highest, needs_a_person
from domain.tasks.catalogue import say
from domain.tasks.proposal import Proposal
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Phase
from workflows.review_fix.sorting import Judged, in_groups, judge_each, select
from workflows.steps.asking import as_approved, ask_a_person, spoken
from workflows.steps.ci import wait_for_any_ci
from workflows.steps.deliver import Destination, deliver, describe_work
from workflows.steps.editor import Editor
from workflows.steps.gate import TakenOver
from workflows.steps.pull_request import (
    describe,
    instruction_of,
    open_worktree_at_head,
    read_surroundings,
)
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip, Task

_SETTLED = (Outcome.FIXED, Outcome.ANSWERED, Outcome.DECLINED)


class Answering:
    def __init__(self, task: Task, pr: PullRequest, head: Branch) -> None:
        self.task, self.pr, self._head = task, pr, head
        self.replies: list[Reply] = []
        self.handed_back: list[Judged] = []
        self.edited: set[str] = set()
        self._worktree: TaskWorktree | None = None
        self._around: list[Material] = []
        self._earlier_commits = task.status.commits
        """Pushed before a migration, or for the text that a comment had before it was edited."""

    def take_edited(self) -> set[str]:
        edited, self.edited = self.edited, set()
        self._earlier_commits = self.task.status.commits if edited else ()
        return edited

    def refusal(self) -> Skip:
        judged = highest(*(each.asked for each in self.handed_back))
        self.task.update(risk=judged.risk)
        self.task.report.extend(f"{each.item.url} is handed back." for each in self.handed_back)
        return Skip(Code.HIGH_RISK.of(cause=judged.reasons))

    async def take(self, feedback: OpenFeedback) -> None:
        task = self.task
        if not task.request.dry_run and any(item.draft for item in feedback.items):
            await self._post_drafts(feedback.items)
            feedback = await select(task, feedback, [i for i in feedback.items if not i.draft])
        if not feedback.items:
            return
        judging = self._judge(feedback)
        if self._worktree:
            judged = await judging
        else:
            self._worktree, judged = await open_worktree_at_head(task, self.pr, self._head, judging)
        # A dry run pushes nothing, so all of it has to be one diff.
        goes_on = feedback == task.earlier.feedback and task.earlier.has_agent
        apart = not (task.request.dry_run or task.resume or goes_on)
        if apart:
            judged = await self._apply_suggestions(self._worktree, feedback, judged)
        for group in in_groups(judged, apart=apart):
            own = await select(task, feedback, [each.item for each in group])
            await self._deliver_and_reply(self._editor(self._worktree, own, group), group)
        self._earlier_commits = ()

    async def ask_for_reviews(self, reviewers: Sequence[str]) -> None:
        """Not those who have a point that is still open."""
        task = self.task
        served = {reply.item.author for reply in self.replies if reply.outcome in _SETTLED}
        waiting = {reply.item.author for reply in self.replies} - served
        waiting |= {each.item.author for each in self.handed_back}
        waiting |= {r.item.author for r in self.replies if r.outcome is Outcome.FOR_OWNER}
        due = tuple(login for login in reviewers if login not in (*waiting, self.pr.author))
        if due and served and not self.edited:
            request = ReviewRequest(pull_request=self.pr.ref, reviewers=due)
            if asked := await task.call(GitHub.request_reviews, request, "Ask for another review"):
                task.report.append(f"Asked for another review: {', '.join(asked)}")

    async def _judge(self, feedback: OpenFeedback) -> list[Judged]:
        """Those that Toban may work on."""
        task = self.task
        around = asyncio.create_task(
            read_surroundings(task, self.pr, feedback.words or "", task.request.instruction)
        )
        try:
            judged = await judge_each(task, feedback)
        finally:
            await asyncio.gather(around, return_exceptions=True)
        self._around = around.result()
        if feedback.earlier_rounds:
            self._around.append(Material(tag="earlier_rounds", content=feedback.earlier_rounds))
        high = [
            each
            for each in judged
            if each.asked.risk is Risk.HIGH and not task.request.allow_high_risk
        ]
        self.handed_back += high
        if len(high) == len(judged) and not self.replies:
            raise self.refusal()
        rest = [each for each in judged if each not in high]
        task.update(risk=highest(*(each.asked for each in rest)).risk)
        return rest

    async def _apply_suggestions(
        self, worktree: TaskWorktree, feedback: OpenFeedback, judged: list[Judged]
    ) -> list[Judged]:
        """Returns what is left for the agent."""
        if self.task.request.instruction or not (
            items := [j.item for j in judged if j.item.suggestion]
        ):
            return judged
        self.task.enter(Phase.EDITING, Code.APPLYING_SUGGESTIONS)
        job = SuggestionJob(workspace=worktree.workspace, items=tuple(items))
        applied = await worktree.call(Worktrees.apply_suggestions, job, "Apply the suggestions")
        if not applied.checkpoint:
            return judged
        worktree.save(applied.checkpoint)
        group = [each for each in judged if each.item.id in applied.ids]
        own = await select(self.task, feedback, [each.item for each in group])
        editor, said = (
            self._editor(worktree, own, group),
            say(Code.APPLIED_AS_SUGGESTED, self.task.settings.language),
        )
        editor.tell(Prompt(name="suggestions_applied"))
        message = f"Apply suggestion{'s' * (len(group) > 1)} from the review"
        answers = tuple(Answer(id=item.id, outcome=Outcome.FIXED, reply=said) for item in own.items)
        editor.adopt(FixReport(summary=f"{message}.", commit_message=message, answers=answers))
        suggestions = [item.suggestion for item in own.items if item.suggestion]
        editor.suggested = applied.checkpoint if all(s.verified for s in suggestions) else None
        await self._deliver_and_reply(
            editor, group, tuple(dict.fromkeys(s.co_author for s in suggestions))
        )
        return [each for each in judged if each not in group]

    def _editor(
        self, worktree: TaskWorktree, feedback: OpenFeedback, group: Sequence[Judged]
    ) -> Editor[FixReport]:
        task, before = self.task, len(self.task.status.commits)
        questions = {each.item.key for each in group if each.question}

        def find_flaw(report: FixReport) -> str | None:
            pushed = task.status.commits[before:] or self._earlier_commits
            return report.flaw(
                feedback.items,
                changed=bool(worktree.workspace.checkpoint or pushed),
                # Red CI can show that a request was wrong, and the pushed fix is then taken back.
                has_other_cause=bool(task.request.instruction or pushed or task.was_told),
            )

        async def answer_questions() -> None:
            """They change nothing, so they wait for no check, no approval and no CI."""
            due = [
                r
                for r in editor.replies
                if r.item.key in questions and r.outcome is Outcome.ANSWERED
            ]
            if (
                due
                and worktree.workspace.checkpoint
                and not (task.read_outsiders or task.request.dry_run)
            ):
                questions.difference_update(reply.item.key for reply in due)
                await self._post(due, ())
                editor.items = [i for i in editor.items if i not in [r.item for r in due]]

        editor = Editor(
            worktree,
            FixReport,
            *describe(self.pr, worktree),
            *self._around,
            Material(tag="feedback", content=feedback.text or ""),
            *instruction_of(task),
            Prompt(name="review_fix"),
            find_flaw=find_flaw,
            items=feedback.items,
        )
        editor.on_report = answer_questions
        return editor

    async def _deliver_and_reply(
        self, editor: Editor[FixReport], group: Sequence[Judged], co_authors: tuple[str, ...] = ()
    ) -> None:
        task, before = self.task, len(self.task.status.commits)
        to = Destination.of(self.pr, self._head)
        to.co_authors = co_authors
        try:
            await deliver(editor, to, highest(*(each.asked for each in group)))
        except TakenOver as taken:
            await self._offer(editor.replies, taken.commit)
            raise
        except (Skip, ActivityError):
            task.stop_if_cancelled()
            if to.not_green:
                await self._post(to.pushed_replies, task.status.commits[before:], to.not_green)
            raise
        describe_work(editor)
        commits = task.status.commits[before:] or self._earlier_commits
        if task.request.dry_run:
            self._note(editor.replies)
            return
        if not commits and any(reply.outcome is Outcome.FIXED for reply in editor.replies):
            raise Skip(Code.AUTOFIX_UNDID)
        await self._post(editor.replies, commits)

    async def _post_drafts(self, items: Sequence[FeedbackItem]) -> None:
        """An earlier run pushed for these, and ended before it could answer."""
        task, note = self.task, None
        drafts = [(item, item.draft) for item in items if item.draft]
        commits = tuple(dict.fromkeys(draft.commit for _, draft in drafts))
        result = await wait_for_any_ci(task, self.pr.ref, self.pr.head_sha)
        if result and result.verdict is not Verdict.PASSED:
            note = Reason(code=Code.CI_UNFINISHED, name=result.reason, cause=result.why)
        replies = [
            Reply(item=item, outcome=draft.outcome, text=draft.text, read=draft.read)
            for item, draft in drafts
        ]
        await self._post(replies, commits, note)
        if note:
            raise Skip(note)

    async def _offer(self, replies: Sequence[Reply], commit: str) -> None:
        """The replies were written for another diff, so the owner decides."""
        await self.task.leases.release_all()
        if not (drafted := spoken(replies)):
            return
        judged = needs_a_person(Code.REPLIES_FOR_OTHER_DIFF.of(commit=commit))
        verdict = await ask_a_person(
            self.task, "replies", digest_of(drafted) or "", judged, Proposal(replies=drafted)
        )
        if verdict and verdict.approved:
            await self._post(as_approved(drafted, verdict.decision), (commit,))

    async def _post(
        self, replies: Sequence[Reply], commits: Sequence[str], not_green: Reason | None = None
    ) -> None:
        task = self.task
        task.enter(Phase.REPLYING, Code.ANSWERING_REVIEWERS)
        note = say(not_green, task.settings.language) if not_green else ""
        posting = Replies(
            pull_request=self.pr.ref,
            replies=tuple(replies),
            commits=tuple(commits),
            resolve_threads=task.repo.resolve_threads and not not_green,
            comment_cap=task.settings.budget.pr_comments,
            note=note[:1].upper() + note[1:],
            language=task.settings.language,
        )
        edited = await task.call(GitHub.ensure_replies, posting, "Reply to the feedback")
        self.edited.update(edited or ())
        self._note([each for each in replies if each.item.place not in self.edited])

    def _note(self, replies: Sequence[Reply]) -> None:
        self.replies += replies
        self.task.report.extend(
            f"{each.item.url} ({each.outcome}): {each.text}" for each in replies
        )
