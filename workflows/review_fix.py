"""Review feedback becomes a pushed, green, answered fix."""

from temporalio import workflow

from activities.contracts.github import FeedbackQuery, GitHub, Replies, ReviewRequest
from domain.agent import Material, Prompt
from domain.feedback import OpenFeedback, Outcome, Reply
from domain.pull_request import Branch, PullRequest
from domain.reply_text import past_the_cap
from domain.reports import FixReport, WorkReport
from domain.task import Kind, Phase, TaskRequest, TaskStatus
from workflows.lifecycle import TaskWorkflow
from workflows.steps.deliver import Destination, deliver, describe_work, dry_run_ending
from workflows.steps.editor import Editor
from workflows.steps.judge import judge_request
from workflows.steps.pull_request import become_the_writer, describe, open_desk_at_head, remote
from workflows.task import Skip, Task


@workflow.defn(name=Kind.REVIEW_FIX.value)
class ReviewFix(TaskWorkflow):
    @workflow.run
    async def run(self, request: TaskRequest) -> TaskStatus:
        return await self.live(fix_feedback)


async def fix_feedback(task: Task) -> str:
    pr, head = await become_the_writer(task)
    feedback = await _read_feedback(task, pr)
    if not feedback.text or not feedback.words:
        if task.request.instruction:
            return await _follow_instruction(task, pr, head)
        return _nothing_to_do(feedback)
    brief = [Material(tag="feedback", content=feedback.text), *_instruction(task)]
    paths = [item.path for item in feedback.items if item.path]
    judging = judge_request(task, feedback.words, paths, evidence=brief)
    desk, asked = await open_desk_at_head(task, pr, head, judging)
    editor = Editor(
        desk,
        FixReport,
        describe(pr, desk),
        *brief,
        Prompt(name="review_fix"),
        find_flaw=lambda report: report.flaw(
            feedback.items,
            changed=bool(desk.workspace.checkpoint or task.status.commits),
            # Red CI can show that a request was wrong, and the pushed fix is then taken back.
            has_other_cause=bool(task.request.instruction or task.status.commits),
        ),
    )
    await deliver(editor, Destination(remote(head), pr.ref), asked)
    replies = editor.report.replies(feedback.items)
    describe_work(editor)
    task.report.extend(f"{reply.item.url} ({reply.outcome}): {reply.text}" for reply in replies)
    if task.request.dry_run:
        return dry_run_ending(task)
    if not task.status.commits and any(reply.outcome is Outcome.FIXED for reply in replies):
        raise Skip("the lint autofix undid the agent's whole change")
    await _answer(task, pr, feedback, replies)
    task.update(next_step=_what_is_left(pr, feedback, replies))
    return _tally(replies)


async def _follow_instruction(task: Task, pr: PullRequest, head: Branch) -> str:
    """A row that a person added can ask for something that no reviewer did."""
    judging = judge_request(task, task.request.instruction)
    desk, asked = await open_desk_at_head(task, pr, head, judging)
    editor = Editor(
        desk, WorkReport, describe(pr, desk), *_instruction(task), Prompt(name="pr_instruction")
    )
    await deliver(editor, Destination(remote(head), pr.ref), asked)
    describe_work(editor)
    if task.request.dry_run:
        return dry_run_ending(task)
    return (
        "pushed the change"
        if task.status.commits
        else f"nothing to change: {editor.report.summary}"
    )


def _instruction(task: Task) -> list[Material]:
    text = task.request.instruction
    return [Material(tag="instruction", content=text)] if text else []


async def _read_feedback(task: Task, pr: PullRequest) -> OpenFeedback:
    task.enter(Phase.READING, "Reading the open feedback")
    query = FeedbackQuery(
        pull_request=pr.ref,
        allow=task.repo.allow_feedback_from,
        store_prefix=task.status.store_prefix,
    )
    feedback = await task.call(GitHub.read_feedback, query, "Read the open feedback")
    task.update(worked_on=tuple(key for item in feedback.items for key in item.keys))
    cap = task.settings.budget.pr_comments
    if feedback.items and feedback.own_comments + len(feedback.items) > cap:
        raise Skip(
            past_the_cap(pr.ref, cap),
            "Answer the rest yourself, or raise the cap.",
        )
    return feedback


async def _answer(
    task: Task, pr: PullRequest, feedback: OpenFeedback, replies: tuple[Reply, ...]
) -> None:
    task.enter(Phase.REPLYING, "Answering the reviewers")
    posting = Replies(
        pull_request=pr.ref,
        replies=replies,
        commits=task.status.commits,
        resolve_threads=task.repo.resolve_threads,
        comment_cap=task.settings.budget.pr_comments,
    )
    await task.call(GitHub.ensure_replies, posting, "Reply to the feedback")
    settled = (Outcome.FIXED, Outcome.ANSWERED, Outcome.DECLINED)
    nothing_new_for = {reply.item.author for reply in replies} - {
        reply.item.author for reply in replies if reply.outcome in settled
    }
    reviewers = tuple(login for login in feedback.reviewers if login not in nothing_new_for)
    if reviewers and any(reply.outcome in settled for reply in replies):
        request = ReviewRequest(pull_request=pr.ref, reviewers=reviewers)
        if asked := await task.call(GitHub.request_reviews, request, "Ask for another review"):
            task.report.append(f"Asked for another review: {', '.join(asked)}")


def _what_is_left(pr: PullRequest, feedback: OpenFeedback, replies: tuple[Reply, ...]) -> str:
    left = []
    if for_owner := [reply.item.url for reply in replies if reply.outcome is Outcome.FOR_OWNER]:
        left.append(f"These are yours to decide: {' '.join(for_owner[:10])}")
    if feedback.left_for_later:
        left.append(
            f"{feedback.left_for_later} more did not fit into one task: `toban fix {pr.ref}`."
        )
    return " ".join(left)


def _nothing_to_do(feedback: OpenFeedback) -> str:
    if not feedback.ignored_authors:
        return "no open feedback"
    authors = ", ".join(feedback.ignored_authors)
    return (
        f"no open feedback, except from {authors}: "
        "no write access that Toban can see, and not in allow_feedback_from"
    )


def _tally(replies: tuple[Reply, ...]) -> str:
    counts = {outcome: sum(reply.outcome is outcome for reply in replies) for outcome in Outcome}
    return ", ".join(f"{n} {outcome.replace('_', ' ')}" for outcome, n in counts.items() if n)
