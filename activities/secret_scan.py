"""Looking for secrets in the lines that a change adds."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from activities.secret_shapes import KEY_LINE, NAMED
from activities.secrets import OWN, redact, scan
from domain.risk.lines import split_lines
from domain.risk.paths import is_lock_file
from domain.worktree.change import FileChange

_ALLOWED = re.compile(r"pragma: ?allowlist[ -]nextline[ -]secret")


def find_secrets(changes: Sequence[FileChange]) -> list[str]:
    """One entry for each added line that holds a secret: path, line and kind, never the secret."""
    tracked = {
        change.old_text[secret.start : secret.end]
        for change in changes
        for secret in scan(change.old_text)
    }
    found = []
    for change in changes:
        kinds = dict[int, str]()
        for number, kind in _secrets_in(change, tracked):
            kinds.setdefault(number, kind)
        found += [f"{redact(change.path)}:{number}: {kinds[number]}" for number in sorted(kinds)]
    return found


def _secrets_in(change: FileChange, tracked: set[str]) -> Iterator[tuple[int, str]]:
    """A value that the changed files already held is not leaked by editing or moving its line."""
    lines, added = split_lines(change.new_text), change.lines.added
    text = "\n".join(lines)
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    passed_over = (KEY_LINE, NAMED) if is_lock_file(change.path) else (KEY_LINE,)
    for secret in scan(text) if added else ():
        if bisect_right(starts, secret.start) not in added or secret.kind in passed_over:
            continue
        number = bisect_right(starts, secret.start if secret.header is None else secret.header)
        allowed = number > 1 and number - 1 not in added and _ALLOWED.search(lines[number - 2])
        if secret.kind == OWN or not (allowed or text[secret.start : secret.end] in tracked):
            yield number, secret.kind
