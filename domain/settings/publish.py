"""Settings of posted reviews."""

from domain.settings.section import Section


class AutoApproveSettings(Section):
    """Approving pull requests."""
