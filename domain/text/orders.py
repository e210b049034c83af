"""GitHub and CI obey some words in commits and pull requests. A model's text must give no order."""

import re
from collections.abc import Collection

from domain.text.markdown import without_pings

_CLOSES = re.compile(
    r"(?P<keyword>(?<![a-z])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:*_]*)"
    r"(?P<issue>[\[<(]?(?:(?P<elsewhere>[\w.-]+/[\w.-]+#|https?://\S+?/(?:issues|pull)/)|#|GH-)"
    r"(?P<number>\d+))",
    re.IGNORECASE,
)
_SKIPS_CI = re.compile(
    r"\[\s*((?:skip|no)[\s_-][\w\s-]{1,20}|[\w\s-]{1,20}[\s_-]skip)\s*\]", re.IGNORECASE
)
_SKIP_MARKERS = re.compile(r"(skip)-(checks)(?=\s*:)|\*{3}(NO)_(CI)\*{3}", re.IGNORECASE)


def closed_by(text: str) -> set[int]:
    """The issues of its own repository that the text would close."""
    return {int(found["number"]) for found in _CLOSES.finditer(text) if not found["elsewhere"]}


def without_orders(text: str, may_close: Collection[int] = ()) -> str:
    """It closes no other issue and skips no CI, and reads nearly as before."""

    def apart(found: re.Match[str]) -> str:
        if not found["elsewhere"] and int(found["number"]) in may_close:
            return found[0]
        return f"{found['keyword'].rstrip()} issue {found['issue']}"

    text = _SKIPS_CI.sub(r"(\1)", _CLOSES.sub(apart, text))
    return _SKIP_MARKERS.sub(lambda found: " ".join(filter(None, found.groups())), text)


def without_orders_or_mentions(text: str, may_close: Collection[int] = ()) -> str:
    """For a commit message or a title, where no Markdown sets code apart from a mention."""
    return without_pings(without_orders(text, may_close))
