"""Whether a fix takes back an earlier one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from domain.review.rows import hunks, rows_of
from domain.worktree.change import FileChange

_Lines = Counter[str]


def undone_file(earlier: Sequence[FileChange], latest: Sequence[FileChange]) -> str | None:
    """The first file where it does. Rewriting an earlier fix, or moving it, is not undoing it."""
    by_path = {change.old_path or change.path: change for change in latest}
    return next(
        (
            each.path
            for each in earlier
            if each.path in by_path and _undoes(by_path[each.path], each)
        ),
        None,
    )


def _undoes(latest: FileChange, earlier: FileChange) -> bool:
    before, after = _counted(latest.old_text.split("\n")), _counted(latest.new_text.split("\n"))
    lost, gained = before - after, after - before
    deleted_outright = sum((gone for gone, new in _edits(latest) if not new), _Lines())
    return any(
        added <= lost and (removed <= gained if removed else added <= deleted_outright)
        for removed, added in _edits(earlier)
        if removed != added
    )


def _edits(change: FileChange) -> Iterator[tuple[_Lines, _Lines]]:
    for hunk in hunks(rows_of(change), context=0):
        removed, added = (_counted([row.text for row in hunk if row.mark == m]) for m in "-+")
        yield removed, added


def _counted(lines: Sequence[str]) -> _Lines:
    """Blank lines and lone brackets come and go with any edit."""
    return Counter(line.strip() for line in lines if re.search(r"\w", line))
