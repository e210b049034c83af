"""High risk by what the changed lines say, and by the definitions and statements around them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from domain.change import FileChange
from domain.risk.languages import language_of
from domain.risk.lexing import Unproven, tokenize, without_comments
from domain.risk.lines import changed_lines, parents, plain, split_lines
from domain.risk.paths import Role, role_of
from domain.risk.topics import STATEMENTS, Mention, topic_of_code
from domain.settings.repository import RepoSettings

# The line that opens a definition, a condition, a call or a section, as far as its first name goes.
_HEADER = re.compile(
    r"\s*(?:(?:el|els|else )?if|unless|while)\b.*"
    r"|.{0,80}?\b(?:def|function|fn|fun|func(?: \([^)]*\))?|class|module|struct|impl) [\w.]+"
    r"|[^(]{0,200}"
)
_CHAINED = re.compile(r"\s*(?:\.|->)\w")
_REACH = 5
_CLOSER = re.compile(r"[\s)\]};,]*")


def pattern_causes(change: FileChange, repo: RepoSettings) -> Iterator[str]:
    for pattern in repo.sensitive_patterns:
        if any(map(re.compile(pattern).search, change.lines.both())):
            yield f"a changed line matches the repository's sensitive pattern {pattern}"


def content_causes(change: FileChange) -> Iterator[str]:
    """One cause for each topic. Comments, prose, tests and style sheets only speak of things."""
    role = role_of(change.path)
    if all(
        role_of(path) in (Role.PROSE, Role.TEST, Role.AGENT, Role.LICENCE) for path in change.paths
    ):
        return
    if change.path.lower().endswith((".css", ".scss", ".less")):
        return
    old, new = _code_lines(change.path, change.old_text), _code_lines(change.path, change.new_text)
    removed, added = changed_lines("\n".join(old), "\n".join(new))
    topics = set()
    for side, lines, changed in (("line", new, added), ("old line", old, removed)):
        numbers = {number for number, line in changed.items() if not _CLOSER.fullmatch(line)}
        mentions = list(_in_statements(lines, numbers))
        # A build that installs `oauthlib` or removes `dist` touches no login and no data.
        if not role.always_needs_a_person:
            mentions += _in_lines(lines, numbers)
        for number, mention in mentions:
            if mention.topic not in topics:
                topics.add(mention.topic)
                yield f"{side} {number} touches {mention}"


def _code_lines(path: str, text: str) -> list[str]:
    if role_of(path) is not Role.DEPENDENCIES and (language := language_of(path, text)):
        with suppress(Unproven):
            return without_comments(tokenize(plain(text), language))
    return split_lines(text)


def _in_statements(lines: list[str], numbers: set[int]) -> Iterator[tuple[int, Mention]]:
    text = "\n".join(lines)
    for topic, pattern in STATEMENTS.items():
        first, counted = 1, 0
        for found in pattern.finditer(text):
            first, counted = first + text.count("\n", counted, found.start()), found.start()
            if touched := numbers.intersection(range(first, first + found[0].count("\n") + 1)):
                yield min(touched), Mention(topic, found["start"])


def _in_lines(lines: list[str], numbers: set[int]) -> Iterator[tuple[int, Mention]]:
    parent_of = parents(lines)
    seen = set()
    for number in sorted(numbers):
        if mention := topic_of_code(_with_its_chain(lines, number - 1)):
            yield number, mention
        index = parent_of[number - 1]
        while index is not None and index not in seen:
            seen.add(index)
            header = _HEADER.match(lines[index])
            if header and (mention := topic_of_code(f"{header[0]}(")):
                yield number, mention._replace(evidence=f"inside {mention.evidence}")
            index = parent_of[index]
        # The condition above a deletion or a charge decides when it happens.
        for below in range(number, min(number + _REACH, len(lines))):
            is_guarded = parent_of[below] == number - 1 and below + 1 not in numbers
            if is_guarded and (mention := topic_of_code(lines[below])):
                yield number, mention._replace(evidence=f"guards {mention.evidence}")


def _with_its_chain(lines: list[str], index: int) -> str:
    """The line and the `.calls()` that continue it: a filter decides what `.delete()` takes."""
    following = lines[index + 1 : index + 1 + _REACH]
    return "\n".join([lines[index], *takewhile(_CHAINED.match, following)])
