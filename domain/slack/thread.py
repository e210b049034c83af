"""A place in Slack."""

from domain.value import Value


class SlackThread(Value):
    channel: str
    ts: str
    """Of the thread's first message."""
