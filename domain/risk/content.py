"""High risk by what the changed lines do, and by the definitions and statements around them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from domain.risk.actions import Action, Does, actions_in_lines, actions_in_tree
from domain.risk.comments import may_be_for_a_tool
from domain.risk.lines import changed_lines, split_lines
from domain.risk.paths import FileRole, role_of
from domain.risk.topics import STATEMENTS, Mention, is_exempt, possible_topic, sure_topic
from domain.settings.repository import RepoSettings
from domain.syntax.trees import comments_of, parse, parse_understood
from domain.worktree.change import FileChange

_LINE_COMMENT = re.compile(r"\s*(?://|#|--) ")
_CLOSER = re.compile(r"[\s)\]};,]*")


def pattern_causes(change: FileChange, repo: RepoSettings) -> Iterator[str]:
    for pattern in repo.sensitive_patterns:
        if any(map(re.compile(pattern).search, change.lines.both())):
            yield f"a changed line matches the repository's sensitive pattern {pattern}"


class Topics(NamedTuple):
    """One cause for each topic."""

    sure: list[str]
    unsure: list[str]
    words: frozenset[str] = frozenset()
    """Those behind the sure ones."""


def content_causes(change: FileChange, repo: RepoSettings) -> Topics:
    """Comments, prose, tests and style sheets only speak of things."""
    speaks = (FileRole.PROSE, FileRole.TEST, FileRole.AGENT, FileRole.LICENCE)
    if all(
        role_of(path) in speaks or is_exempt(path, repo) for path in change.paths
    ) or change.path.lower().endswith((".css", ".scss", ".less")):
        return Topics([], [])
    old, new = code_lines(change.path, change.old_text), code_lines(change.path, change.new_text)
    removed, added = changed_lines("\n".join(old), "\n".join(new))
    sure, unsure, words = dict[str, str](), dict[str, str](), set[str]()
    for side, text, lines, changed in (
        ("line", change.new_text, new, added),
        ("old line", change.old_text, old, removed),
    ):
        numbers = {number for number, line in changed.items() if not _CLOSER.fullmatch(line)}
        for number, mention in _in_statements(lines, numbers):
            sure.setdefault(mention.topic, f"{side} {number} touches {mention}")
            words.add(mention.evidence)
        # A build that installs `oauthlib` or removes `dist` touches no login and no data.
        if role_of(change.path).always_needs_a_person or not numbers:
            continue
        source = parse_understood(change.path, text)
        for action in (
            actions_in_tree(source, numbers) if source else actions_in_lines(lines, numbers)
        ):
            if found := sure_topic(action, repo):
                sure.setdefault(found.topic, f"{side} {action.line} touches {found}")
                words.add(found.evidence)
            elif found := possible_topic(action, repo):
                unsure.setdefault(found.topic, f"{side} {action.line} may touch {found}")
    # An annotation in a comment can be an access rule.
    for lines, raw in zip((old, new), change.lines, strict=True):
        for number, line in raw.items():
            is_a_comment = not "".join(lines[number - 1 : number]) and may_be_for_a_tool(line)
            if is_a_comment and (found := possible_topic(Action(Does.READS, line, number), repo)):
                unsure.setdefault(found.topic, f"the comment on line {number} may touch {found}")
    return Topics(list(sure.values()), list(unsure.values()), frozenset(words))


def code_lines(path: str, text: str) -> list[str]:
    """Without comments. Line numbers stay."""
    if source := parse(path, text):
        code = bytearray(source.data)
        for node in comments_of(source):
            span = slice(node.start_byte, node.end_byte)
            code[span] = re.sub(rb"[^\n]", b" ", code[span])
        return [line.rstrip() for line in code.decode(errors="replace").split("\n")]
    return ["" if _LINE_COMMENT.match(line) else line for line in split_lines(text)]


def _in_statements(lines: list[str], numbers: set[int]) -> Iterator[tuple[int, Mention]]:
    text = "\n".join(lines)
    for topic, pattern in STATEMENTS.items():
        first, counted = 1, 0
        for found in pattern.finditer(text):
            first, counted = first + text.count("\n", counted, found.start()), found.start()
            if touched := numbers.intersection(range(first, first + found[0].count("\n") + 1)):
                yield min(touched), Mention(topic, found["start"])
