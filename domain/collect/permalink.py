"""The address of a Slack message. On a row, it is how another installation finds the thread."""

import re

from domain.slack.thread import SlackThread

_PERMALINK = re.compile(
    r"https?://\S+/archives/(?P<channel>\w+)/p(?P<seconds>\d+)(?P<fraction>\d{6})"
    r"(?:\?thread_ts=(?P<thread>\d+\.\d{6}))?",
    re.ASCII,
)


def permalink(site: str, thread: SlackThread, ts: str) -> str:
    link = f"{site.rstrip('/')}/archives/{thread.channel}/p{ts.replace('.', '')}"
    return link if ts == thread.ts else f"{link}?thread_ts={thread.ts}&cid={thread.channel}"


def thread_linked_by(text: str) -> SlackThread | None:
    """Only a link that the text begins with: one further on may be anybody's."""
    if not (found := _PERMALINK.match(text)):
        return None
    ts = found["thread"] or f"{found['seconds']}.{found['fraction']}"
    return SlackThread(channel=found["channel"], ts=ts)
