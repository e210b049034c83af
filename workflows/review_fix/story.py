"""A round of feedback, from reading it to asking for the next review."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.contracts.github import FeedbackQuery, GitHub
from activities.contracts.queue import TICKET_MEMO
from activities.contracts.watch import Watching
from domain.agent.reports import WorkReport
from domain.agent.turns import Prompt
from domain.feedback.items import OpenFeedback, Outcome
from domain.feedback.reply_text import past_the_cap
from domain.github.pull_request import Branch, PullRequest
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, Phase, TaskRequest, TaskStatus
from workflows.calls import BRIEF
from workflows.lifecycle import TaskWorkflow
from workflows.review_fix.answering import Answering
from workflows.review_fix.sorting import select
from workflows.steps.deliver import Destination, deliver, describe_work, dry_run_ending
from workflows.steps.editor import Editor
from workflows.steps.judge import judge_request
from workflows.steps.pull_request import (
    describe,
    instruction_of,
    lock_branch,
    open_worktree_at_head,
    read_surroundings,
)
from workflows.task import Skip, Task

_READINGS = 3


@workflow.defn(name=Kind.REVIEW_FIX.value)
class ReviewFix(TaskWorkflow):
    @workflow.run
    async def run(self, request: TaskRequest) -> TaskStatus:
        return await self.run_to_end(fix_feedback)


async def fix_feedback(task: Task) -> Reason:
    pr, head = await lock_branch(task)
    feedback = task.earlier.feedback or await _read_feedback(task, pr)
    if not feedback.items:
        if task.request.instruction or (task.resume and task.resume.told):
            return await _follow_instruction(task, pr, head)
        return await _nothing_to_do(task, feedback)
    answering = Answering(task, pr, head)
    await answering.take(feedback)
    if begun := task.earlier.feedback:  # Before a migration it may have had more to do.
        feedback, done = await _read_feedback(task, pr), {item.key for item in begun.items}
        await answering.take(
            await select(task, feedback, [i for i in feedback.items if i.key not in done])
        )
        feedback = feedback.model_copy(
            update={"reviewers": (*begun.reviewers, *feedback.reviewers)}
        )
    # A comment that was edited meanwhile has not been answered. It is read again.
    for _ in range(_READINGS - 1):
        if edited := answering.take_edited():
            again = await _read_feedback(task, pr)
            await answering.take(
                await select(task, again, [i for i in again.items if i.place in edited])
            )
    if task.request.dry_run:
        return dry_run_ending(task)
    await answering.ask_for_reviews(feedback.reviewers)
    task.todo += _what_is_left(answering, feedback)
    if answering.handed_back:
        raise answering.refusal()
    counts = Counter(reply.outcome for reply in answering.replies)
    return Reason(code=Code.ANSWERED, outcomes={k: counts[k] for k in Outcome if counts[k]})


async def _follow_instruction(task: Task, pr: PullRequest, head: Branch) -> Reason:
    """The owner can ask for something that no reviewer did."""
    asked_for = task.request.instruction or (task.resume.told if task.resume else "")
    worktree, asked = await open_worktree_at_head(task, pr, head, judge_request(task, asked_for))
    around = await read_surroundings(task, pr, asked_for)
    editor = Editor(
        worktree,
        WorkReport,
        *describe(pr, worktree),
        *around,
        *instruction_of(task),
        Prompt(name="pr_instruction"),
    )
    await deliver(editor, Destination.of(pr, head), asked)
    describe_work(editor)
    if task.request.dry_run:
        return dry_run_ending(task)
    code = Code.PUSHED if task.status.commits else Code.NOTHING_TO_CHANGE
    return Reason(code=code, detail=editor.report.summary)


async def _read_feedback(task: Task, pr: PullRequest) -> OpenFeedback:
    task.enter(Phase.READING, Code.READING_FEEDBACK)
    query = FeedbackQuery(
        pull_request=pr.ref,
        allow=task.repo.allow_feedback_from,
        store_prefix=task.status.store_prefix,
    )
    feedback = await task.call(GitHub.read_feedback, query, "Read the open feedback")
    read = (*task.status.worked_on, *(key for item in feedback.items for key in item.keys))
    task.update(worked_on=tuple(dict.fromkeys(read)))
    task.read_outsiders |= any(item.unverified for item in feedback.items)
    for url in feedback.left_to_owner:
        note = (
            f"{url} is left to you, who answered it by hand. Write `/toban` there to hand it over."
        )
        task.report += [] if note in task.report else [note]
    cap = task.settings.budget.pr_comments
    if feedback.items and feedback.own_comments + len(feedback.items) > cap:
        raise Skip(past_the_cap(pr.ref, cap))
    return feedback


async def _nothing_to_do(task: Task, feedback: OpenFeedback) -> Reason:
    ignored = ", ".join(feedback.ignored_authors)
    why = Reason(code=Code.FEEDBACK_IGNORED if ignored else Code.NO_FEEDBACK, name=ignored)
    # Only somebody who asked by hand is told. The queue's rounds would say it again and again.
    if not (task.request.then or workflow.memo_value(TICKET_MEMO, None)):
        with suppress(ActivityError):
            task.todo += await task.call(
                Watching.find_needs, task.request, "See what else is in the way", BRIEF
            )
    return why


def _what_is_left(answering: Answering, feedback: OpenFeedback) -> Iterator[Reason]:
    pr = answering.pr
    if for_owner := [r.item.url for r in answering.replies if r.outcome is Outcome.FOR_OWNER]:
        yield Reason(code=Code.FOR_OWNER, detail=" ".join(for_owner[:10]))
    if feedback.left_for_later:
        yield Reason(code=Code.MORE_FEEDBACK, name=str(pr.ref), count=feedback.left_for_later)
    if answering.edited:
        yield Reason(code=Code.FEEDBACK_EDITED, name=str(pr.ref))
    if pr.mergeable is False:
        yield Reason(code=Code.NEEDS_UPDATE, name=str(pr.ref), detail=pr.base.name)
