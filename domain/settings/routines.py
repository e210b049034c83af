"""Settings of recurring work."""

from domain.settings.section import Section


class ScheduleSettings(Section):
    """One routine and its cadence."""
