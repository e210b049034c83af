"""What each inlet may act on."""

from domain.settings import Settings
from domain.tasks.task import Kind
from domain.value import Value


class Policy(Value):
    kinds: tuple[Kind, ...]
    """The needs that may start a task."""
    keeps_journal: bool = False
    """It follows a pull request over time. Otherwise it takes the first need that it sees."""


COLLECT = Policy(kinds=(Kind.REVIEW_FIX, Kind.PR_REVIEW))
"""Conflicts and red CI are left to a watch, which has the limits for them."""
FIX_ALL = Policy(kinds=(Kind.BRANCH_UPDATE, Kind.REVIEW_FIX, Kind.CI_FIX))


def automate_policy(settings: Settings) -> Policy:
    return FIX_ALL if settings.watch.update else Policy(kinds=(Kind.REVIEW_FIX, Kind.CI_FIX))


def watch_policy(settings: Settings) -> Policy:
    return Policy(kinds=automate_policy(settings).kinds, keeps_journal=True)
