"""A diff as GitHub sees it: files, hunks, and the lines that can take a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}
HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class Row:
    """A line of a patch. A side on which the line does not exist has no number."""

    position: int
    hunk: int
    """The position of its hunk's header."""
    left: int | None
    right: int | None


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    status: str
    blob: str
    patch: str
    """Empty for a binary file or a bare rename."""

    @cached_property
    def rows(self) -> list[Row]:
        rows = []
        hunk = left = right = 0
        for position, text in enumerate(self.patch.split("\n")):
            if header := HUNK_HEADER.match(text):
                hunk, left, right = position, int(header[1]), int(header[2])
            elif text.startswith((" ", "-", "+")):
                old, new = text[0] != "+", text[0] != "-"
                rows.append(Row(position, hunk, left if old else None, right if new else None))
                left, right = left + old, right + new
        return rows

    @property
    def additions(self) -> int:
        return sum(row.left is None for row in self.rows)

    @property
    def deletions(self) -> int:
        return sum(row.right is None for row in self.rows)

    def row_at(self, side: str, line: int) -> Row | None:
        on_left = side == "LEFT"
        return next((r for r in self.rows if (r.left if on_left else r.right) == line), None)

    def hunk_up_to(self, row: Row) -> str:
        return "\n".join(self.patch.split("\n")[row.hunk : row.position + 1])

    def follow(self, line: int) -> int | None:
        """Where an old line is now, or None if it was changed."""
        shift = 0
        for row in self.rows:
            if row.left == line:
                return row.right
            if row.left and row.left > line:
                break
            if row.left and row.right:
                shift = row.right - row.left
        return line + shift


def parse(output: str) -> Iterator[FileDiff]:
    """Reads `git diff --raw -z --patch`."""
    names, _, text = output.partition("\0\0")
    fields = iter(names.split("\0") if names else ())
    sections = iter(re.split(r"(?:^|\n)diff --git ", text.removesuffix("\n"))[1:])
    for summary in fields:
        *_, old_blob, new_blob, code = summary.split()
        old_path = next(fields)
        path = next(fields) if code[0] == "R" else old_path
        section = next(sections)
        if code == "T":  # git prints a change of type as a removal and then an addition
            section = next(sections)
        _, marker, hunks = section.partition("\n@@ ")
        blob = old_blob if code == "D" else new_blob
        yield FileDiff(path, old_path, STATUSES[code[0]], blob, marker.lstrip() + hunks)
