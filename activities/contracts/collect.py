"""Looking for work: Slack gives hints, and GitHub says what is to be done."""

from abc import ABC, abstractmethod
from datetime import datetime

from pydantic import Field
from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.collect.hint import Hint
from domain.collect.said import Said
from domain.github.repository import PullRequestRef
from domain.intake.decision import Decision
from domain.intake.look import LookRequest, OldName
from domain.queue.trigger import Trigger
from domain.settings import Settings
from domain.tasks.reason import Reason
from domain.value import Value


class ChannelQuery(Value):
    settings: Settings
    name: str
    """As the settings have it, or the ID of a conversation that is not watched."""
    now: float
    """When the pass began. A retry leaves out what was read since."""


class Batch(Value):
    """Some of a channel's waiting hints, oldest first."""

    name: str
    channel: str = ""
    site: str = ""
    """The workspace's address."""
    hints: tuple[Hint, ...] = ()
    watched: tuple[PullRequestRef, ...] = ()
    """To be checked, so that the threads of closed ones are retired."""
    problems: tuple[Reason, ...] = ()


class HintSettlement(Value):
    scope: str
    channel: str
    settled: tuple[str, ...]
    """The ids of hints that need no other look."""
    last: str
    """The id of the batch's last hint."""
    standings: dict[str, bool | None] = Field(default_factory=dict)


class HintedPullRequest(Value):
    ref: PullRequestRef
    hints: tuple[Hint, ...]
    allow_feedback_from: tuple[str, ...]
    since: datetime
    """Feedback from before this starts nothing, unless a message points to it."""


class HearingQuery(Value):
    settings: Settings
    said: Said
    mine: bool | None = None
    """Whether the pull request is the owner's, once `Heard.whose` has asked that."""


class Heard(Value):
    settled: bool = True
    """False if the words have to be heard again later."""
    whose: PullRequestRef | None = None
    """What is wanted depends on who has written this."""
    answers: tuple[Reason, ...] = ()
    """To be said in the thread."""
    started: Trigger | None = None


class SlackHints(Contract, ABC):
    needs = Needs.SLACK

    @activity.defn
    @abstractmethod
    async def read_channel(self, query: ChannelQuery) -> Batch:
        """Read what is new. Its hints wait with the cursor until they are settled."""

    @activity.defn
    @abstractmethod
    async def settle_hints(self, settlement: HintSettlement) -> list[Hint]:
        """Returns the next batch's hints."""

    @activity.defn
    @abstractmethod
    async def read_slack_event(self, request: LookRequest) -> Batch | None:
        """The hints of the request's event. It moves no cursor."""

    @activity.defn
    @abstractmethod
    async def list_conversations(self, settings: Settings) -> list[str]:
        """Where else Toban can be spoken to: direct messages, then the channels that it is in."""

    @activity.defn
    @abstractmethod
    async def hear(self, query: HearingQuery) -> Heard:
        """Tell a task, start one or find the question to ask: once for each message."""


class GitHubFacts(Contract, ABC):
    needs = Needs.GITHUB

    @activity.defn
    @abstractmethod
    async def search_for_work(self, now: float) -> list[Hint]:
        """A hint for each open pull request of mine, and each that requests my review."""

    @activity.defn
    @abstractmethod
    async def find_old_names(self, names: list[str]) -> list[OldName]: ...

    @activity.defn
    @abstractmethod
    async def confirm_hints(self, hinted: HintedPullRequest) -> Decision: ...

    @activity.defn
    @abstractmethod
    async def is_mine(self, ref: PullRequestRef) -> bool:
        """False if GitHub refuses to say. A task then reads it again, and reports what is wrong."""

    @activity.defn
    @abstractmethod
    async def read_standings(self, refs: list[PullRequestRef]) -> dict[str, bool | None]:
        """Whether each is mine, or None if it is closed or gone. Unreadable ones are left out."""
