"""Applying GitHub's suggestion blocks by code."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from domain.review.rows import rows_of
from domain.risk.lines import BOM
from domain.worktree.change import FileChange

_ONLY_A_BLOCK = re.compile(
    r"(?P<fence>`{3,})suggestion[ \t]*\n(?P<lines>(?:(?![ ]{0,3}(?P=fence)).*\n)*)(?P=fence)`*"
)


class Edit(NamedTuple):
    first: int
    last: int
    lines: str


def suggested_lines(body: str) -> str | None:
    """None unless the comment is one block and nothing else. Empty deletes the lines."""
    found = _ONLY_A_BLOCK.fullmatch(body.replace("\r\n", "\n").strip())
    return found["lines"] if found else None


def follow(edit: Edit, then: str, now: str) -> Edit | None:
    """The same edit for the file as it is now. None if any of its lines has changed."""
    rows = rows_of(FileChange(path="", old_text=then, new_text=now))
    own = [row for row in rows if row.mark != "+" and edit.first <= row.old <= edit.last]
    if len(own) != edit.last - edit.first + 1 or any(row.mark == "-" for row in own):
        return None
    together = own[-1].new - own[0].new == edit.last - edit.first
    return edit._replace(first=own[0].new, last=own[-1].new) if together else None


def overlap(one: Edit, other: Edit) -> bool:
    return one.first <= other.last and other.first <= one.last


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The file keeps its line ends, its byte order mark, and the lack of a last line end."""
    mark = BOM if text.startswith(BOM) else ""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text.removeprefix(BOM))
    for edit in sorted(edits, reverse=True):
        new = edit.lines.removeprefix(BOM)
        if "\r\n" in "".join(lines[max(edit.first - 2, 0) : edit.first]):
            new = new.replace("\n", "\r\n")
        if not lines[edit.last - 1].endswith("\n"):
            new = new.removesuffix("\n").removesuffix("\r")
        lines[edit.first - 1 : edit.last] = [new]
    return mark + "".join(lines)


def still_holds(before: str, suggested: str, now: str) -> bool:
    """Whether the lines that suggestions added are still there, and those they removed still gone."""
    old, wanted, found = (Counter(text.splitlines()) for text in (before, suggested, now))
    kept = all(found[line] >= wanted[line] for line in wanted - old if line.strip())
    return kept and all(found[line] <= wanted[line] for line in old - wanted if line.strip())
