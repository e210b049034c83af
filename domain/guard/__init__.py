"""Whether the agent may run a shell command. It reads the command and runs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from domain.guard.inspection import Inspection
from domain.guard.refusal import Refusal

__all__ = ["Verdict", "check_command"]


@dataclass(frozen=True)
class Verdict:
    allowed: bool
    reason: str
    """For a refusal: why, and what to do instead."""


def check_command(command: str, deny: Sequence[str] = ()) -> Verdict:
    """`deny` holds regular expressions, tried on the text and on each command that it runs."""
    try:
        Inspection(command, deny).run()
    except Refusal as refusal:
        return Verdict(allowed=False, reason=str(refusal))
    return Verdict(allowed=True, reason="No rule refuses this command.")
