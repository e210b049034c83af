"""Every request names a mark, such as `mid17_3`: a line to add to one file.

Its first letters say what it is, and the first number is its sequence's seed. So a line on the
branch or a word in a reply can be traced to whoever asked for it.
"""

import re

FILE = "notes.md"
NEVER_MIND = "Never mind."
_MARK = re.compile(r"\b(?:low|mid|high|ask|told|own|mend)\d+_\d+\b")


def marks_in(text):
    return _MARK.findall(text)


def asked_for(comments):
    """The marks that a thread's comments want, in the end."""
    return marks_in("\n".join(comments).rpartition(NEVER_MIND)[2])


def lines_among(marks):
    """Without questions, and without the owner's own replies."""
    return [mark for mark in marks if not mark.startswith(("ask", "own"))]


def changed_lines(patch):
    return sorted(re.findall(r"(?m)^[-+](?![-+]).*", patch))


def risk_of(marks):
    kinds = {mark.rstrip("0123456789_") for mark in marks}
    return "high" if "high" in kinds else "medium" if "mid" in kinds else "low"


def seed_in(text):
    return int(re.search(r"\b(?:line|low|mid|high|ask|told)(\d+)_\d+\b", text)[1])
