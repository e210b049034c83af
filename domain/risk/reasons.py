"""Turning causes into an assessment that a person can read."""

from collections.abc import Iterable

from domain.risk.level import Assessment, Risk

_MOST_REASONS = 12


def because(risk: Risk, reasons: Iterable[str]) -> Assessment:
    """The level with a bounded number of reasons, each on one printable line."""
    distinct = list(dict.fromkeys(reasons))
    shown = [_printable(reason) for reason in distinct[:_MOST_REASONS]]
    if more := len(distinct) - len(shown):
        shown.append(f"and {more} more")
    return Assessment(risk=risk, reasons=tuple(shown))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in text)
