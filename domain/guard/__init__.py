"""Whether the agent may run a shell command. It reads the command and runs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from domain.guard.inspection import CommandInspection
from domain.guard.refusal import CommandRefused

__all__ = ["GuardVerdict", "check_command"]


@dataclass(frozen=True)
class GuardVerdict:
    allowed: bool
    reason: str
    """For a refusal: why, and what to do instead."""


def check_command(command: str, deny: Sequence[str] = ()) -> GuardVerdict:
    """`deny` holds regular expressions, tried on the text and on each command that it runs."""
    try:
        CommandInspection(command, deny).run()
    except CommandRefused as refusal:
        return GuardVerdict(allowed=False, reason=str(refusal))
    return GuardVerdict(allowed=True, reason="No rule refuses this command.")
