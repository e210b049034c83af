"""All that was said on a pull request, and which of it still waits for an answer."""

import unicodedata
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Literal

from domain.feedback import FeedbackItem
from domain.marker import read_marker
from domain.value import Value

_BOT = "[bot]"


class Comment(Value):
    kind: Literal["thread", "review", "comment"]
    """In a review thread, the body of a review, or in the conversation."""
    id: int
    author: str
    """Empty once the account is deleted."""
    by_bot: bool = False
    by_token_user: bool = False
    """The token's user is Toban, but often its owner too."""
    body: str
    url: str
    at: datetime

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"

    @property
    def by_toban(self) -> bool:
        return self.by_token_user and read_marker(self.body) is not None


class Thread(Value):
    id: str
    resolved: bool = False
    outdated: bool = False
    path: str
    start_line: int | None = None
    line: int | None = None
    """None for a comment on the whole file. In an outdated thread, where the line was."""
    on_old_side: bool = False
    diff_hunk: str = ""
    comments: tuple[Comment, ...]


class Discussion(Value):
    threads: tuple[Thread, ...] = ()
    conversation: tuple[Comment, ...] = ()
    """Review bodies and conversation comments, oldest first."""

    def by_toban(self) -> list[Comment]:
        in_threads = (comment for thread in self.threads for comment in thread.comments)
        return [comment for comment in (*in_threads, *self.conversation) if comment.by_toban]

    def answered_keys(self) -> set[str]:
        return {key for comment in self.by_toban() for key in read_marker(comment.body) or ()}

    def voices(self) -> list[Comment]:
        """What others said, outside resolved threads."""
        in_threads = (
            each for thread in self.threads if not thread.resolved for each in thread.comments
        )
        return [comment for comment in (*in_threads, *self.conversation) if not comment.by_toban]

    def thread_of(self, item: FeedbackItem) -> Thread | None:
        return next((thread for thread in self.threads if thread.id == item.thread_id), None)


class Request(Value):
    """Trusted comments that no reply has answered: those of one thread, or one outside threads."""

    unanswered: tuple[Comment, ...]
    thread: Thread | None = None

    def as_item(self, number: int) -> FeedbackItem:
        *earlier, newest = self.unanswered
        return FeedbackItem(
            id=f"F{number}",
            kind=newest.kind,
            key=newest.key,
            earlier_keys=tuple(comment.key for comment in earlier),
            author=newest.author,
            url=newest.url,
            at=newest.at,
            path=self.thread.path if self.thread else None,
            thread_id=self.thread.id if self.thread else None,
            first_comment_id=self.thread.comments[0].id if self.thread else None,
        )


def is_allowed(comment: Comment, allow: Collection[str]) -> bool:
    """`name` allows a bot or a person. `name[bot]` does not allow the person who took `name`."""
    login = comment.author.casefold().removesuffix(_BOT)
    spellings = {login, login + _BOT} if comment.by_bot else {login}
    written = {unicodedata.normalize("NFKC", name).strip().lstrip("@").casefold() for name in allow}
    return bool(login and spellings & written)


def open_requests(
    discussion: Discussion, trusted: Collection[str], nothing_asked: Collection[str] = ()
) -> Iterator[Request]:
    """Position says nothing: a comment above Toban's reply may have come after the agent read."""
    handled = discussion.answered_keys().union(nothing_asked)

    def is_open(comment: Comment) -> bool:
        return comment.author in trusted and not comment.by_toban and comment.key not in handled

    for thread in discussion.threads:
        if not thread.resolved and (unanswered := tuple(filter(is_open, thread.comments))):
            yield Request(unanswered=unanswered, thread=thread)
    for comment in filter(is_open, discussion.conversation):
        yield Request(unanswered=(comment,))


def reviewers_of(requests: Collection[Request], pull_request_author: str) -> tuple[str, ...]:
    people = (each.author for request in requests for each in request.unanswered if not each.by_bot)
    return tuple(login for login in dict.fromkeys(people) if login != pull_request_author)


def has_follow_up(thread: Thread, item: FeedbackItem) -> bool:
    """Whether someone wrote after the agent read. Resolving the thread would bury that."""
    newest_shown = int(item.key.partition(":")[2])
    return any(each.id > newest_shown and not each.by_toban for each in thread.comments)
