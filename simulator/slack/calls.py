"""One call of a Web API method: who makes it, its arguments, and how it fails."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from simulator.slack.workspace import Channel, Json, Message, Person, Workspace

T = TypeVar("T")


class Failed(Exception):
    """Answered with HTTP 200 and `ok: false`."""

    def __init__(self, error: str, **details: Any) -> None:
        super().__init__(error)
        self.body = {"ok": False, "error": error, **details}


@dataclass(frozen=True)
class Token:
    kind: Literal["bot", "user", "app"]
    person: Person
    scopes: set[str]


@dataclass(frozen=True)
class MethodCall:
    workspace: Workspace
    token: Token
    arguments: Json

    def need(self, scope: str) -> None:
        if scope not in self.token.scopes:
            provided = ",".join(sorted(self.token.scopes))
            raise Failed("missing_scope", needed=scope, provided=provided)

    def text(self, name: str, default: str = "") -> str:
        return str(self.arguments.get(name) or default)

    def required(self, name: str) -> str:
        if not self.text(name):
            problem = f"[ERROR] missing required field: {name}"
            raise Failed("invalid_arguments", response_metadata={"messages": [problem]})
        return self.text(name)

    def flag(self, name: str) -> bool:
        return self.text(name).lower() in ("1", "true")

    def number(self, name: str, default: int) -> int:
        if not self.text(name, "0").isdigit():
            raise Failed("invalid_arguments")
        return int(self.text(name, "0")) or default

    def structure(self, name: str) -> Any:
        """An argument that is JSON itself, or JSON inside a string."""
        value = self.arguments.get(name)
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError:
            raise Failed(f"invalid_{name}_format") from None

    def channel(self, id_: str | None = None) -> Channel:
        """A private channel does not exist for those outside it."""
        channel = self.workspace.channels.get(id_ or self.required("channel"))
        if channel is None or not self.sees(channel):
            raise Failed("channel_not_found")
        return channel

    def sees(self, channel: Channel) -> bool:
        return channel.kind == "channel" or self.token.person in channel.members

    def message(self, ts_argument: str, error: str = "message_not_found") -> Message:
        message = self.channel().by_ts.get(self.required(ts_argument))
        if message is None:
            raise Failed(error)
        return message

    def person(self, id_: str) -> Person:
        if id_ not in self.workspace.people:
            raise Failed("user_not_found")
        return self.workspace.people[id_]

    def cursor(self) -> str:
        """The position that `paging` gave out, or nothing on the first page."""
        try:
            text = base64.b64decode(self.text("cursor"), validate=True).decode()
        except ValueError:
            raise Failed("invalid_cursor") from None
        if text and not text.startswith("next:"):
            raise Failed("invalid_cursor")
        return text.removeprefix("next:")

    def page_size(self, default: int = 100) -> int:
        return min(self.number("limit", default), self.workspace.behaviour.page_size)

    def page(self, items: Sequence[T]) -> tuple[Sequence[T], Json]:
        start = int(self.cursor() or 0)
        end = start + self.page_size()
        return items[start:end], paging(str(end) if end < len(items) else "")


def paging(position: str) -> Json:
    cursor = base64.b64encode(f"next:{position}".encode()).decode() if position else ""
    return {"response_metadata": {"next_cursor": cursor}}
