"""Writing to Slack."""

from abc import ABC, abstractmethod
from datetime import datetime

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.remote.wording import Language
from domain.slack_thread import SlackThread
from domain.stored import Stored
from domain.value import Value


class SlackPost(Value):
    key: str
    """Names the message. One place gets one message of a key."""
    text: str | Stored
    """Markdown."""
    to: SlackThread | str
    """A thread, a channel's ID or name, or a member's ID for a direct message."""
    since: datetime
    """No attempt at this post is older, so the look for an earlier one stops here."""
    language: Language = "en"


class Slack(Contract, ABC):
    needs = Needs.SLACK

    @activity.defn
    @abstractmethod
    async def ensure_slack_post(self, post: SlackPost) -> None:
        """A long text goes on in the thread, and a very long one is cut and says so."""
