"""Issues, comments, reviews and review threads. People are named by their logins."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from simulator.github.clock import now
from simulator.github.errors import invalid

if TYPE_CHECKING:
    from simulator.github.pull_request import PullRequest
    from simulator.github.repository import Repository

MAX_BODY = 65_536
MAX_TITLE = 256


def check_body(resource: str, body: str, *, required: bool = True) -> None:
    if required and not body.strip():
        raise invalid(resource, "body", "Body cannot be blank")
    if len(body) > MAX_BODY:
        raise invalid(resource, "body", f"Body is too long (maximum is {MAX_BODY} characters)")


@dataclass(eq=False, kw_only=True)
class Post(ABC):
    """Anything that somebody wrote."""

    repo: Repository = field(repr=False)
    author: str
    body: str
    id: int = field(init=False)
    created_at: datetime = field(default_factory=now, repr=False)
    updated_at: datetime = field(default_factory=now, repr=False)
    listed_from: datetime = field(init=False, repr=False)
    edited_at: datetime | None = field(default=None, repr=False)
    editor: str | None = field(default=None, repr=False)
    minimized: bool = field(default=False, repr=False)
    reactions: dict[tuple[str, str], int] = field(default_factory=dict, repr=False)
    """Their ids, by who reacted and with what."""

    def __post_init__(self) -> None:
        world = self.repo.world
        self.id = world.next_id()
        self.author = world.user(self.author).login
        self.listed_from = world.listed_from()

    def edit(self, body: str, *, by: str | None = None) -> None:
        check_body(type(self).__name__, body)
        with self.repo.world.lock:
            self.body, self.editor = body, by or self.author
            self.edited_at = self.updated_at = self.conversation.updated_at = now()

    @property
    @abstractmethod
    def conversation(self) -> Issue: ...

    def is_pending(self) -> bool:
        """Part of a pending review, which only its author sees."""
        return False


P = TypeVar("P", bound=Post)


def listed(posts: Iterable[P], viewer: str | None) -> list[P]:
    """What a list shows this viewer at this moment."""
    moment = now()
    return [
        p for p in posts if p.listed_from <= moment and (not p.is_pending() or p.author == viewer)
    ]


@dataclass(eq=False, kw_only=True)
class Issue(Post):
    number: int
    title: str
    labels: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    comments: list[IssueComment] = field(default_factory=list, repr=False)
    closed_at: datetime | None = None
    locked: bool = False

    def __post_init__(self) -> None:
        check_body("Issue", self.body, required=False)
        if not self.title.strip():
            raise invalid("Issue", "title", "title can't be blank")
        if len(self.title) > MAX_TITLE:
            raise invalid(
                "Issue", "title", f"title is too long (maximum is {MAX_TITLE} characters)"
            )
        super().__post_init__()

    @property
    def conversation(self) -> Issue:
        return self

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"

    @property
    def url(self) -> str:
        """The address that a person would copy from the browser."""
        return f"{self.repo.url}/issues/{self.number}"

    def comment(self, author: str, body: str) -> IssueComment:
        check_body("IssueComment", body)
        with self.repo.world.lock:
            self.comments.append(IssueComment(repo=self.repo, issue=self, author=author, body=body))
            self.updated_at = now()
            return self.comments[-1]

    def close(self) -> None:
        with self.repo.world.lock:
            self.closed_at = self.updated_at = now()

    def reopen(self) -> None:
        with self.repo.world.lock:
            self.closed_at, self.updated_at = None, now()


@dataclass(eq=False, kw_only=True)
class IssueComment(Post):
    issue: Issue = field(repr=False)

    @property
    def conversation(self) -> Issue:
        return self.issue

    @property
    def url(self) -> str:
        return f"{self.issue.url}#issuecomment-{self.id}"

    def delete(self) -> None:
        with self.repo.world.lock:
            self.issue.comments.remove(self)


@dataclass(eq=False, kw_only=True)
class Review(Post):
    pull: PullRequest = field(repr=False)
    state: str
    """PENDING, COMMENTED, APPROVED, CHANGES_REQUESTED or DISMISSED."""
    commit: str

    @property
    def conversation(self) -> Issue:
        return self.pull

    @property
    def url(self) -> str:
        return f"{self.pull.url}#pullrequestreview-{self.id}"

    @property
    def submitted_at(self) -> datetime | None:
        return None if self.is_pending() else self.created_at

    @property
    def comments(self) -> list[ReviewComment]:
        return [comment for comment in self.pull.review_comments if comment.review is self]

    def is_pending(self) -> bool:
        return self.state == "PENDING"

    def dismiss(self) -> None:
        self.state = "DISMISSED"


@dataclass(eq=False, kw_only=True)
class ReviewComment(Post):
    thread: Thread = field(repr=False)
    review: Review = field(repr=False)

    @property
    def conversation(self) -> Issue:
        return self.thread.pull

    @property
    def url(self) -> str:
        return f"{self.thread.pull.url}#discussion_r{self.id}"

    @property
    def reply_to(self) -> ReviewComment | None:
        first = self.thread.comments[0]
        return None if first is self else first

    def is_pending(self) -> bool:
        return self.review.is_pending()

    def delete(self) -> None:
        with self.repo.world.lock:
            self.thread.comments.remove(self)
            if not self.thread.comments:
                self.thread.pull.threads.remove(self.thread)


@dataclass(frozen=True)
class Inline:
    """A comment for a place in the diff. Without a line, it is about the whole file."""

    path: str
    line: int | None
    body: str
    side: str = "RIGHT"
    start_line: int | None = None
    start_side: str | None = None


@dataclass(eq=False, kw_only=True)
class Thread:
    id: int
    pull: PullRequest = field(repr=False)
    path: str
    line: int | None
    """As it was at `commit`."""
    start_line: int | None
    side: str
    start_side: str | None
    """A range can begin on a deleted line. Its start is then a line of the old file."""
    commit: str
    position: int
    diff_hunk: str = field(repr=False)
    comments: list[ReviewComment] = field(default_factory=list)
    resolved_by: str | None = None

    @property
    def resolved(self) -> bool:
        return self.resolved_by is not None

    @property
    def replies(self) -> list[ReviewComment]:
        return self.comments[1:]

    @property
    def outdated(self) -> bool:
        return self.line is not None and self.current_line is None

    @property
    def current_line(self) -> int | None:
        """None once a push has changed any of the lines that the thread is about."""
        if self.line is None or self.side == "LEFT" or self.commit == self.pull.head_sha:
            return self.line
        changes = self.pull.repo.git.changes(self.commit, self.pull.head_sha)
        change = next((change for change in changes if change.old_path == self.path), None)
        if change is None:
            return self.line
        first = self.start_line if self.start_side == "RIGHT" else None
        lines = [change.follow(n) for n in range(first or self.line, self.line + 1)]
        return lines[-1] if all(lines) and change.path == self.path else None

    @property
    def current_start_line(self) -> int | None:
        end = self.current_line
        if end and self.start_side == "LEFT":
            return self.start_line
        return end - self.line + self.start_line if end and self.line and self.start_line else None

    def reply(self, author: str, body: str) -> ReviewComment:
        """As on GitHub, each reply also makes a review with no body."""
        check_body("PullRequestReviewComment", body)
        with self.pull.repo.world.lock:
            return self.add(self.pull.start_review(author, "COMMENTED", ""), body)

    def add(self, review: Review, body: str) -> ReviewComment:
        comment = ReviewComment(
            repo=review.repo, thread=self, review=review, author=review.author, body=body
        )
        self.comments.append(comment)
        return comment

    def resolve(self, by: str) -> None:
        self.resolved_by = by

    def unresolve(self) -> None:
        self.resolved_by = None
