"""What a look is asked, and what it reports."""

from typing import Literal

from domain.collect.event import SlackEvent
from domain.collect.hint import Hint
from domain.queue.trigger import Trigger
from domain.settings import Settings
from domain.tasks.task import Kind
from domain.value import Value

LOOK = "look"


class LookRequest(Value):
    settings: Settings
    at: Literal["everything", "watches", "webhook", "slack_event", "command"] = "everything"
    """Only a look at everything moves Slack's cursors. It finds whatever the others miss."""
    hints: tuple[Hint, ...] = ()
    """A webhook's."""
    event: SlackEvent | None = None
    triggers: tuple[Trigger, ...] = ()
    """What a command has decided already."""


class Found(Value):
    kind: Kind
    title: str
    link: str
    recovery: bool = False


class Left(Value):
    pull_request: str
    reason: str


class Collected(Value):
    source: Literal["slack", "github"]
    found: tuple[Found, ...] = ()
    """What was new to the queue."""
    left: tuple[Left, ...] = ()
    """Pull requests that were looked at and ask for nothing."""
    problems: tuple[str, ...] = ()
    """What could not be read. The next pass takes it up."""
