"""What a collect pass reports."""

from typing import Literal

from domain.tasks.task import Kind
from domain.value import Value

COLLECT_WORKFLOW = "collect"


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
