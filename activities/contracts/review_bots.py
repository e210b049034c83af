"""Asking Copilot and Codex for a review on GitHub."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.github.repository import PullRequestRef
from domain.github.review_bots import Bot
from domain.value import Value


class BotReview(Value):
    pull_request: PullRequestRef
    sha: str
    bot: Bot
    comment_cap: int
    """Codex is asked by a comment, which counts like any other of Toban's."""


class ReviewBots(Contract, ABC):
    needs = Needs.GITHUB

    @activity.defn
    @abstractmethod
    async def ensure_bot_asked(self, review: BotReview) -> None:
        """Once for each head."""
