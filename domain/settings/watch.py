"""Settings of watching pull requests."""

from domain.settings.section import Section


class WatchSettings(Section):
    """Watching pull requests."""
