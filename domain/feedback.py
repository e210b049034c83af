"""Open feedback on a pull request, and the answers to it."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from domain.stored import Stored
from domain.value import Value


class FeedbackItem(Value):
    """One thing to answer. Its words are in the store."""

    id: str
    """Short, for the model to refer to: F1, F2."""
    kind: Literal["thread", "review", "comment"]
    key: str
    """Names the newest comment that the agent is shown. A reply marks this key as handled."""
    author: str
    url: str
    at: datetime | None = None
    """When its newest comment was written."""
    path: str | None = None
    thread_id: str | None = None
    first_comment_id: int | None = None
    earlier_keys: tuple[str, ...] = ()
    """The thread's other unanswered comments, which the same reply marks as handled."""

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.earlier_keys, self.key)


class OpenFeedback(Value):
    items: tuple[FeedbackItem, ...] = ()
    text: Stored | None = None
    """All items under their ids, with place and discussion, written for the model to read."""
    words: Stored | None = None
    """The comments alone, for the risk rules: the code around a typo may speak of anything."""
    reviewers: tuple[str, ...] = ()
    """The people to ask for another review: no bots, and not the author."""
    ignored_authors: tuple[str, ...] = ()
    """Who left feedback without write access or a place on the allow list."""
    own_comments: int = 0
    """How many comments Toban has written on this pull request."""
    left_for_later: int = 0
    """Open items beyond what one task takes. They stay open."""


class Outcome(StrEnum):
    FIXED = "fixed"
    ANSWERED = "answered"
    DECLINED = "declined"
    FOR_OWNER = "for_owner"
    NOTHING_ASKED = "nothing_asked"


class Reply(Value):
    item: FeedbackItem
    outcome: Outcome
    text: str
