"""Showing, token by token, that a change to a source file leaves its behaviour alone."""

import re
from collections.abc import Iterator, Sequence

from domain.risk.comments import Comment, Reading, compare_comments
from domain.risk.languages import Language, language_of
from domain.risk.layout import Piece, meaningful
from domain.risk.lexing import Guarded, Token, TokenKind, Unproven, tokenize
from domain.risk.lines import BOM, plain
from domain.risk.paths import FileRole, role_of
from domain.risk.spelling import only_respelled
from domain.risk.strings import is_message
from domain.worktree.change import FileChange

_WHAT_CHANGES = {
    TokenKind.NUMBER: "a number",
    TokenKind.KEYWORD: "a keyword or built-in name",
    TokenKind.SYMBOL: "an operator or punctuation",
    TokenKind.PREPROCESSOR: "a preprocessor line or attribute",
    TokenKind.LITERAL: "a key or literal",
}


def compare_code(change: FileChange, *, has_trees: bool) -> set[tuple[str, str]]:
    """Raise Unproven unless only prose, idle white space and the spelling of messages differ.

    Returns those messages, old and new. Where there are trees, they judge comments, names and strings.
    """
    old_text, new_text = plain(change.old_text), plain(change.new_text)
    language = language_of(change.path, old_text + new_text)
    if language is None:
        raise Guarded("is of a kind that cannot be compared token by token")
    check_encoding(change, language)
    old_tokens, new_tokens = tokenize(old_text, language), tokenize(new_text, language)
    old, new = meaningful(old_tokens, language), meaningful(new_tokens, language)
    places = _differences(old, new)
    if language.verbatim and _verbatim(old_text, language) != _verbatim(new_text, language):
        raise Unproven("text changes inside a here-document or another literal block")
    if has_trees:
        return set()
    is_shown = bool(
        language.comments_are_shown and re.search(language.comments_are_shown, new_text)
    )
    compare_comments(
        list(_comments(old_tokens, is_shown=is_shown)),
        old_text,
        list(_comments(new_tokens, is_shown=is_shown)),
        new_text,
    )
    for index in places:
        piece = new[index]
        if piece.kind is TokenKind.NAME:
            raise Unproven(f"a name changes on line {piece.line}")
        if role_of(change.path) is FileRole.TEST or not (
            only_respelled(old[index].text, piece.text)
            and is_message(change.path, new, index, language)
        ):
            raise Unproven(f"a string on line {piece.line} changes, and a program may depend on it")
    return {(old[index].text, new[index].text) for index in places}


def check_encoding(change: FileChange, language: Language) -> None:
    old, new = change.old_text, change.new_text
    if old.startswith(BOM) != new.startswith(BOM):
        raise Unproven("its byte order mark comes or goes")
    if language.line_endings_matter or new.startswith("#!"):
        endings = [set(re.findall(r"\r?\n", text)) for text in (old, new)]
        if all(endings) and endings[0] != endings[1]:
            raise Unproven("its line endings change")


def _differences(old: list[Piece], new: list[Piece]) -> list[int]:
    """Where a name or a string differs. Any other difference is Unproven."""
    places = []
    for index, (before, after) in enumerate(zip(old, new, strict=False)):
        if before.text == after.text:
            if before.gap != after.gap and len(old) == len(new):
                raise Unproven(f"white space that carries meaning changes on line {after.line}")
        elif len(old) != len(new) or before.kind is not after.kind:
            raise Unproven(f"the code changes on line {after.line}")
        elif (
            after.kind in (TokenKind.NAME, TokenKind.STRING, TokenKind.TEXT)
            and before.gap == after.gap
        ):
            places.append(index)
        else:
            what = _WHAT_CHANGES.get(after.kind, "the code")
            raise Unproven(f"{what} changes on line {after.line}")
    if len(old) != len(new):
        raise Unproven(f"code is {'added' if len(new) > len(old) else 'removed'} at the end")
    return places


def _comments(tokens: Sequence[Token], *, is_shown: bool) -> Iterator[Comment]:
    count, last_line = 0, 0
    for token in tokens:
        is_docstring = token.kind is TokenKind.DOCSTRING
        if is_docstring or token.kind is TokenKind.COMMENT:
            # Without a tree, nothing tells whose docstring it is.
            may_be_read = is_docstring or (is_shown and re.search(r"///|/\*\*", token.text))
            at_most = Reading.WORDS if may_be_read else Reading.PROSE
            yield Comment(
                token.text, token.line, count, last_line == token.line, is_docstring, at_most
            )
        elif token.kind is not TokenKind.SPACE:
            count, last_line = count + 1, token.line + token.text.count("\n")


def _verbatim(text: str, language: Language) -> list[str]:
    return [found[0] for found in re.finditer(language.verbatim, text)]
