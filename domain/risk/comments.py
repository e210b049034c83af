"""Which comments are for people alone. A line that does not read as prose may be for a tool."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from itertools import zip_longest
from typing import NamedTuple

from domain.risk.reasons import Unproven
from domain.risk.spelling import only_respelled
from domain.tasks.reason import Code

_MARKS = re.compile(
    r"""(?P<mark>/\*+|//[/!]?|\#+|--+|;+|<!--|%|\*(?!/)|[rRuU]?(?:"{3}|'{3}|["'](?=.*["']$)))?"""
    r"""(?P<body>.*?)(?:\*+/|-->|"{3}|'{3})?"""
)
_BULLET_OR_MARKUP = re.compile(
    r"^(?:[-*•]|\d+[.)]) |^[-=*#~_/ ]+$|</?(?:summary|remarks|returns|para|p|code|c|b|i|li|ul)>"
)
_QUOTED = re.compile(
    r"(?::\w+:)?`+[^`]+`+|(?<!\S)\"[^\"]+\"|<?https?://\S+|\{@(?:link|code) [^}]*\}"
)
_SMALL_WORDS = (
    "a|an|the|this|that|these|it|its|we|you|is|are|was|be|has|have|do|does|not|can|will|should|must"
    "|to|of|in|for|with|from|by|as|at|and|or|but|so|if|when|because|why|here|there|see"
)
_SPEAKS = re.compile(
    rf"(?<![^\s(])(?:{_SMALL_WORDS}|{_SMALL_WORDS.title()})(?![^\s.,;:!?)])"
    r"|[a-z]{2}[.!?](?: |$)|(?:\b[^\W\d_]+,? ){3}[^\W\d_]|[\u3040-\u9fff\uac00-\ud7af]"
)
_WORD = re.compile(r"""[("'*“]*[^\W\d_]+(?:['’/-][^\W\d_]+)?[)"'*”.,;:!?…]*|.*[\u3040-\u9fff].*""")
# These run in a template, or end the comment early in PHP, Java, C or Kotlin, even between quotes.
_ESCAPES = re.compile(r"\{[{%]|<[%?!]|\?>|\\u|\\$|/\*")
_NOT_IN_PROSE = re.compile(
    r"""^[^\w"'(“*\u3000-\u9fff] | [{}] | [$%][A-Za-z(] | \s(?:\#|//)\s?[a-z]
    | (?<![\w(])@\w | [a-z]:[a-z] | ^[A-Z]{2,}\ [A-Z]{2,}\b | coding[:=]
    # A few orders to tools are made of plain words.
    | (?i:\bno(?:qa|sec|semgrep|lint|sonar|pmd|inspection|cov) | ^falls?[ -]?thr | do\ not\ edit)
    | ^(?:globals?|exported)\ \S+(?:,\ \S+)*$
    | ^(?![Ww]e\b|[Tt]o\b)\S+?[- ](?:ignore|disable|enable|skip|suppress)\b(?!\ (?:the|an?|it|this)\b)
    """,
    re.VERBOSE,
)
_LABEL = re.compile(r"(?P<label>:?[\w.*-]*\w(?: [\w.-]*\w){0,2}(?: ?\([^)]*\))?) ?:(?: +|$)")
_LABEL_FOR_PEOPLE = re.compile(
    r"(?i)(?:todo|fixme|xxx|hack|nb|notes?|warning|important|see|examples?|args|returns|raises)\b"
)
# The tag with its type and name, which tools read. Words for people follow.
_TAG = re.compile(
    r"@(?:param|arg|prop(?:erty)?|returns?|throws|raises?)\b(?: +\{.*\}| +\[.*?\])?"
    rf"(?: +(?!(?i:{_SMALL_WORDS}) )\S+)?(?: +\$\w+)?(?: +-)?"
    r"|@(?:brief|details|note|remarks?|todo|description|summary|deprecated)\b"
)
_ABOUT_THE_NEXT_LINE = re.compile(r"next|@ts-", re.IGNORECASE)
_ONLY_AT_THE_TOP = re.compile(r"^#!|coding[:=]|frozen_string_literal")
_WRAPPED_AT = 40


class Reading(IntEnum):
    """What a line of a comment is taken for, which decides how it may change."""

    CODE = auto()
    """It must stay as it is, and where it is."""
    WORDS = auto()
    """It may only be respelled."""
    PROSE = auto()


class Comment(NamedTuple):
    text: str
    line: int
    place: int
    """How much code stands before it."""
    trails: bool
    """Code stands before it on its line."""
    is_docstring: bool = False
    at_most: Reading = Reading.PROSE
    """Less than prose if a program may show or read it."""
    owner: str | None = None
    """Of a docstring: the name through which a program could read it. Empty for a module's."""


class _Line(NamedTuple):
    text: str
    reading: Reading
    place: tuple[object, ...] = ()
    owner: str | None = None


def reading_of(text: str, previous: str = "", *, in_docstring: bool = False) -> Reading:
    """`text` is a line without its comment marks. `previous` is the prose line above it."""
    if _ESCAPES.search(text):
        return Reading.CODE
    text = _QUOTED.sub("it" if previous else "code", _BULLET_OR_MARKUP.sub("", text)).strip()
    found = _LABEL.match(text)
    if found and not re.search(rf"\b(?:{_SMALL_WORDS}) | (?:{_SMALL_WORDS})$", found["label"]):
        rest = text[found.end() :]
        if _LABEL_FOR_PEOPLE.match(text):
            return Reading.CODE if _NOT_IN_PROSE.search(rest) else Reading.PROSE
        # `Version: 2` is a setting. Before a sentence, a label may still be a tool's.
        if not rest or reading_of(rest) is not Reading.PROSE:
            return Reading.CODE
        if in_docstring or " " not in found["label"]:
            return Reading.PROSE if in_docstring else Reading.WORDS
        return Reading.PROSE if len(rest) > _WRAPPED_AT else Reading.CODE
    are_words = [bool(_WORD.fullmatch(part)) for part in text.split()]
    if _NOT_IN_PROSE.search(text) or 2 * sum(are_words) < len(are_words):
        return Reading.CODE
    goes_on = previous[-1:] not in ".!?" and len(previous) > _WRAPPED_AT
    if not text or goes_on or _SPEAKS.search(text):
        return Reading.PROSE
    return Reading.WORDS if all(are_words) else Reading.CODE


def may_be_for_a_tool(line: str) -> bool:
    """`line` is a line of a comment, with its comment marks."""
    return reading_of(line.strip(' \t/*#"')) is Reading.CODE


def compare_comments(
    old: Sequence[Comment], old_text: str, new: Sequence[Comment], new_text: str
) -> set[str]:
    """Raise Unproven unless only prose differs. Returns the owners of the rewritten docstrings."""
    before, after = list(_lines(old, old_text)), list(_lines(new, new_text))
    held = ([each for each in side if each.reading is Reading.CODE] for side in (before, after))
    changed = [a or b for a, b in zip_longest(*held) if a != b]
    # A line may be respelled in place: the first that went is compared with the first that came.
    kept = set(before) & set(after)
    went, came = ([line for line in side if line not in kept] for side in (before, after))
    for one, other in zip_longest(went, came):
        if not (
            one and other and one.place == other.place and only_respelled(one.text, other.text)
        ):
            changed += filter(None, (one, other))
    if first := next((each for each in changed if each.reading is not Reading.PROSE), None):
        raise Unproven(Code.COMMENT_FOR_TOOL_CHANGES, detail=first.text[:40])
    return {each.owner for each in changed if each.owner is not None}


def _lines(comments: Sequence[Comment], source: str) -> Iterator[_Line]:
    """After a line that is no prose, the rest of its paragraph may be its arguments."""
    source_lines, starts = [*source.split("\n"), ""], {each.line for each in comments}
    previous, is_open, is_enclosed, next_line = "", False, False, 0
    for comment in comments:
        if comment.trails or comment.line != next_line:
            previous, is_open, is_enclosed = "", False, False
        for number, line in enumerate(comment.text.split("\n"), comment.line):
            body, is_glued = _body(line, comment)
            place = (comment.place, comment.trails)
            if tag := _TAG.match(body):
                yield _Line(tag[0], Reading.CODE, place)
                body = body[tag.end() :].strip()
            reading = reading_of(body, previous, in_docstring=comment.is_docstring)
            if is_glued:  # As in `#SBATCH` and `//export`.
                reading = Reading.WORDS if reading is Reading.PROSE else Reading.CODE
            previous = body if reading is Reading.PROSE else ""
            # A fence or an annotation can hold empty lines.
            is_enclosed = is_enclosed != body.startswith("```") or body.startswith("@")
            if not body:
                is_open = is_enclosed
            elif is_open or Reading.CODE in (reading, comment.at_most):
                is_next = bool(_ABOUT_THE_NEXT_LINE.search(line)) and (
                    number + 1 not in starts and bool(source_lines[number].strip())
                )
                top = number if _ONLY_AT_THE_TOP.search(line) else 0
                # The opening mark counts: PHP reads `/**`, and not `/*`.
                yield _Line(line.strip(), Reading.CODE, (*place, comment.text[:3], is_next, top))
                is_open = is_open or (body.startswith(">>>") if comment.is_docstring else not top)
            else:
                yield _Line(body, min(reading, comment.at_most), place, comment.owner)
        next_line = 0 if comment.trails else number + 1


def _body(line: str, comment: Comment) -> tuple[str, bool]:
    """The line without its marks, and whether it is glued to the mark of a line comment."""
    found = _MARKS.fullmatch(line.strip())
    mark, body = (found["mark"] or "", found["body"]) if found else ("", line)
    if mark[-1:] in ("'", '"'):
        body = body.removesuffix(mark[-1])
    is_glued = bool(mark) and not comment.is_docstring and bool(re.match(r"[!-~]", body))
    return body.strip(), is_glued and not _BULLET_OR_MARKUP.fullmatch(body)
