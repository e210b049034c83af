"""A review as plain text. Each finding starts with `path:line`, which terminals make a link."""

from collections.abc import Iterable, Iterator
from textwrap import indent

from domain.review.finding import Finding, Proof
from domain.review.result import Loop, ReviewResult
from domain.review_output import words
from domain.review_output.words import one_line

_QUOTED_LINES = 12


def terminal(result: ReviewResult) -> str:
    """The verdict comes last, where it stays on the screen."""
    sections = ["\n".join(words.introduction(result))]
    sections += [
        _section(f"{heading} ({len(group)})", ["\n\n".join(map(_finding, group))])
        for heading, group in words.grouped(result.findings).items()
    ]
    sections += [
        _section(
            f"Dropped ({len(result.dropped)})",
            (f"{_headline(each.finding)}\n  {words.why_dropped(each)}" for each in result.dropped),
        ),
        _section(
            f"Nobody read ({len(result.unread)})",
            (one_line(f"{file.path} {file.reason}") for file in result.unread),
        ),
        _section(words.TOOLS, result.tool_findings),
        *(_loop(result.loop) if result.loop else ()),
        _section("Incomplete", words.gaps(result)),
        f"{words.verdict(result)} {words.effort(result)}",
    ]
    return "\n\n".join(filter(None, sections))


def _section(heading: str, entries: Iterable[str]) -> str:
    body = "\n".join(entries)
    return f"{heading}\n{indent(body, '  ')}" if body else ""


def _headline(finding: Finding) -> str:
    place = words.place_of(finding).replace("\n", r"\n")
    return f"{place}  [{finding.grade.label}] {one_line(finding.title)}"


def _finding(finding: Finding) -> str:
    lines = [
        *_quoted(finding.evidence, "|"),
        words.other_places(finding),
        finding.reason.strip(),
        f"Rule: {one_line(finding.rule)}" if finding.rule else "",
        f"Fix: {finding.fix.strip()}" if finding.fix.strip() else "",
        *_quoted(finding.replacement or "", "+"),
        f"Validator: {one_line(finding.validator_note)}" if finding.validator_note else "",
        *(_proof(finding.proof) if finding.proof else ()),
        f"{words.origin(finding)} ({finding.id})",
    ]
    details = "\n".join(filter(None, lines))
    return f"{_headline(finding)}\n{indent(details, '  ')}"


def _proof(proof: Proof) -> Iterator[str]:
    yield str(proof)
    yield from _quoted(proof.command, "$")
    yield from _quoted("\n".join(proof.output.splitlines()[-_QUOTED_LINES:]), ">")


def _quoted(code: str, margin: str) -> Iterator[str]:
    lines = code.splitlines()
    yield from (f"{margin} {line}".rstrip() for line in lines[:_QUOTED_LINES])
    if left_out := len(lines[_QUOTED_LINES:]):
        yield f"{margin} [{words.counted(left_out, 'more line')}]"


def _loop(loop: Loop) -> Iterator[str]:
    yield _section(f"Fixed ({len(loop.fixed)})", map(_headline, loop.fixed))
    rows = [words.ROUND_COLUMNS, *map(words.round_cells, loop.rounds)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    yield _section("The loop", [*table, words.ending(loop)])
