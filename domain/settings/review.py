"""Settings of reviews."""

from domain.settings.section import Section


class ReviewSettings(Section):
    """The panel and the loop."""
