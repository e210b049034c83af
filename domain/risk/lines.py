"""Which lines differ between two texts, and which lines enclose which."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

BOM = "\ufeff"

# difflib is quadratic or worse, so it only sees short stretches. Longer ones count as changed.
_LONGEST_ALIGNED = 100


class ChangedLines(NamedTuple):
    """Lines by number, counted from 1. A line that moved is both removed and added."""

    removed: dict[int, str]
    added: dict[int, str]

    def both(self) -> list[str]:
        return [*self.removed.values(), *self.added.values()]


def plain(text: str) -> str:
    """The text without a BOM, and with a line feed at the end of every line."""
    text = text.removeprefix(BOM).replace("\r\n", "\n")
    return text if text.endswith("\n") or not text else f"{text}\n"


def split_lines(text: str) -> list[str]:
    return plain(text).split("\n")[:-1]


def changed_lines(old_text: str, new_text: str) -> ChangedLines:
    old, new = split_lines(old_text), split_lines(new_text)
    removed, added = dict(enumerate(old, 1)), dict(enumerate(new, 1))
    anchors = _anchors(old, new)
    kept = list(anchors)
    for (i, j), (next_i, next_j) in pairwise([(-1, -1), *anchors, (len(old), len(new))]):
        kept += (
            (i + 1 + a, j + 1 + b) for a, b in _align(old[i + 1 : next_i], new[j + 1 : next_j])
        )
    for i, j in kept:
        del removed[i + 1], added[j + 1]
    return ChangedLines(removed, added)


def parents(lines: Sequence[str]) -> list[int | None]:
    """For each line, the index of the nearest line above it that is indented less."""
    found: list[int | None] = []
    open_lines: list[tuple[int, int]] = []
    for index, line in enumerate(lines):
        body = line.lstrip()
        # A lone `{` or the `) -> int:` of a long signature continues the line that began it.
        if not body or body[0] in "{)":
            found.append(open_lines[-1][1] if open_lines else None)
            continue
        indent = len(line) - len(body)
        while open_lines and open_lines[-1][0] >= indent:
            open_lines.pop()
        found.append(open_lines[-1][1] if open_lines else None)
        open_lines.append((indent, index))
    return found


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that occur once on each side (patience sorting)."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    source = {place[line]: i for i, line in enumerate(old) if line in place}
    piles: list[int] = []
    before: dict[int, int | None] = {}
    for j in source:
        pile = bisect_left(piles, j)
        before[j] = piles[pile - 1] if pile else None
        piles[pile : pile + 1] = [j]
    run = []
    last = piles[-1] if piles else None
    while last is not None:
        run.append((source[last], last))
        last = before[last]
    return run[::-1]


def _align(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        yield start, start
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
        yield old_end, new_end
    if start < min(old_end, new_end) and max(old_end, new_end) - start <= _LONGEST_ALIGNED:
        matcher = SequenceMatcher(None, old[start:old_end], new[start:new_end], autojunk=False)
        for i, j, size in matcher.get_matching_blocks():
            yield from ((start + i + step, start + j + step) for step in range(size))
