"""Several reviewers often see the same thing."""

from collections.abc import Iterable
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
        name = finding.id
        while any(other.id == name for other in kept):
            name = identity(name)
        kept.append(finding.model_copy(update={"id": name}))
    return [finding for kept in by_path.values() for finding in kept]


def absorb(kept: Finding, duplicate: Finding) -> Finding:
    """What the other reviewer said in other words is not lost."""
    added = "" if _alike(kept, duplicate) else f"\n\nAlso put as: {duplicate.title}"
    return kept.model_copy(
        update={
            "reason": kept.reason + added,
            "grade": max(kept.grade, duplicate.grade, key=lambda grade: grade.rank),
            "design_decision": kept.design_decision or duplicate.design_decision,
            "reviewers": tuple(dict.fromkeys((*kept.reviewers, *duplicate.reviewers))),
            "rule": kept.rule or duplicate.rule,
        }
    )


def _same(first: Finding, second: Finding) -> bool:
    if not first.place.overlaps(second.place):
        return False
    if set(first.reviewers) & set(second.reviewers):
        return first.title == second.title
    return _alike(first, second) or (first.id, first.place) == (second.id, second.place)


def _alike(first: Finding, second: Finding) -> bool:
    return SequenceMatcher(None, first.title.casefold(), second.title.casefold()).ratio() >= _ALIKE
