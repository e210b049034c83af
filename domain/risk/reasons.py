"""Turning causes into an assessment that a person can read."""

from collections.abc import Iterable

from domain.risk.level import Assessment, Risk
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason

_MOST_REASONS = 12


def because(risk: Risk, reasons: Iterable[Reason | str]) -> Assessment:
    """The level with a bounded number of reasons, each on one printable line."""
    distinct = list(dict.fromkeys(reasons))
    shown = [_on_one_line(reason) for reason in distinct[:_MOST_REASONS]]
    if more := len(distinct) - len(shown):
        shown.append(Code.AND_MORE.of(count=more))
    return Assessment(
        risk=risk, reasons=tuple(Code.VERBATIM.of(detail=say(each)) for each in shown)
    )


def _on_one_line(reason: Reason | str) -> Reason:
    if isinstance(reason, str):
        return Code.VERBATIM.of(detail=_printable(reason))
    texts = {name: _printable(value) for name, value in reason if type(value) is str}
    return reason.model_copy(update=texts)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in text)
