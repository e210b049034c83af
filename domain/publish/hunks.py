"""The lines of a diff that GitHub lets a comment stand on."""

import re
from collections.abc import Sequence

_HEADER = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def read_hunks(patch: str) -> list[range]:
    """Each hunk's lines in the new file, context included."""
    return [
        range(int(start), int(start) + int(length or 1)) for start, length in _HEADER.findall(patch)
    ]


def within_one_hunk(hunks: Sequence[range], first: int, last: int) -> bool:
    return any(first in hunk and last in hunk for hunk in hunks)
