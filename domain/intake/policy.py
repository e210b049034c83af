"""The needs that each inlet may act on."""

from domain.settings import Settings
from domain.tasks.task import Kind

COLLECT = (Kind.REVIEW_FIX, Kind.PR_REVIEW)
"""Conflicts and red CI are left to a watch, which has the limits for them."""
FIX_ALL = (Kind.BRANCH_UPDATE, Kind.REVIEW_FIX, Kind.CI_FIX)


def watch_policy(settings: Settings) -> tuple[Kind, ...]:
    """`automate` follows it too."""
    return FIX_ALL if settings.watch.update else (Kind.REVIEW_FIX, Kind.CI_FIX)
