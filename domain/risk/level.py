"""Risk levels, and a judgement with its reasons."""

from enum import StrEnum

from domain.value import Value


class Risk(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return list(Risk).index(self)


class Assessment(Value):
    risk: Risk
    reasons: tuple[str, ...] = ()


def highest(*assessments: Assessment) -> Assessment:
    """The highest of the levels, with the reasons given for that level. Of none, low."""
    risk = max((each.risk for each in assessments), key=lambda level: level.rank, default=Risk.LOW)
    reasons = (reason for each in assessments if each.risk is risk for reason in each.reasons)
    return Assessment(risk=risk, reasons=tuple(dict.fromkeys(reasons)))
