"""Settings of the queue and its board."""

from domain.settings.section import Section


class QueueSettings(Section):
    """Collecting, executing and reconciling."""


class NotionSettings(Section):
    """The board."""
