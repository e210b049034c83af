"""Asking Copilot and Codex on GitHub for a review of what was pushed."""

from temporalio.exceptions import ActivityError

from activities.contracts.github import BotReview, GitHub
from domain.github.repository import PullRequestRef
from workflows.calls import cause_of
from workflows.task import Task


async def ask_review_bots(task: Task, ref: PullRequestRef, commit: str) -> None:
    """A refusal undoes nothing, so it is only reported."""
    cap = task.settings.budget.pr_comments
    for bot in task.request.github_reviewers:
        review = BotReview(pull_request=ref, sha=commit, bot=bot, comment_cap=cap)
        try:
            await task.call(GitHub.ensure_bot_asked, review, f"Ask {bot} for a review")
        except ActivityError as error:
            task.stop_if_cancelled()
            task.report.append(f"{bot.title()} could not be asked for a review: {cause_of(error)}")
        else:
            task.report.append(f"Asked {bot.title()} for a review of {commit[:10]}.")
