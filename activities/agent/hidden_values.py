"""Editing files whose secrets the model sees only as a placeholder.

Where the model keeps a placeholder, the file keeps its value. Any other placeholder is refused.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

from anthropic.lib.tools import ToolError

from activities.git.worktree import Worktree
from activities.secrets import REDACTED, redact, split_at_secrets

_STANDS_FOR = f"{REDACTED} stands for a hidden value, and must not get into a file."
_UNCLEAR = (
    f"Nothing was written. {_STANDS_FOR} It is not clear which of this file's values is meant. "
    "Use edit, change one such line at a time, and add no new one. "
    "If you mean the word itself, spell it another way."
)

Values = tuple[str, ...]


def with_hidden_values(file: Path, given: dict[str, Any]) -> dict[str, Any]:
    """The input of an edit or a write, with the file's own values in place of the placeholders."""
    old, new, content = (
        str(given.get(key, "")).replace("\r\n", "\n")
        for key in ("old_string", "new_string", "content")
    )
    if REDACTED not in old + new + content:
        return given
    stored = file.read_bytes() if file.is_file() else b""
    real = stored.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    shown = redact(real)
    if shown == real and REDACTED in real:
        return given  # The file uses the word itself, and hides nothing.
    lines = list(zip(shown.split("\n"), _values_by_line(real), strict=True))
    if "old_string" not in given:
        return given | {"content": _filled(content, lines)}
    count = shown.count(old) if old else 0
    if count == 0 or (count > 1 and not given.get("replace_all")):
        raise ToolError(f"old_string must occur once, but occurs {count} times. {_STANDS_FOR}")
    # The edit is widened to whole lines, whose values are known.
    first = shown.count("\n", 0, shown.index(old))
    last = shown.count("\n", 0, shown.rindex(old) + len(old))
    touched = lines[first : last + 1]
    edited = "\n".join(line for line, _ in touched).replace(old, new)
    return given | {
        "old_string": "\n".join(real.split("\n")[first : last + 1]),
        "new_string": _filled(edited, touched),
    }


def _values_by_line(text: str) -> list[Values]:
    """What each placeholder of a line stands for. The word itself stands for itself."""
    lines: list[Values] = [()]
    for plain, secret in split_at_secrets(text):
        for index, part in enumerate(plain.split("\n")):
            lines += [()] * bool(index)
            lines[-1] += (REDACTED,) * part.count(REDACTED)
        lines[-1] += (secret,) * bool(secret)
    return lines


def _filled(text: str, before: list[tuple[str, Values]]) -> str:
    """A line is known by its text. One changed line is known by being the only one."""
    had, wanted = defaultdict[str, list[Values]](list), defaultdict[str, list[int]](list)
    for line, values in before:
        if values:
            had[line.strip()].append(values)
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if REDACTED in line:
            wanted[line.strip()].append(index)
    gone, fresh = had.keys() - wanted.keys(), wanted.keys() - had.keys()
    if len(gone) == len(fresh) == 1:
        [was], [now] = gone, fresh
        # With other text between them, two placeholders may have changed places.
        if was.split(REDACTED)[1:-1] == now.split(REDACTED)[1:-1]:
            had[now] = had[was]
    for line, places in wanted.items():
        known = had[line][:1] * len(places) if len(set(had[line])) == 1 else had[line]
        if len(known) != len(places) or any(len(each) != line.count(REDACTED) for each in known):
            raise ToolError(_UNCLEAR)
        for index, values in zip(places, known, strict=True):
            parts = zip(lines[index].split(REDACTED), (*values, ""), strict=True)
            lines[index] = "".join(plain + value for plain, value in parts)
    return "\n".join(lines)


def undo_written_placeholders(worktree: Worktree, commit: str, before: str, after: str) -> None:
    """For a command, which took the files from one tree to the other."""
    options = ("--text", "--unified=0", "--no-ext-diff", "--no-textconv")
    patch = worktree.clone.git.run("diff", *options, f"-S{REDACTED}", before, after)
    signs = {b"+": 1, b"-": -1}
    word = REDACTED.encode()
    if sum(signs.get(line[:1], 0) * line.count(word) for line in patch.split(b"\n")) > 0:
        worktree.restore(commit, before)
        raise ToolError(
            f"What this command changed was undone. {_STANDS_FOR} "
            "Use edit, which keeps the values that a file has."
        )
