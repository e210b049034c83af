"""Precision, recall and F1."""

from collections.abc import Collection, Iterable

from pydantic import computed_field

from domain.value import Value


class Score(Value):
    """Counts, which add up over pull requests. A share of nothing is None, not zero."""

    findings: int = 0
    true_findings: int = 0
    """Those that match a golden comment."""
    golden: int = 0
    golden_found: int = 0
    cost: float = 0.0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def precision(self) -> float | None:
        return self.true_findings / self.findings if self.findings else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def recall(self) -> float | None:
        return self.golden_found / self.golden if self.golden else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def f1(self) -> float | None:
        if not self.findings and not self.golden:
            return None
        precision, recall = self.precision or 0.0, self.recall or 0.0
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def score(
    findings: Collection[str], golden: int, matches: Iterable[tuple[str, int]], cost: float
) -> Score:
    """`matches` pairs a finding with a golden comment, and may name findings that are not scored."""
    counted = {(finding, comment) for finding, comment in matches if finding in findings}
    return Score(
        findings=len(findings),
        true_findings=len({finding for finding, _ in counted}),
        golden=golden,
        golden_found=len({comment for _, comment in counted}),
        cost=cost,
    )


def total(scores: Collection[Score]) -> Score:
    """Every finding and every golden comment weighs the same, whichever pull request it is in."""
    return Score(
        **{name: sum(getattr(each, name) for each in scores) for name in Score.model_fields}
    )
