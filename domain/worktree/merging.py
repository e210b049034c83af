"""What a merge's conflicts are, and which of them code can settle."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import groupby

_HUNK = re.compile(
    r"^<{7} .*\n(?P<ours>(?s:.*?))^\|{7} .*\n(?P<ancestor>(?s:.*?))^={7}\r?\n(?P<theirs>(?s:.*?))^>{7} .*\n?",
    re.MULTILINE,
)
_MARKER = re.compile(r"^(?:[<|>]{7}(?: .*)?|={7})\r?$", re.MULTILINE)
_CHANGELOG = re.compile(
    r"(?:^|/)(?:change(?:log|s)|history|news|release[-_]?notes)(?:\.(?:md|rst|txt|adoc))?$",
    re.IGNORECASE,
)
# A heading on either side means a release, and then the place of an entry is a decision.
_HEADING = re.compile(r"^(?:#{1,6} |[=~^-]{3,}\s*$|v?\d+\.\d+)", re.MULTILINE)
_MIGRATION = re.compile(
    r"(?P<folder>(?:.*/)?[^/]*migrat[^/]*/(?:.*/)?)[Vv]?(?P<number>\d+)[_.-][^/]*"
)
_AROUND = 8


def is_changelog(path: str) -> bool:
    return bool(_CHANGELOG.search(path))


def with_both_entries(text: str) -> str | None:
    """A changelog to which both sides only added entries. None for any other conflict."""
    hunks = list(_HUNK.finditer(text))
    if not hunks or any(
        h["ancestor"].strip() or _HEADING.search(h["ours"] + h["theirs"]) for h in hunks
    ):
        return None
    return _HUNK.sub(lambda hunk: hunk["theirs"] + hunk["ours"], text)


def has_markers(text: str, *sides: str) -> bool:
    """A line that only looks like one, such as a heading's underline, is in one of the sides too."""
    known = sum((Counter(_MARKER.findall(side)) for side in sides), Counter[str]())
    return bool(Counter(_MARKER.findall(text)) - known)


def conflicted_lines(text: str) -> str:
    """Every hunk whole, numbered, with the lines around it."""
    lines, shown = text.split("\n"), set[int]()
    for hunk in _HUNK.finditer(text):
        first = text.count("\n", 0, hunk.start())
        shown.update(range(first - _AROUND, first + hunk[0].count("\n") + _AROUND))
    runs = groupby(enumerate(lines), key=lambda each: each[0] in shown)
    return "\n…\n".join(
        "\n".join(f"{n + 1} {line}" for n, line in run) for wanted, run in runs if wanted
    )


def clashing_migrations(ours: Iterable[str], theirs: Collection[str]) -> list[tuple[str, str]]:
    """Of the files that each side added, the pairs that have one number in one folder."""

    def place(path: str) -> tuple[str, int] | None:
        found = _MIGRATION.fullmatch(path)
        return (found["folder"], int(found["number"])) if found else None

    taken = {place(path): path for path in theirs if place(path)}
    return [
        (path, taken[place(path)]) for path in ours if place(path) in taken and path not in theirs
    ]
