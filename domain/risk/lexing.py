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


class Kind(Enum):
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
    kind: Kind
    text: str
    line: int


_KINDS: dict[tuple[str, ...], Kind] = {
    pygments.Comment.Preproc: Kind.PREPROCESSOR,
    pygments.Comment.PreprocFile: Kind.PREPROCESSOR,
    pygments.Comment: Kind.COMMENT,
    pygments.String.Regex: Kind.LITERAL,
    pygments.String.Symbol: Kind.LITERAL,
    pygments.String: Kind.STRING,
    pygments.Number: Kind.NUMBER,
    pygments.Keyword: Kind.KEYWORD,
    pygments.Operator.Word: Kind.KEYWORD,
    pygments.Name.Builtin: Kind.KEYWORD,
    pygments.Name: Kind.NAME,
    pygments.Other: Kind.LITERAL,
}
_KINDS_BY_LANGUAGE: dict[str, dict[tuple[str, ...], Kind]] = {
    "rust": {pygments.String.Doc: Kind.COMMENT},
    "php": {pygments.String.Doc: Kind.COMMENT},
    "html": {
        pygments.Text: Kind.TEXT,
        pygments.Name.Entity: Kind.TEXT,
        pygments.Whitespace: Kind.SYMBOL,
    },
    "yaml": {
        pygments.Literal: Kind.STRING,
        pygments.Name.Variable: Kind.STRING,
        pygments.Name.Constant: Kind.LITERAL,
    },
}
_JOINED = (Kind.COMMENT, Kind.STRING, Kind.TEXT, Kind.PREPROCESSOR)
_TRIMMED = (Kind.COMMENT, Kind.TEXT, Kind.PREPROCESSOR)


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
    if language.name == "tsx":
        _mark_rendered_comments(tokens)
    _doubt_comments(tokens, language, text)
    return tokens


def without_comments(tokens: Iterable[Token]) -> list[str]:
    """The lines of the text with comments and docstrings left out. Line numbers stay."""
    code = "".join(
        "\n" * token.text.count("\n")
        if token.kind in (Kind.COMMENT, Kind.DOCSTRING)
        else token.text
        for token in tokens
    )
    return [line.rstrip() for line in code.split("\n")]


def bracket_step(kind: Kind, text: str) -> int:
    return (text in "([{") - (text in ")]}") if kind is Kind.SYMBOL else 0


def _lex(text: str, language: Language) -> list[tuple[Kind, str]]:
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
        pieces.append((Kind.TEXT if kind is Kind.SYMBOL and real != value else kind, real))
        at += len(value)
    return pieces


@cache
def _kind(type_: tuple[str, ...], language: str) -> Kind:
    kinds = _KINDS | _KINDS_BY_LANGUAGE.get(language, {})
    lineage = (type_[:length] for length in range(len(type_), 0, -1))
    return next((kinds[each] for each in lineage if each in kinds), Kind.SYMBOL)


def _even_out(pieces: list[tuple[Kind, str]]) -> Iterator[tuple[Kind, str]]:
    for kind, group in groupby(pieces, key=lambda piece: piece[0]):
        texts = [text for _, text in group]
        for text in ["".join(texts)] if kind in _JOINED else texts:
            if kind in _TRIMMED:
                body = text.lstrip(_BLANK)
                yield Kind.SPACE, text[: len(text) - len(body)]
                yield kind, body.rstrip(_BLANK)
                yield Kind.SPACE, body[len(body.rstrip(_BLANK)) :]
            elif kind in (Kind.STRING, Kind.LITERAL, Kind.NUMBER):
                yield kind, text
            elif _HOLDS_TEXT.search(text):
                yield Kind.LITERAL, text
            else:
                yield from ((_kind_of_atom(atom, kind), atom) for atom in _ATOM.findall(text))


def _kind_of_atom(atom: str, kind: Kind) -> Kind:
    if atom[0] in _BLANK:
        return Kind.SPACE
    return kind if atom[0].isalnum() or atom[0] == "_" else Kind.SYMBOL


def _mark_docstrings(tokens: list[Token]) -> None:
    """A string that is a whole statement. Pygments says so of any that starts a line."""
    code = [(i, t) for i, t in enumerate(tokens) if t.kind not in (Kind.SPACE, Kind.COMMENT)]
    depth, free_line = 0, 1
    for place, (index, token) in enumerate(code):
        last_line = token.line + token.text.count("\n")
        alone = token.line >= free_line and (
            place + 1 == len(code) or code[place + 1][1].line > last_line
        )
        if (
            alone
            and not depth
            and token.kind is Kind.STRING
            and re.match("[rRuU]?['\"]", token.text)
        ):
            tokens[index] = token._replace(kind=Kind.DOCSTRING)
        depth += bracket_step(token.kind, token.text)
        free_line = last_line + (2 if token.text == "\\" else 1)


def _mark_rendered_comments(tokens: list[Token]) -> None:
    """Among the children of a JSX element, `// this` is text on the page."""
    before, waiting = "", []
    for index, token in enumerate(tokens):
        if token.kind is Kind.COMMENT:
            waiting.append(index)
        elif token.kind is not Kind.SPACE:
            after_tag = before.endswith(">") and before != "=>"
            if after_tag or (before.endswith("}") and token.text in ("<", "{")):
                for each in waiting:
                    tokens[each] = tokens[each]._replace(kind=Kind.LITERAL)
            before, waiting = before[-1:] + token.text[-1], []


def _doubt_comments(tokens: list[Token], language: Language, text: str) -> None:
    """Take for code whatever only looks like a comment, as in `url=a#b`."""
    all_are_code = language.comments_are_code and re.search(language.comments_are_code, text)
    for index, token in enumerate(tokens):
        if token.kind not in (Kind.COMMENT, Kind.DOCSTRING):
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
            tokens[index] = token._replace(kind=Kind.LITERAL)
