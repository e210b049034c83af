"""Source text as tokens. Pygments' lexers cut text in their own ways, and this evens them out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

from pygments import token as pygments
from pygments.lexers import get_lexer_by_name

from domain.risk.languages import Language, Layout

_BLANK = " \t\n"
# Some lexers slow down badly on minified code.
_LONGEST_LINE = 5000
_ATOM = re.compile(r"[ \t\n]+|\w+|.")
_HOLDS_TEXT = re.compile(r"""\S\s+\S|["'].|.["']""")
# Pygments reads the text between JSX tags as JavaScript, so it is blanked out for the lexer.
_JSX_TEXT = re.compile(
    r"""(?<=[\w"}/\s<]>)[^<>{}"`+=*]+(?=</)"""
    r"""|(?<=[\w"}]>)\s*[A-Z][a-z][^<>{}"`+=*;()]*(?=[<{])|(?<=\})[^<>{}"`+=*;()]+(?=</)"""
    r"""|(?<=[>}])[\w\s]{0,200}?[\u3000-\u9fff\uff00-\uffef][^<>{}"`+=*;()]*+(?=[<{])"""
)


class Unproven(Exception):
    """The change cannot be shown to be harmless. The message is the cause."""


class Guarded(Unproven):
    """And no trust may ever cover it."""


class TokenKind(Enum):
    SPACE = auto()
    COMMENT = auto()
    DOCSTRING = auto()
    NAME = auto()
    KEYWORD = auto()
    NUMBER = auto()
    SYMBOL = auto()
    STRING = auto()
    TEXT = auto()
    """What stands between the tags of HTML or JSX."""
    LITERAL = auto()
    """A regular expression, a key, a block scalar: nothing in it may change."""
    PREPROCESSOR = auto()


class Token(NamedTuple):
    kind: TokenKind
    text: str
    line: int


_KINDS: dict[tuple[str, ...], TokenKind] = {
    pygments.Comment.Preproc: TokenKind.PREPROCESSOR,
    pygments.Comment.PreprocFile: TokenKind.PREPROCESSOR,
    pygments.Comment: TokenKind.COMMENT,
    pygments.String.Regex: TokenKind.LITERAL,
    pygments.String.Symbol: TokenKind.LITERAL,
    pygments.String: TokenKind.STRING,
    pygments.Number: TokenKind.NUMBER,
    pygments.Keyword: TokenKind.KEYWORD,
    pygments.Operator.Word: TokenKind.KEYWORD,
    pygments.Name.Builtin: TokenKind.KEYWORD,
    pygments.Name: TokenKind.NAME,
    pygments.Other: TokenKind.LITERAL,
}
_KINDS_BY_LANGUAGE: dict[str, dict[tuple[str, ...], TokenKind]] = {
    "rust": {pygments.String.Doc: TokenKind.COMMENT},
    "php": {pygments.String.Doc: TokenKind.COMMENT},
    "html": {
        pygments.Text: TokenKind.TEXT,
        pygments.Name.Entity: TokenKind.TEXT,
        pygments.Whitespace: TokenKind.SYMBOL,
    },
    "yaml": {
        pygments.Literal: TokenKind.STRING,
        pygments.Name.Variable: TokenKind.STRING,
        pygments.Name.Constant: TokenKind.LITERAL,
    },
}
_JOINED = (TokenKind.COMMENT, TokenKind.STRING, TokenKind.TEXT, TokenKind.PREPROCESSOR)
_TRIMMED = (TokenKind.COMMENT, TokenKind.TEXT, TokenKind.PREPROCESSOR)


@lru_cache(maxsize=2)  # both sides of a file are asked for twice in a row
def tokenize(text: str, language: Language) -> Sequence[Token]:
    """Tokens that join up to the text. Operators come one character at a time."""
    tokens, line = [], 1
    for kind, piece in _even_out(_lex(text, language)):
        if piece:
            tokens.append(Token(kind, piece, line))
            line += piece.count("\n")
    if language.name == "python":
        _mark_docstrings(tokens)
    _doubt_comments(tokens, language, text)
    return tokens


def without_comments(tokens: Iterable[Token]) -> list[str]:
    """The lines of the text with comments and docstrings left out. Line numbers stay."""
    code = "".join(
        "\n" * token.text.count("\n")
        if token.kind in (TokenKind.COMMENT, TokenKind.DOCSTRING)
        else token.text
        for token in tokens
    )
    return [line.rstrip() for line in code.split("\n")]


def bracket_step(kind: TokenKind, text: str) -> int:
    return (text in "([{") - (text in ")]}") if kind is TokenKind.SYMBOL else 0


def _lex(text: str, language: Language) -> list[tuple[TokenKind, str]]:
    if max(map(len, text.split("\n"))) > _LONGEST_LINE:
        raise Guarded("has a line too long to compare")
    shown = text
    if language.name == "tsx":
        shown = _JSX_TEXT.sub(lambda found: re.sub(".", " ", found[0]), text)
    for name in language.lexers:
        found = list(get_lexer_by_name(name).get_tokens_unprocessed(shown))
        clean = not any(type_ is pygments.Error for _, type_, _ in found)
        if clean and "".join(value for *_, value in found) == shown:
            break
    else:
        raise Guarded(f"cannot be read as {language.name} without errors")
    pieces, at = [], 0
    for _, type_, value in found:
        kind, real = _kind(type_, language.name), text[at : at + len(value)]
        pieces.append(
            (TokenKind.TEXT if kind is TokenKind.SYMBOL and real != value else kind, real)
        )
        at += len(value)
    return pieces


@cache
def _kind(type_: tuple[str, ...], language: str) -> TokenKind:
    kinds = _KINDS | _KINDS_BY_LANGUAGE.get(language, {})
    lineage = (type_[:length] for length in range(len(type_), 0, -1))
    return next((kinds[each] for each in lineage if each in kinds), TokenKind.SYMBOL)


def _even_out(pieces: list[tuple[TokenKind, str]]) -> Iterator[tuple[TokenKind, str]]:
    for kind, group in groupby(pieces, key=lambda piece: piece[0]):
        texts = [text for _, text in group]
        for text in ["".join(texts)] if kind in _JOINED else texts:
            if kind in _TRIMMED:
                body = text.lstrip(_BLANK)
                yield TokenKind.SPACE, text[: len(text) - len(body)]
                yield kind, body.rstrip(_BLANK)
                yield TokenKind.SPACE, body[len(body.rstrip(_BLANK)) :]
            elif kind in (TokenKind.STRING, TokenKind.LITERAL, TokenKind.NUMBER):
                yield kind, text
            elif _HOLDS_TEXT.search(text):
                yield TokenKind.LITERAL, text
            else:
                yield from ((_kind_of_atom(atom, kind), atom) for atom in _ATOM.findall(text))


def _kind_of_atom(atom: str, kind: TokenKind) -> TokenKind:
    if atom[0] in _BLANK:
        return TokenKind.SPACE
    return kind if atom[0].isalnum() or atom[0] == "_" else TokenKind.SYMBOL


def _mark_docstrings(tokens: list[Token]) -> None:
    """A string that is a whole statement. Pygments says so of any that starts a line."""
    code = [
        (i, t) for i, t in enumerate(tokens) if t.kind not in (TokenKind.SPACE, TokenKind.COMMENT)
    ]
    depth, free_line = 0, 1
    for place, (index, token) in enumerate(code):
        last_line = token.line + token.text.count("\n")
        alone = token.line >= free_line and (
            place + 1 == len(code) or code[place + 1][1].line > last_line
        )
        if (
            alone
            and not depth
            and token.kind is TokenKind.STRING
            and re.match("[rRuU]?['\"]", token.text)
        ):
            tokens[index] = token._replace(kind=TokenKind.DOCSTRING)
        depth += bracket_step(token.kind, token.text)
        free_line = last_line + (2 if token.text == "\\" else 1)


def _doubt_comments(tokens: list[Token], language: Language, text: str) -> None:
    """Take for code whatever only looks like a comment, as in `url=a#b`."""
    all_are_code = language.comments_are_code and re.search(language.comments_are_code, text)
    for index, token in enumerate(tokens):
        if token.kind not in (TokenKind.COMMENT, TokenKind.DOCSTRING):
            continue
        before = "\n" * (index < 2) + "".join(t.text for t in tokens[max(index - 2, 0) : index])
        if (
            all_are_code
            or (language.layout is Layout.EXACT and not before.rstrip(" \t").endswith("\n"))
            or (
                language.comments_follow_space
                and before[-1] not in _BLANK
                and not token.text.startswith("/*")
            )
        ):
            tokens[index] = token._replace(kind=TokenKind.LITERAL)
