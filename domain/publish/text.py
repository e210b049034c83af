"""The words around a posted review's findings."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from domain.markdown import fenced
from domain.publish.history import Decline, verdict_keys
from domain.publish.plan import Block
from domain.review.finding import Finding
from domain.review.result import ReviewResult
from domain.review_output import words
from domain.review_output.as_markdown import dropped_list, entry, gap_list, unread_list

_LISTED = 15


class Sorted(NamedTuple):
    """A review's findings, by what the pull request already knows of them."""

    new: list[Finding]
    known: list[Finding]
    declined: list[Finding]


def opening(result: ReviewResult, findings: Sorted, *, moved: bool, approves: bool) -> list[Block]:
    keys = verdict_keys(result, approves=approves)
    sentences = (
        f"**Toban's automated review of {result.head[:10]}.**",
        _summary(result, findings),
        "The branch has moved on since; later commits are not covered." if moved else "",
        "It meets this repository's conditions for approval." if approves else "",
    )
    unread = sorted(result.unread, key=lambda file: not file.source)
    known = "\n".join(map(entry, findings.known[:_LISTED]))
    lists = (
        gap_list(result),
        _folded("Posted before, and still there", len(findings.known), known),
        _folded("Nobody read", len(unread), unread_list(unread[:_LISTED])),
        _folded("Dropped", len(result.dropped), dropped_list(result.dropped[:_LISTED])),
    )
    return [Block(" ".join(filter(None, sentences)), keys), *map(Block, filter(None, lists))]


def false_alarm_offer(
    declined: Sequence[Finding], by: Mapping[str, Decline], slug: str, listed: Sequence[str]
) -> str:
    """The whole setting, since TOML cannot add to a list."""
    if not declined:
        return ""
    who = (
        f"{entry(each)} ({by[each.id].by or 'resolved'}: {by[each.id].url})" for each in declined
    )
    setting = [
        f"[repos.{_toml(slug)}.review]",
        "false_alarms = [",
        *(f"  {_toml(each)}," for each in (*listed, *map(_false_alarm, declined))),
        "]",
    ]
    advice = "If they are false alarms, this keeps them out of later reviews:"
    return "\n\n".join(["## Declined", "\n".join(who), advice, fenced("\n".join(setting), "toml")])


def _summary(result: ReviewResult, findings: Sorted) -> str:
    if not findings.known and not findings.declined:
        return words.verdict(result)
    sentences = (
        "" if result.complete else f"{words.INCOMPLETE}.",
        f"New: {words.tally(findings.new) or 'nothing'}.",
        f"Still there: {words.tally(findings.known)}." if findings.known else "",
        f"Declined: {len(findings.declined)}." if findings.declined else "",
    )
    return " ".join(filter(None, sentences))


def _folded(heading: str, count: int, items: str) -> str:
    more = f"\n- and {count - _LISTED} more" if count > _LISTED else ""
    summary = f"<summary>{heading} ({count})</summary>"
    return f"<details>{summary}\n\n{items}{more}\n\n</details>" if count else ""


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _false_alarm(finding: Finding) -> str:
    """The reviewers read the words, and code matches the id."""
    said = words.one_line(f"{finding.place.path}: {finding.title} ({finding.id})")
    return "".join(filter(str.isprintable, said))
