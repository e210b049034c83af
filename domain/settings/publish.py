"""Settings of posted reviews."""

from typing import Literal

from domain.settings.section import Section


class AutoApproveSettings(Section):
    """Approving other people's pull requests after a review."""

    enabled: bool = False
    """Approve a pull request whose review is complete, finds nothing to fix, and whose CI is green."""
    max_risk: Literal["low", "medium"] = "low"
    """The highest risk that is approved."""
    evidence: tuple[Literal["test_results", "screenshots"], ...] = ()
    """What the description must show. Screenshots are asked only of a change to frontend files."""
