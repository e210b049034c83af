"""Pull requests and their feedback."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.feedback import OpenFeedback, Reply
from domain.pull_request import Branch, PullRequest
from domain.repository import PullRequestRef
from domain.value import Value


class FeedbackQuery(Value):
    pull_request: PullRequestRef
    allow: tuple[str, ...]
    store_prefix: str


class Replies(Value):
    pull_request: PullRequestRef
    replies: tuple[Reply, ...]
    commits: tuple[str, ...]
    """Named in each reply that reports a fix."""
    resolve_threads: bool
    comment_cap: int


class ReviewRequest(Value):
    pull_request: PullRequestRef
    reviewers: tuple[str, ...]


class ChangeName(Value):
    slug: str
    label: str
    """The same in every run of a task."""


class NewPullRequest(Value):
    base: Branch
    label: str
    head: str
    title: str
    body: str


class GitHub(Contract, ABC):
    needs = Needs.GITHUB

    @activity.defn
    @abstractmethod
    async def read_default_branch(self, slug: str) -> Branch: ...

    @activity.defn
    @abstractmethod
    async def read_pull_request(self, ref: PullRequestRef) -> PullRequest: ...

    @activity.defn
    @abstractmethod
    async def read_feedback(self, query: FeedbackQuery) -> OpenFeedback: ...

    @activity.defn
    @abstractmethod
    async def ensure_replies(self, replies: Replies) -> None:
        """Answer each thread in place, and everything else in one conversation comment."""

    @activity.defn
    @abstractmethod
    async def request_reviews(self, request: ReviewRequest) -> tuple[str, ...]:
        """Returns who could be asked. One refusal does not stop the others."""

    @activity.defn
    @abstractmethod
    async def ensure_pull_request(self, new: NewPullRequest) -> PullRequest: ...

    @activity.defn
    @abstractmethod
    async def find_earlier_pull_request(self, change: ChangeName) -> PullRequest | None:
        """One that an earlier run of the task opened, if it is still open."""
