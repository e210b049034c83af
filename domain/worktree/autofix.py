"""Which lines of a diff the repository's `lint_fix` wrote."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator


def autofixed_lines(diff: str, edits: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """By file, each with its sign. An edit that the agent has since overwritten is not among them."""
    left = Counter(line for patch in edits for line in _changed_lines(patch))
    found = defaultdict(list)
    for path, line in _changed_lines(diff):
        if left[path, line]:
            left[path, line] -= 1
            found[path].append(line)
    return {path: tuple(lines) for path, lines in found.items()}


def path_in(head: str) -> str:
    """From the lines of one file's patch that stand before its first hunk."""
    named = re.findall(r'(?m)^(?:--- "?a|\+\+\+ "?b)/(.*?)"?\t?$', head)
    return named[-1] if named else ""


def _changed_lines(patch: str) -> Iterator[tuple[str, str]]:
    for file in re.split(r"(?m)^diff --git ", patch.replace("\r\n", "\n")):
        head, _, hunks = file.partition("\n@@ ")
        path = path_in(head)
        yield from ((path, line) for line in hunks.split("\n")[1:] if line.startswith(("+", "-")))
