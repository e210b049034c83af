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
    drop: tuple[str, ...] = ()
    """The ids of findings that the owner does not want posted."""
    read: bool = False
    """The owner has read the review, and approved it."""
    language: Language = "en"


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
    async def ensure_review(self, posting: Posting) -> Published: ...
