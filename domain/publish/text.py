"""The words around a posted review's findings."""

import json
from collections.abc import Collection, Sequence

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


def new_findings(result: ReviewResult, posted_ids: Collection[str]) -> dict[str, Finding]:
    """By their ids in `result`, which has been through `recognise`.

    An unvalidated one is only listed, and with no key, so that a later review can post it properly.
    """
    new, taken = dict[str, Finding](), set(posted_ids)
    for each in result.findings:
        if not (each.posted_as or each.unvalidated):
            new[each.id] = named_apart(each, taken)
            taken.add(new[each.id].id)
    return new


def opening(
    whole: ReviewResult, left_out: Collection[str], *, moved: bool, approves: bool
) -> list[Block]:
    result = whole.without(left_out)
    sentences = (
        f"**Toban's automated review of {result.head[:10]}.**",
        _summary(result),
        "The branch has moved on since; later commits are not covered." if moved else "",
        "It meets this repository's conditions for approval." if approves else "",
    )
    unread = sorted(result.unread, key=lambda file: not file.source)
    dropped = [each for each in result.dropped if each not in result.declined]
    lists = (
        introduction(result),
        gap_list(result),
        _listed("Not validated, so they may be wrong", _unvalidated(whole), left_out),
        _listed("Posted before, and still there", _known(whole), left_out),
        _folded("Nobody read", unread_list(unread[:_LISTED]), len(unread), len(unread[_LISTED:])),
        _folded("Dropped", dropped_list(dropped[:_LISTED]), len(dropped), len(dropped[_LISTED:])),
    )
    headline = " ".join(filter(None, sentences))
    return [
        Block(text=headline, keys=verdict_keys(result, approves=approves)),
        *(Block(text=each) for each in lists if each),
    ]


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


def _known(result: ReviewResult) -> list[Finding]:
    return [each for each in result.findings if each.posted_as]


def _unvalidated(result: ReviewResult) -> list[Finding]:
    return [each for each in result.findings if each.unvalidated and not each.posted_as]


def _summary(result: ReviewResult) -> str:
    known, unvalidated = _known(result), _unvalidated(result)
    if not known and not result.declined:
        return words.verdict(result)
    sentences = (
        "" if result.complete else f"{words.INCOMPLETE}.",
        f"New: {words.tally(list(new_findings(result, ()).values())) or 'nothing'}.",
        f"Not validated: {words.tally(unvalidated)}." if unvalidated else "",
        f"Still there: {words.tally(known)}." if known else "",
        f"Declined: {len(result.declined)}." if result.declined else "",
    )
    return " ".join(filter(None, sentences))


def _listed(heading: str, findings: Sequence[Finding], left_out: Collection[str]) -> str:
    """It is cut first, so that dropping a finding brings in none that the owner has not seen."""
    listed = [entry(each) for each in findings[:_LISTED] if each.id not in left_out]
    count = sum(each.id not in left_out for each in findings)
    return _folded(heading, "\n".join(listed), count, count - len(listed))


def _folded(heading: str, items: str, count: int, unlisted: int) -> str:
    more = f"\n- and {unlisted} more" if unlisted else ""
    summary = f"<summary>{heading} ({count})</summary>"
    return f"<details>{summary}\n\n{items}{more}\n\n</details>" if count else ""


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
