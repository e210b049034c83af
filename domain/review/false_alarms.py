"""Entries of `review.false_alarms` that name one finding. Models read the words, and code the id."""

import re
from collections.abc import Iterable

from domain.review.finding import Finding
from domain.review.merge import likeness

_OFFERED = re.compile(r".+?: (?P<title>.+) \(\S+\)")


def entry_for(finding: Finding) -> str:
    said = " ".join(f"{finding.place.path}: {finding.title} ({finding.id})".split())
    return "".join(filter(str.isprintable, said))


def entry_naming(finding: Finding, entries: Iterable[str]) -> str | None:
    """Another problem on the same line has the same id, so a title must be alike too."""
    for entry in entries:
        offered = _OFFERED.fullmatch(entry)
        if finding.id in entry and (not offered or likeness(offered["title"], finding.title)):
            return entry
    return None
