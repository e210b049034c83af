"""Labelled texts in a medium with little room."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

Section = tuple[str, str]
"""A label and its text."""
Measure = Callable[[str], int]

_LEAST_SHARE = 200


def in_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def cut(text: str, room: int, mark: str, size: Measure = len) -> str:
    """All of it, or else as much of its start as fits together with the mark."""
    if size(text) <= room:
        return text
    fits = bisect_right(range(room), room - size(mark), key=lambda end: size(text[: end + 1]))
    return text[:fits] + mark


def fit(sections: Sequence[Section], room: int, mark: str, size: Measure = len) -> list[Section]:
    """The longest are cut first, so that one text cannot crowd out the rest. Then the last go."""
    sizes = [(size(label), size(text)) for label, text in sections]

    def needed(share: int) -> int:
        return sum(label + min(text, share) for label, text in sizes)

    share = max(_LEAST_SHARE, bisect_right(range(room + 1), room, key=needed) - 1)
    kept = []
    for label, text in sections:
        short = cut(text, share, mark, size)
        if (room := room - size(label) - size(short)) < 0:
            break
        kept.append((label, short))
    return kept
