"""What all formats say alike. It is plain text, which each format must make safe."""

from collections import defaultdict
from collections.abc import Sequence

from domain.review.finding import Dropped, DroppedBy, Finding, Grade
from domain.review.result import Loop, ReviewResult, Round
from domain.text.excerpt import one_line

TOOLS = "From the linter and the type checker"
DECISIONS = "Design decisions for a person"
INCOMPLETE = "This review is incomplete"
ROUND_COLUMNS = ("Round", "Found", "Dropped", "Fixed", "Remaining", "Cost")

_DROPPERS = {
    DroppedBy.CHECK: "not found in the code",
    DroppedBy.VALIDATOR: "dropped by the validator",
    DroppedBy.FALSE_ALARM: "a known false alarm",
    DroppedBy.LOOP: "contradicts an earlier round",
    DroppedBy.DECLINED: "declined on the pull request",
}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def tally(findings: Sequence[Finding]) -> str:
    counts = {grade: sum(each.grade is grade for each in findings) for grade in Grade}
    return ", ".join(f"{count} {grade.label}" for grade, count in counts.items() if count)


def verdict(result: ReviewResult) -> str:
    """An incomplete review never says that there are no findings."""
    if not result.complete and not (result.is_empty and not result.failed_reviewers):
        return f"{INCOMPLETE}. So far: {tally(result.findings) or 'nothing reported'}."
    if not result.read and not result.findings:
        return "There was nothing to review."
    return f"{tally(result.findings) or 'No findings'}."


def introduction(result: ReviewResult) -> list[str]:
    """What the change does, where to look first, and how this review differs from a whole one."""
    first = next(iter(result.to_fix), None)
    place = f"{first.place}: {one_line(first.title)}" if first else result.start_at
    by_reason = defaultdict[str, list[str]](list)
    for name, why in result.left_out.items():
        by_reason[why].append(name)
    lines = (
        one_line(result.summary),
        f"Look first at {place}" if first or (place and len(result.read) > 1) else "",
        f"Only what is new since {result.new_since[:10]} was read." if result.new_since else "",
        *(f"Left out: {', '.join(names)} ({why})." for why, names in by_reason.items()),
        *result.notes,
    )
    return list(filter(None, lines))


def other_places(finding: Finding) -> str:
    return f"Also at {', '.join(map(str, finding.also_at))}" if finding.also_at else ""


def gaps(result: ReviewResult) -> list[str]:
    """Why it is incomplete."""
    unread = sum(file.source for file in result.unread)
    return [
        *(f"{each.name} failed: {one_line(each.reason)}" for each in result.failed_reviewers),
        *([f"nobody read {counted(unread, 'source file')}"] if unread else []),
    ]


def grouped(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """Under their headings: the grades, gravest first, and then the decisions."""
    groups: dict[str, list[Finding]] = {grade.label: [] for grade in Grade} | {DECISIONS: []}
    for finding in sorted(findings, key=lambda each: each.urgency):
        groups[DECISIONS if finding.design_decision else finding.grade.label].append(finding)
    return {heading: group for heading, group in groups.items() if group}


def place_of(finding: Finding) -> str:
    return f"{finding.place}{' (deleted)' if finding.place.deleted else ''}"


def origin(finding: Finding) -> str:
    lowered = f"; lowered from {finding.downgraded_from.label}" if finding.downgraded_from else ""
    unvalidated = "; not validated" if finding.unvalidated else ""
    return f"From {', '.join(finding.reviewers)}{unvalidated}{lowered}"


def why_dropped(dropped: Dropped) -> str:
    return f"{_DROPPERS[dropped.by]}: {one_line(dropped.reason)}"


def round_cells(each: Round) -> tuple[str, ...]:
    fixed = f"{each.fixed}{' (rolled back)' if each.rolled_back else ''}"
    numbers = (each.number, each.found, each.dropped, fixed, each.remaining, dollars(each.cost))
    return tuple(map(str, numbers))


def ending(loop: Loop) -> str:
    detail = f" ({one_line(loop.detail)})" if loop.detail else ""
    return f"The loop ended because {loop.ending.label}{detail}."


def effort(result: ReviewResult) -> str:
    by = f" by {', '.join(result.reviewers)}" if result.reviewers else ""
    return f"{counted(len(result.read), 'file')} read{by}, for {dollars(result.cost)}."


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"
