"""Whether a changed name only had its spelling corrected, and who else uses it."""

import re
from typing import NamedTuple

from domain.risk.languages import language_of
from domain.risk.lexing import TokenKind, Unproven, tokenize
from domain.risk.lines import plain
from domain.risk.paths import FileRole, role_of
from domain.risk.spelling import is_respelling
from domain.risk.words import words

# Test runners, frameworks and runtimes find these by name.
_FOUND_BY_NAME = re.compile(r"__\w+__|main|init|(?i:set_?up|tear_?down)\w*")
_TEST_NAME = re.compile(r"test|Test|Benchmark|Example|Fuzz")


class Rename(NamedTuple):
    old: str
    new: str


def check_respelled_name(rename: Rename, line: int) -> None:
    old, new = (words(name).split() for name in rename)
    if len(old) == len(new):
        changed = [(a, b) for a, b in zip(old, new, strict=True) if a != b]
        small = len(changed) <= 2 and all(
            a.isalpha() and len(a) > 2 and is_respelling(a, b) for a, b in changed
        )
    else:
        small = "".join(old) == "".join(new)
    if (
        not small
        or _visibility(rename.old) != _visibility(rename.new)
        or any(map(_FOUND_BY_NAME.fullmatch, rename))
    ):
        raise Unproven(f"`{rename.old}` becomes `{rename.new}` on line {line}")


def _visibility(name: str) -> tuple[int, bool, bool]:
    """What the start of a name tells a compiler or a test runner."""
    return len(name) - len(name.lstrip("_")), name[0].isupper(), is_test_name(name)


def is_test_name(name: str) -> bool:
    return bool(_TEST_NAME.match(name))


def holds_name(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![A-Za-z0-9_]){re.escape(name)}(?![A-Za-z0-9_])", text))


def uses_name(path: str, text: str, name: str) -> bool:
    """Whether the file's code has the name. The same word in a comment or a sentence is no use."""
    if not holds_name(text, name) or role_of(path) is FileRole.PROSE:
        return False
    if not (language := language_of(path, text)):
        return True
    try:
        tokens = tokenize(plain(text), language)
    except Unproven:
        return True
    return any(
        holds_name(token.text, name)
        and not (
            token.kind in (TokenKind.STRING, TokenKind.TEXT)
            and re.search(r"\w \w", token.text)
            and "{" not in token.text
        )
        for token in tokens
        if name in token.text and token.kind not in (TokenKind.COMMENT, TokenKind.DOCSTRING)
    )
