"""Whether a name is the code's own to respell, judged by the tokens around each use.

A field may be a column or a key on the wire, a method may override, and a decorator may publish
a function's name and its parameters. None of these counts as the code's own.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from domain.risk.languages import Language
from domain.risk.layout import Piece
from domain.risk.lexing import bracket_step
from domain.risk.lines import parents

_FUNCTION_WORDS = {"def", "function", "func", "fn", "fun"}
_DECLARING_WORDS = {
    *_FUNCTION_WORDS,
    *(
        "class",
        "struct",
        "interface",
        "trait",
        "type",
        "let",
        "const",
        "var",
        "val",
        "mut",
        "for",
        "as",
    ),
}
_TYPES_COME_FIRST = {"java", "c", "cpp", "csharp", "dart"}
_SHORTHAND_KEYS = {"javascript", "typescript", "tsx", "rust"}
_NOT_TYPES = {
    "return",
    "new",
    "throw",
    "else",
    "case",
    "await",
    "goto",
    "delete",
    "import",
    "using",
}
_TYPE_HEADER = re.compile(r"\b(?:class|struct|enum|interface|impl|record|extension|object)\b[^=]*$")
_INHERITS = re.compile(
    r"\bclass\s+\w+\s*(?:\(\s*\w|[:<]\s*\w)|\b(?:extends|implements)\b|\bimpl\b.*\bfor\b"
)
_MODEL = re.compile(r"\bclass\s+\w+\W.*(?:Model|Base|Record|Entity)\b")  # it names a table
_DERIVED = re.compile(r"(?:get|set|find\w*By)[A-Z]")  # a key or a query is made of the name
_MARKED = re.compile(r"\s*(?:@\w|#\[|\[[A-Z])|.*\b(?:override|extern|native)\b")


class Declarations:
    """One file. Methods take the index of a piece that is a name."""

    def __init__(self, pieces: Sequence[Piece], lines: list[str], language: Language) -> None:
        self._pieces, self._lines, self._language = pieces, lines, language.name
        self._parents, self._openers = parents(lines), _openers(pieces)
        self._functions = {b.text for a, b in pairwise(pieces) if a.text in _FUNCTION_WORDS}

    def declares(self, index: int) -> bool:
        opener = self._open(index, "(")
        at = self._pieces[index if opener is None else opener].line - 1
        line, header = self._lines[at], self._header(at)
        if self._is_marked(at) or _MODEL.search(line):
            return False
        # An annotated class publishes even its private fields, as columns or as keys.
        parent = self._parents[at]
        if parent and _TYPE_HEADER.search(header) and self._is_marked(parent):
            return False
        if self._language == "java" and _DERIVED.match(self._text(index)):
            return False
        if opener is not None and _TYPE_HEADER.search(line):
            return False
        if _TYPE_HEADER.search(header) and "private " not in line:
            if not re.match(r"[^=]*\(", line) or _INHERITS.search(header):
                return False
            if self._text(index + 1) == "(" and line.rstrip().endswith("{"):
                return True
        return self._is_introduced(index, opener)

    def declares_member(self, index: int) -> bool:
        """Whether what is declared here can be reached through a dot."""
        is_callable = self._text(index + 1) == "(" or self._text(index - 1) == "class"
        return (is_callable or self._text(index).isupper()) and self.declares(index)

    def is_attribute(self, index: int) -> bool:
        before = self._text(index - 2) + self._text(index - 1)
        is_reached = before.endswith((".", "->", "::")) and not before.endswith("..")
        return is_reached and self._text(index - 2) not in ("self", "this")

    def is_key(self, index: int) -> bool:
        """Whether it names an argument of a function from elsewhere, or a key of an object."""
        before, after = self._text(index - 1), self._text(index + 1)
        if before not in ("(", "{", ",") or self._text(index + 2) == "=":
            return False
        if (opener := self._open(index, "(")) is not None:
            return after in ("=", ":") and self._text(opener - 1) not in self._functions
        if (opener := self._open(index, "{")) is not None and self._language != "python":
            is_shorthand = after in (",", "}") and self._language in _SHORTHAND_KEYS
            is_listed = self._text(opener - 1) in ("import", "export")
            return (after == ":" or is_shorthand) and not is_listed
        return False

    def _is_marked(self, line: int) -> bool:
        return any(map(_MARKED.match, self._lines[max(line - 1, 0) : line + 1]))

    def _is_introduced(self, index: int, opener: int | None) -> bool:
        start = index - (self._text(index - 1) in ("$", "@"))
        before, after = self._text(start - 1), self._text(index + 1) + self._text(index + 2)
        if before in _DECLARING_WORDS:
            return before != "as" or self._language == "python"
        if self._language in _TYPES_COME_FIRST:
            is_type = before.isidentifier() and before not in _NOT_TYPES
            return is_type and after[:1] in ("=", ";", ",", ")", "(", ":")
        if opener is not None:
            return before in ("(", ",") and self._text(opener - 2) in _FUNCTION_WORDS
        if self._language == "go":
            return after == ":="
        is_assigned = after.startswith("=") and after not in ("==", "=>", "=~")
        starts_line = not start or self._pieces[start - 1].line < self._pieces[start].line
        return is_assigned and starts_line and self._language in ("python", "ruby", "php")

    def _text(self, index: int) -> str:
        return self._pieces[index].text if 0 <= index < len(self._pieces) else ""

    def _open(self, index: int, bracket: str) -> int | None:
        opener = self._openers[index]
        return opener if opener is not None and self._text(opener) == bracket else None

    def _header(self, line: int) -> str:
        return "" if (parent := self._parents[line]) is None else self._lines[parent]


def _openers(pieces: Sequence[Piece]) -> list[int | None]:
    """For each piece, the index of the innermost bracket that is open around it."""
    found: list[int | None] = []
    stack: list[int] = []
    for index, piece in enumerate(pieces):
        found.append(stack[-1] if stack else None)
        step = bracket_step(piece.kind, piece.text)
        if step > 0:
            stack.append(index)
        elif step < 0 and stack:
            stack.pop()
    return found
