"""The work that a migration hands to a task's new run."""

import hashlib
from collections.abc import Iterable

from pydantic import Field

from domain.agent.turns import Material, Part, Usage
from domain.feedback.items import OpenFeedback, Reply
from domain.value import Value
from domain.worktree.checks import CheckRun
from domain.worktree.workspace import Files


class LastTurn(Value):
    """A conversation goes on by taking this turn again. A stored reply costs nothing."""

    transcript: str
    length: int
    message: tuple[Part, ...]
    paid: bool
    """Its reply is stored, and is in the task's cost."""
    question: str | None
    """See `question_of`. None for the task's own agent, which goes on whatever has changed."""
    files: Files | None = None
    """An editor's."""
    is_behind: bool = False
    """Later turns are stored, and their work was taken back."""

    @property
    def name(self) -> str:
        return self.transcript.rpartition("/")[2].partition("-")[2]


class Work(Value):
    used: Usage = Usage()
    turns: dict[str, LastTurn] = Field(default_factory=dict)
    """By transcript, oldest first."""
    opened: Files | None = None
    """Where its worktree was made."""
    feedback: OpenFeedback | None = None
    """The requests that it had begun on."""
    checks: tuple[CheckRun, ...] = ()
    checked: str | None = None
    """The digest of the change that came through `checks`."""
    cleared: str | None = None
    """The digest of the change that has passed the gate. It may be pushed already."""
    replies: tuple[Reply, ...] = ()
    """As the owner approved them."""
    sent: tuple[Reply, ...] = ()
    """The replies of this round that it had begun to post."""
    posted: tuple[Reply, ...] = ()
    """The replies of its earlier rounds."""
    taken_over: str | None = None
    """The owner's own commit, once they were asked about the replies for it."""

    is_sorted: bool = False
    """The requests of `feedback` were judged one by one, as the first formats did."""

    def without_its_files(self) -> "Work":
        """Once the task has gone beyond them."""
        return Work(turns={key: turn for key, turn in self.turns.items() if turn.question})

    @property
    def has_agent(self) -> bool:
        return any(turn.question is None for turn in self.turns.values())


def question_of(parts: Iterable[Part]) -> str:
    """Names what a conversation is about. Toban's own prompts may change between releases."""
    materials = [(each.tag, each.content) for each in parts if isinstance(each, Material)]
    return hashlib.sha256(ascii(materials).encode()).hexdigest()[:16]
