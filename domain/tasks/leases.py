"""Who may work now: parallel slots, and one writer per branch."""

from collections import Counter
from collections.abc import Iterable

from domain.value import Value

SLOT = "slot"


class Claim(Value):
    id: str
    resource: str
    capacity: int
    workflow_id: str
    run_id: str
    new_work: bool = False
    """The claim of a task that has not begun. A pause holds these back."""


def grantable(held: Iterable[Claim], waiting: Iterable[Claim], *, paused: bool) -> list[Claim]:
    """First come, first served, except that begun work goes before new work."""
    in_use = Counter(claim.resource for claim in held)
    granted = []
    for claim in sorted(waiting, key=lambda claim: claim.new_work):
        if in_use[claim.resource] < claim.capacity and not (paused and claim.new_work):
            in_use[claim.resource] += 1
            granted.append(claim)
    return granted
