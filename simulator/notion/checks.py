"""Errors, and the checks that every request body is made of."""

import re
from collections.abc import Collection
from typing import Any

Json = dict[str, Any]

MAX_ITEMS, MAX_TEXT = 100, 2000
_STYLES = ("bold", "italic", "strikethrough", "underline", "code")
_NAMES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean"}


class Refused(Exception):
    def __init__(self, message: str, status: int = 400, code: str = "validation_error") -> None:
        super().__init__(message)
        self.status, self.code = status, code


def invalid(at: str, problem: str) -> Refused:
    return Refused(f"body failed validation: {at} should be {problem}.")


def typed(value: Any, kind: type, at: str) -> Any:
    if not isinstance(value, kind):
        raise invalid(at, f"{_NAMES[kind]}, instead was `{value!r:.60}`")
    return value


def fields(value: Any, at: str, allowed: Collection[str]) -> Json:
    checked: Json = typed(value, dict, at)
    for key in checked.keys() - set(allowed):
        raise invalid(f"{at}.{key}", "not present")
    return checked


def array(value: Any, at: str) -> list[tuple[Any, str]]:
    """The items of an array, each with its own path."""
    if len(typed(value, list, at)) > MAX_ITEMS:
        raise invalid(f"{at}.length", f"≤ `{MAX_ITEMS}`, instead was `{len(value)}`")
    return [(item, f"{at}[{i}]") for i, item in enumerate(value)]


def string(value: Any, at: str, limit: int = MAX_TEXT) -> str:
    """Length is counted as JavaScript does, so an emoji counts twice."""
    length = len(typed(value, str, at).encode("utf-16-le", "surrogatepass")) // 2
    if length > limit:
        raise invalid(f"{at}.length", f"≤ `{limit}`, instead was `{length}`")
    return str(value)


def kind_of(value: Json, at: str, kinds: Collection[str]) -> str:
    """The one key that says what an object is. A `type` beside it must agree."""
    present = [key for key in value if key in kinds]
    if len(present) != 1 or value.get("type", present[0]) != present[0]:
        raise invalid(at, f"defined by exactly one of {', '.join(sorted(kinds))}")
    return present[0]


def rich_text(value: Any, at: str) -> list[Json]:
    """Rich text as it is read back."""
    return [_run(item, where) for item, where in array(value, at)]


def plain(runs: list[Json]) -> str:
    return "".join(run["plain_text"] for run in runs)


def runs_of(text: str) -> list[Json]:
    """What a person types, as it would be sent."""
    step = MAX_TEXT // 2
    return [{"text": {"content": text[i : i + step]}} for i in range(0, len(text), step)]


def _run(item: Any, at: str) -> Json:
    fields(item, at, ("type", "text", "annotations", "plain_text", "href"))
    text = fields(item[kind_of(item, at, ["text"])], f"{at}.text", ("content", "link"))
    content, url = string(text.get("content"), f"{at}.text.content"), None
    if (link := text.get("link")) is not None:
        url = string(typed(link, dict, f"{at}.text.link").get("url"), f"{at}.text.link.url")
        if not re.fullmatch(r"(https?://|mailto:)\S+", url):
            raise Refused("Invalid URL for link")
    styles = fields(item.get("annotations", {}), f"{at}.annotations", (*_STYLES, "color"))
    return {
        "type": "text",
        "text": {"content": content, "link": {"url": url} if url else None},
        "annotations": {**dict.fromkeys(_STYLES, False), "color": "default", **styles},
        "plain_text": content,
        "href": url,
    }
