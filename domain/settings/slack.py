"""Settings of Slack."""

from domain.settings.section import Section


class SlackSettings(Section):
    """What Toban reads in Slack, and whom it writes to."""
