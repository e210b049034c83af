"""Several reviewers often see the same thing."""

from collections.abc import Container, Iterable
from difflib import SequenceMatcher

from domain.review.evidence import identity
from domain.review.finding import Finding

_ALIKE = 0.75


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """Merges plain duplicates and gives the rest ids of their own. The validator finds subtler ones."""
    by_path: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: (each.urgency, each.title)):
        kept = by_path.setdefault(finding.place.path, [])
        twin = next((n for n, other in enumerate(kept) if _same(other, finding)), None)
        if twin is not None:
            kept[twin] = absorb(kept[twin], finding)
            continue
        kept.append(named_apart(finding, {other.id for other in kept}))
    return [finding for kept in by_path.values() for finding in kept]


def named_apart(finding: Finding, taken: Container[str]) -> Finding:
    """Different problems on one line come out with the same id."""
    name = finding.id
    while name in taken:
        name = identity(name)
    return finding.model_copy(update={"id": name})


def likeness(first: str, second: str) -> float:
    """Of two titles: up to 1, and 0 unless they are alike."""
    ratio = SequenceMatcher(None, first.casefold(), second.casefold()).ratio()
    return ratio if ratio >= _ALIKE else 0


def absorb(kept: Finding, duplicate: Finding) -> Finding:
    """What the other reviewer said in other words is not lost."""
    added = "" if likeness(kept.title, duplicate.title) else f"\n\nAlso put as: {duplicate.title}"
    places = (*kept.also_at, duplicate.place, *duplicate.also_at)
    return kept.model_copy(
        update={
            "also_at": tuple(
                dict.fromkeys(each for each in places if not each.overlaps(kept.place))
            ),
            "reason": kept.reason + added,
            "grade": max(kept.grade, duplicate.grade, key=lambda grade: grade.rank),
            "design_decision": kept.design_decision or duplicate.design_decision,
            "reviewers": tuple(dict.fromkeys((*kept.reviewers, *duplicate.reviewers))),
            "rule": kept.rule or duplicate.rule,
            "posted_as": kept.posted_as or duplicate.posted_as,
        }
    )


def _same(first: Finding, second: Finding) -> bool:
    if not first.place.overlaps(second.place):
        return False
    if set(first.reviewers) & set(second.reviewers):
        return first.title == second.title
    alike = likeness(first.title, second.title) > 0
    return alike or (first.id, first.place) == (second.id, second.place)
