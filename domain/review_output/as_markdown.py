"""A review as Markdown, in which nothing that a model or an author wrote can act."""

import re
from collections.abc import Iterator, Sequence

from domain.review.finding import Dropped, Finding
from domain.review.result import Loop, ReviewResult, Unread
from domain.review_output import words
from domain.text.excerpt import clip, one_line
from domain.text.markdown import fenced, inert

# With these, the longest finding still fits into one comment on GitHub.
_LINE = 400
_PROSE = 8_000
_CODE = 4_000


def markdown(result: ReviewResult) -> str:
    blocks = [
        f"**{words.verdict(result)}** {words.effort(result)}",
        introduction(result),
        gap_list(result),
    ]
    for heading, group in words.grouped(result.findings).items():
        blocks += [f"## {heading} ({len(group)})", *map(finding_block, group)]
    if result.tool_findings:
        blocks += [f"## {words.TOOLS}", _code("\n".join(result.tool_findings))]
    if result.loop:
        blocks += _loop(result.loop)
    if result.unread:
        blocks += [f"## Nobody read ({len(result.unread)})", unread_list(result.unread)]
    if result.dropped:
        blocks += [f"## Dropped ({len(result.dropped)})", dropped_list(result.dropped)]
    return "\n\n".join(filter(None, blocks))


def introduction(result: ReviewResult) -> str:
    return "\n\n".join(inert(each, _PROSE) for each in words.introduction(result))


def finding_block(finding: Finding) -> str:
    """For a place away from the code, so it names its lines and quotes them."""
    return _joined(
        f"### {_graded(finding)}",
        code_span(words.place_of(finding)),
        _code(finding.evidence),
        *_argument(finding),
        _replacement(finding),
        _footer(finding),
    )


def finding_comment(finding: Finding) -> str:
    """For a comment on the finding's own lines, where GitHub offers to commit the replacement."""
    return _joined(
        f"#### {_graded(finding)}",
        *_argument(finding),
        _suggestion(finding) or _replacement(finding),
        _footer(finding),
    )


def gap_list(result: ReviewResult) -> str:
    return "\n".join(f"- {line(gap)}" for gap in words.gaps(result))


def unread_list(files: Sequence[Unread]) -> str:
    return "\n".join(f"- {code_span(file.path)} {line(file.reason)}" for file in files)


def dropped_list(dropped: Sequence[Dropped]) -> str:
    return "\n".join(f"{entry(each.finding)} ({line(words.why_dropped(each))})" for each in dropped)


def entry(finding: Finding) -> str:
    return f"- {code_span(words.place_of(finding))} {_graded(finding)}"


def line(text: str) -> str:
    """Text for the middle of a line, where a code fence could not be closed again."""
    return inert(re.sub(r"^(?=```|~~~)", "\u2060", one_line(text)), _LINE)


def code_span(text: str) -> str:
    text = clip(re.sub(r"[\r\n]", " ", text), _LINE)
    ticks = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def _graded(finding: Finding) -> str:
    decision = ", a design decision" if finding.design_decision else ""
    return f"{finding.grade.label}{decision}: {line(finding.title)}"


def _argument(finding: Finding) -> Iterator[str]:
    yield inert(finding.reason, _PROSE)
    yield line(words.other_places(finding))
    if finding.validator_note:
        yield f"> Validator: {line(finding.validator_note)}"
    if proof := finding.proof:
        yield f"**{line(str(proof))}**"
        if proof.command:
            run = _code(clip(f"$ {proof.command}\n{proof.output}", _CODE // 2))
            yield _joined(
                "<details><summary>The test and its output</summary>",
                _code(clip(proof.test, _CODE // 2)),
                run,
                "</details>",
            )
    if finding.rule:
        yield f"> Project rule: {line(finding.rule)}"
    if finding.fix.strip():
        # On a line of its own, in case the text starts with a code block.
        yield f"**Fix:**\n{inert(finding.fix, _PROSE)}"


def _code(code: str, language: str = "") -> str:
    lines = clip(code, _CODE).replace("\r\n", "\n").removesuffix("\n")
    return fenced(lines, language) if lines else ""


def _replacement(finding: Finding) -> str:
    return _code(finding.replacement or "")


def _suggestion(finding: Finding) -> str:
    """One click commits it, so it is never cut short, and never stands in for a decision."""
    replacement = finding.replacement
    if replacement is None or finding.design_decision or len(replacement) > _CODE:
        return ""
    return _code(replacement, "suggestion") or "```suggestion\n```"


def _footer(finding: Finding) -> str:
    return f"<sub>{line(words.origin(finding))} · {code_span(finding.id)}</sub>"


def _loop(loop: Loop) -> Iterator[str]:
    yield "## The loop"
    rule = ("---:",) * len(words.ROUND_COLUMNS)
    rows = (words.ROUND_COLUMNS, rule, *map(words.round_cells, loop.rounds))
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield inert(words.ending(loop), _PROSE)
    if loop.fixed:
        yield f"### Fixed ({len(loop.fixed)})"
        yield "\n".join(map(entry, loop.fixed))
