"""The reviewers that can be asked for on GitHub."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal, TypeVar, get_args

from domain.value import BadInput

Bot = Literal["copilot", "codex"]
NameT = TypeVar("NameT", bound=str)

BOTS: tuple[Bot, ...] = get_args(Bot)
COPILOT = "copilot-pull-request-reviewer[bot]"
CODEX_MENTION = "@codex review"

# Copilot signs a review with one login and its inline comments with another.
_LOGINS = {"copilot": (COPILOT, "copilot[bot]"), "codex": ("chatgpt-codex-connector[bot]",)}


class NoneIsMixed(BadInput):
    def __init__(self, option: str, others: Sequence[str]) -> None:
        super().__init__(f"{option} mixes none with {', '.join(others)}; give one or the other")
        self.others = others


def logins_of(bots: Iterable[str]) -> tuple[str, ...]:
    """As an allow list takes them."""
    return tuple(login for bot in bots for login in _LOGINS[bot])


def parse_names(option: str, written: Iterable[str], known: Sequence[NameT]) -> tuple[NameT, ...]:
    """Names between commas, or `none`."""
    text = unicodedata.normalize("NFKC", ",".join(written)).lower()
    words = list(dict.fromkeys(re.findall(r"[^\s,、]+", text)))
    if unknown := [word for word in words if word not in (*known, "none")]:
        raise BadInput(f"{option} does not know {unknown[0]!r}; choose {', '.join(known)} or none")
    names = tuple(name for word in words for name in known if name == word)
    if names and "none" in words:
        raise NoneIsMixed(option, names)
    return names
