"""Code reduced to what carries meaning: its tokens, and the white space that counts."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from domain.risk.languages import Language, Layout
from domain.risk.lexing import Token, TokenKind, Unproven, bracket_step

# Characters that become another token when the space between them goes.
_MERGES = re.compile(
    r"""[\w$@#\\'"`]{2}|\d\.|\.\d|[-+*/%&|^=!<>:~?.]=|([-+*/&|<>:.?!#])\1"""
    r"|[-=|<?]>|<[-?]|/\*|\*/|\?[.:\[]|[=!]~|&\^|\\.|.\\|#[\[!]"
)


class Piece(NamedTuple):
    kind: TokenKind
    text: str
    line: int
    gap: str
    """What the white space before it means. Equal gaps mean the same."""


def meaningful(tokens: Sequence[Token], language: Language) -> list[Piece]:
    pieces: list[Piece] = []
    blocks = _Blocks()
    previous = Token(TokenKind.SPACE, "\n", 0)
    for token, space, column in _spaced(tokens, language):
        if language.layout is Layout.EXACT or _is_inside_scalar(previous, token, language):
            gap = space
        elif language.layout is Layout.BLOCKS and "\n" in space and not blocks.brackets:
            gap = f"\n{blocks.depth_of(space.rpartition(chr(10))[2], token.line)}"
        else:
            gap = _gap(previous, space, token, language) if pieces else ""
        if (
            language.name == "yaml"
            and previous.text == "-"
            and space.isspace()
            and "\n" not in space
        ):
            # The keys of an item line up with its first key, not with the dash.
            blocks.depth_of(" " * column, token.line)
        blocks.brackets += bracket_step(token.kind, token.text)
        text = re.sub(r"[ \t\n]+", " ", token.text) if token.kind is TokenKind.TEXT else token.text
        pieces.append(Piece(token.kind, text, token.line, gap))
        previous = token
    return list(_without_docstrings(pieces))


class _Blocks:
    def __init__(self) -> None:
        self.brackets = 0
        self._indents = [""]

    def depth_of(self, indent: str, line: int) -> int:
        if indent != self._indents[-1] and indent.startswith(self._indents[-1]):
            self._indents.append(indent)
        if indent not in self._indents:
            raise Unproven(f"the indentation of line {line} matches no block")
        del self._indents[self._indents.index(indent) + 1 :]
        return len(self._indents)


def _spaced(tokens: Sequence[Token], language: Language) -> Iterator[tuple[Token, str, int]]:
    """Each token of code, with the white space before it and its column."""
    space, column, joined = ["\n"], 0, False
    for token in tokens:
        if token.kind is TokenKind.COMMENT:
            space.append("\n" if "\n" in token.text else " ")
            if language.layout is Layout.EXACT:
                space = ["".join(space[:-1]).rstrip(" \t").removesuffix("\n")]
        elif token.kind is TokenKind.SPACE:
            space.append(re.sub("^\n", " ", token.text) if joined else token.text)
            joined = False
        elif language.name == "python" and token.text == "\\":
            joined = True
        else:
            yield token, "".join(space), column
            space = []
        _, newline, tail = token.text.rpartition("\n")
        column = len(tail) + (0 if newline else column)


def _is_inside_scalar(previous: Token, token: Token, language: Language) -> bool:
    """Within a YAML scalar of several lines, indentation and blank lines are content."""
    return language.name == "yaml" and (
        token.kind is TokenKind.LITERAL or token.kind is previous.kind is TokenKind.STRING
    )


def _gap(previous: Token, space: str, token: Token, language: Language) -> str:
    if not space:
        return ""
    left, right = previous.text[-1], token.text[0]
    if TokenKind.PREPROCESSOR in (previous.kind, token.kind):
        return "\n" if "\n" in space else " "
    if language.name == "tsx" and TokenKind.TEXT in (previous.kind, token.kind):
        return "" if "\n" in space else " "  # JSX drops white space that holds a line break
    if "\n" in space and language.layout is Layout.LINES:
        after, before = language.wraps
        if left not in after and right not in before:
            return "\n"
    elif language.spaces and left not in language.spaces[0] and right not in language.spaces[1]:
        return " "
    return " " if _MERGES.fullmatch(left + right) else ""


def _without_docstrings(pieces: list[Piece]) -> Iterator[Piece]:
    """A docstring leaves its mark only where a block would be empty or broken without it."""
    for piece, following in pairwise([*pieces, Piece(TokenKind.SPACE, "", 0, "\n1")]):
        if piece.kind is not TokenKind.DOCSTRING:
            yield piece
        elif piece.gap != following.gap:
            yield piece._replace(text='""')
