"""Showing, token by token, that a change to a source file leaves its behaviour alone."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from domain.risk.declarations import Declarations
from domain.risk.directives import directives
from domain.risk.languages import Language, language_of
from domain.risk.layout import Piece, meaningful
from domain.risk.lexing import Guarded, Token, TokenKind, Unproven, tokenize, without_comments
from domain.risk.lines import BOM, plain
from domain.risk.names import Rename, check_respelled_name, holds_name
from domain.risk.paths import FileRole, role_of
from domain.risk.strings import check_respelled_string
from domain.worktree.change import FileChange

_MOST_STRINGS = 20
_WHAT_CHANGES = {
    TokenKind.NUMBER: "a number",
    TokenKind.KEYWORD: "a keyword or built-in name",
    TokenKind.SYMBOL: "an operator or punctuation",
    TokenKind.PREPROCESSOR: "a preprocessor line or attribute",
    TokenKind.LITERAL: "a key or literal",
}


@dataclass
class Respellings:
    """What differs in a file besides comments and layout. The rest of the tree must agree."""

    renames: Counter[Rename] = field(default_factory=Counter)
    """How often each is made."""
    declared: set[str] = field(default_factory=set)
    """The new names that this file declares."""
    members: set[str] = field(default_factory=set)
    """Those of them that can be reached through a dot."""
    attributes: set[str] = field(default_factory=set)
    """The new names that this file reaches through a dot."""
    old_phrases: set[str] = field(default_factory=set)
    """The respelled strings as they were, without quotes. Other code may compare with them."""


def compare_code(change: FileChange) -> Respellings:
    """Raise Unproven unless only comments, idle white space and spellings differ."""
    old_text, new_text = plain(change.old_text), plain(change.new_text)
    language = language_of(change.path, old_text + new_text)
    if language is None:
        raise Guarded("is of a kind that cannot be compared token by token")
    check_encoding(change, language)
    old_tokens, new_tokens = tokenize(old_text, language), tokenize(new_text, language)
    old, new = meaningful(old_tokens, language), meaningful(new_tokens, language)
    places = _differences(old, new)
    _check_directives(old_tokens, new_tokens, language)
    if language.verbatim and _verbatim(old_text, language) != _verbatim(new_text, language):
        raise Unproven("text changes inside a here-document or another literal block")

    found = Respellings()
    names = [index for index in places if new[index].kind is TokenKind.NAME]
    strings = [index for index in places if new[index].kind is not TokenKind.NAME]
    if len(strings) > _MOST_STRINGS:
        raise Unproven(f"{len(strings)} strings change")
    in_test = role_of(change.path) is FileRole.TEST
    for index in strings:
        check_respelled_string(old[index].text, new, index, language, in_test=in_test)
        found.old_phrases.add(_phrase(old[index].text, new[index].text))
    if names and not language.can_rename:
        raise Unproven(f"a name changes on line {new[names[0]].line}")
    declarations = Declarations(new, without_comments(new_tokens), language)
    for index in names:
        _note_rename(
            found, Rename(old[index].text, new[index].text), new[index].line, index, declarations
        )
    return found


def _note_rename(
    found: Respellings, rename: Rename, line: int, index: int, declarations: Declarations
) -> None:
    check_respelled_name(rename, line)
    if declarations.is_key(index):
        raise Unproven(f"the key or argument name `{rename.old}` changes on line {line}")
    found.renames[rename] += 1
    if declarations.declares(index):
        found.declared.add(rename.new)
    if declarations.declares_member(index):
        found.members.add(rename.new)
    if declarations.is_attribute(index):
        found.attributes.add(rename.new)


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


def _check_directives(old: Sequence[Token], new: Sequence[Token], language: Language) -> None:
    before, after = list(directives(old, language)), list(directives(new, language))
    if before != after:
        moved = next(a or b for a, b in zip_longest(after, before) if a != b)
        first = min(set(before) ^ set(after), default=moved)
        raise Unproven(f"a comment that a tool obeys changes ({first.text[:40]})")


def _phrase(old: str, new: str) -> str:
    parts = [part.strip() for part in re.split(r"[\"'`{}\n]", old)]
    return next((part for part in parts if not holds_name(new, part) and part), max(parts, key=len))


def _verbatim(text: str, language: Language) -> list[str]:
    return [found[0] for found in re.finditer(language.verbatim, text)]
