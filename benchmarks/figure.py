"""What a benchmark finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    measured: float
    baseline: float
    unit: str = "s"
    note: str = ""
    """A few words for the table."""
    detail: str = ""
    """Printed after the run, and not published."""
    also_holds: bool = True
    """False if a second condition of the target is broken."""

    @property
    def ratio(self):
        return self.measured / self.baseline


def expect(condition, otherwise):
    """A run that did not do the work has no figure."""
    if not condition:
        raise RuntimeError(otherwise)
