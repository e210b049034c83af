"""Posting a review."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.github.pull_request import PullRequest
from domain.publish.approval import Clearances
from domain.publish.outcome import Published
from domain.risk.level import Assessment
from domain.settings.repository import RepoSettings
from domain.stored import Stored
from domain.tasks.facts import Present
from domain.tasks.reason import Reason
from domain.value import Value
from domain.words import Language


class Posting(Value):
    pull_request: PullRequest
    result: Stored
    run: str
    """Marks this task's comments, so that a repeated attempt knows them."""
    repo: RepoSettings
    comment_cap: int
    whole: bool
    """Whether the full panel was asked about all that the pull request changes."""
    clearances: Clearances = Clearances()
    objections: tuple[Reason, ...] = ()
    """What the task knows against an approval."""
    read: bool = False
    """It goes out only once the owner has read it."""
    language: Language = "en"
    store_prefix: str


class Drafted(Value):
    """What a workflow needs to know of a `Draft`. The texts stay in the store."""

    draft: Stored
    facts: Present
    findings: tuple[str, ...]
    """The ids that the owner can drop."""
    is_empty: bool
    """There is nothing to post."""


class ReviewOrder(Value):
    posting: Posting
    draft: Stored
    drop: tuple[str, ...] = ()
    """The ids of findings that the owner does not want posted."""


class Approvable(Value):
    commit: str
    merge_base: str
    floor: Assessment


class DiffQuery(Value):
    source: str
    merge_base: str
    commit: str
    store_prefix: str


class Publishing(Contract, ABC):
    needs = Needs.GITHUB

    @activity.defn
    @abstractmethod
    async def find_approvable(self, posting: Posting) -> Approvable | None:
        """The reviewed commit, if only its risk and its CI could still keep it from approval."""

    @activity.defn
    @abstractmethod
    async def draft_review(self, posting: Posting) -> Drafted:
        """What would be posted now, and the facts that it rests on. It writes nothing on GitHub."""

    @activity.defn
    @abstractmethod
    async def ensure_review(self, order: ReviewOrder) -> Published:
        """Posts the draft, and never more than that."""
