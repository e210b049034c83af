"""Matching findings to golden comments, with a model as the judge."""

import json
from collections.abc import Sequence

from domain.agent.reports import Report
from domain.evaluation.golden import Case
from domain.evaluation.score import Score, score
from domain.review.finding import DroppedBy, Finding
from domain.review.result import ReviewResult
from domain.stored import Stored
from domain.tasks.task import TaskRequest
from domain.value import Value

JUDGE_WORKFLOW = "eval_judge"


class Match(Report):
    golden: int
    """The golden comment's number."""
    reasoning: str
    """One sentence: what the problem is, and which findings name that same problem."""
    findings: tuple[int, ...]
    """The numbers of those findings. Empty if there is none."""


class MatchReport(Report):
    matches: tuple[Match, ...]
    """Exactly one for each golden comment."""

    def flaw(self, golden: int, findings: int) -> str | None:
        if sorted(match.golden for match in self.matches) != list(range(1, golden + 1)):
            return f"Give exactly one match for each golden comment, 1 to {golden}."
        if any(not 1 <= number <= findings for each in self.matches for number in each.findings):
            return f"The findings are numbered from 1 to {findings}."
        return None


class JudgeRequest(Value):
    task: TaskRequest
    """Gives the settings."""
    material: Stored
    golden: int
    findings: int


class Judgement(Value):
    matches: tuple[Match, ...] = ()
    cost: float = 0.0


class Scored(Value):
    """One pull request."""

    url: str
    with_validator: Score
    without_validator: Score
    judge_cost: float
    missed: tuple[str, ...]
    """The golden comments that no kept finding matches."""


def candidates(result: ReviewResult) -> list[Finding]:
    """What the validator was shown, in an order that does not give its verdicts away."""
    dropped = (each.finding for each in result.dropped if each.by is DroppedBy.VALIDATOR)
    by_id = {each.id: each for each in (*dropped, *result.findings)}
    return [by_id[each] for each in sorted(by_id)]


def material(case: Case, findings: Sequence[Finding]) -> str:
    document = {
        "golden_comments": [
            {"number": number, "comment": each.comment}
            for number, each in enumerate(case.comments, 1)
        ],
        "findings": [
            {"number": number, "place": str(each.place), "title": each.title, "reason": each.reason}
            for number, each in enumerate(findings, 1)
        ],
    }
    return json.dumps(document, ensure_ascii=False, indent=1)


def score_case(case: Case, result: ReviewResult, judgement: Judgement) -> Scored:
    """One review gives both scores, so they differ by the validator alone."""
    shown = [each.id for each in candidates(result)]
    kept = {each.id for each in result.findings}
    pairs = [(shown[n - 1], match.golden) for match in judgement.matches for n in match.findings]
    found = {golden for finding, golden in pairs if finding in kept}
    golden = len(case.comments)
    return Scored(
        url=case.url,
        with_validator=score(kept, golden, pairs, result.cost),
        without_validator=score(shown, golden, pairs, result.cost - result.validator_cost),
        judge_cost=judgement.cost,
        missed=tuple(each.comment for n, each in enumerate(case.comments, 1) if n not in found),
    )
