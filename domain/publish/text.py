"""The words around a posted review's findings."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

from domain.publish.history import verdict_keys
from domain.publish.plan import Block
from domain.review.false_alarms import entry_for
from domain.review.finding import Dropped, Finding
from domain.review.merge import named_apart
from domain.review.result import ReviewResult
from domain.review_output import words
from domain.review_output.as_markdown import (
    dropped_list,
    entry,
    gap_list,
    introduction,
    unread_list,
)
from domain.text.markdown import fenced

_LISTED = 15


class Sorted(NamedTuple):
    """A review's findings, by what the pull request already knows of them."""

    new: list[Finding]
    known: list[Finding]
    unvalidated: list[Finding]
    """Only listed, and with no key, so that a later review can post them properly."""
    declined: tuple[Dropped, ...]

    @classmethod
    def of(cls, result: ReviewResult, posted_ids: Collection[str]) -> Self:
        """`result` has been through `recognise`."""
        findings, taken = cls([], [], [], result.declined), set(posted_ids)
        for each in result.findings:
            if each.posted_as:
                findings.known.append(each)
            elif each.unvalidated:
                findings.unvalidated.append(each)
            else:
                findings.new.append(named_apart(each, taken))
                taken.add(findings.new[-1].id)
        return findings


def opening(result: ReviewResult, findings: Sorted, *, moved: bool, approves: bool) -> list[Block]:
    keys = verdict_keys(result, approves=approves)
    sentences = (
        f"**Toban's automated review of {result.head[:10]}.**",
        _summary(result, findings),
        "The branch has moved on since; later commits are not covered." if moved else "",
        "It meets this repository's conditions for approval." if approves else "",
    )
    unread = sorted(result.unread, key=lambda file: not file.source)
    dropped = [each for each in result.dropped if each not in findings.declined]
    lists = (
        introduction(result),
        gap_list(result),
        _listed("Not validated, so they may be wrong", findings.unvalidated),
        _listed("Posted before, and still there", findings.known),
        _folded("Nobody read", len(unread), unread_list(unread[:_LISTED])),
        _folded("Dropped", len(dropped), dropped_list(dropped[:_LISTED])),
    )
    return [Block(" ".join(filter(None, sentences)), keys), *map(Block, filter(None, lists))]


def false_alarm_offer(declined: Sequence[Dropped], slug: str, listed: Sequence[str]) -> str:
    """The whole setting, since TOML cannot add to a list."""
    if not declined:
        return ""
    entries = (*listed, *(entry_for(each.finding) for each in declined))
    setting = [
        f"[repos.{_toml(slug)}.review]",
        "false_alarms = [",
        *(f"  {_toml(each)}," for each in entries),
        "]",
    ]
    advice = "If they are false alarms, this keeps them out of later reviews:"
    return "\n\n".join(
        ["## Declined", dropped_list(declined), advice, fenced("\n".join(setting), "toml")]
    )


def _summary(result: ReviewResult, findings: Sorted) -> str:
    if not findings.known and not findings.declined:
        return words.verdict(result)
    sentences = (
        "" if result.complete else f"{words.INCOMPLETE}.",
        f"New: {words.tally(findings.new) or 'nothing'}.",
        f"Not validated: {words.tally(findings.unvalidated)}." if findings.unvalidated else "",
        f"Still there: {words.tally(findings.known)}." if findings.known else "",
        f"Declined: {len(findings.declined)}." if findings.declined else "",
    )
    return " ".join(filter(None, sentences))


def _listed(heading: str, findings: Sequence[Finding]) -> str:
    return _folded(heading, len(findings), "\n".join(map(entry, findings[:_LISTED])))


def _folded(heading: str, count: int, items: str) -> str:
    more = f"\n- and {count - _LISTED} more" if count > _LISTED else ""
    summary = f"<summary>{heading} ({count})</summary>"
    return f"<details>{summary}\n\n{items}{more}\n\n</details>" if count else ""


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
