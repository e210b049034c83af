"""Whether a merge undoes what a pull request's own commits did.

Git compares only the two tips with their ancestor. So it cannot see what one commit added and a
later one removed. If the base gets the first commit's change by another way, such as a squash
merge of a stacked parent, git's merge brings it back without a conflict.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple


class Version(NamedTuple):
    """A file at one commit. An absent one has its own mode and no content."""

    mode: str
    content: bytes

    @property
    def lines(self) -> set[bytes]:
        return set(self.content.splitlines())

    @property
    def traits(self) -> set[object]:
        """Neighbouring lines show a change of order, and one to a line that occurs twice."""
        neighbours = pairwise((None, *self.content.splitlines(), None))
        return {self.mode, *self.lines, *neighbours}


def is_undone(steps: Iterable[tuple[Version, Version]], ours: Version, merged: Version) -> bool:
    """`steps` hold the file before and after each of the pull request's commits."""
    if ours == merged:
        return False
    # A line that is somewhere in both, such as `else:`, shows nothing.
    suspects = (merged.traits - ours.traits) | (ours.lines - merged.lines)
    added, removed = set[object](), set[object]()
    for before, after in steps:
        had, has = before.traits & suspects, after.traits & suspects
        added |= has - had
        removed |= had - has
    return bool(added & removed)
