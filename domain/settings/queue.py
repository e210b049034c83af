"""Settings of the queue and its board."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator

from domain.repository import Repository
from domain.settings.section import Period, Section


def _repository_or_owner(written: str) -> str:
    if (text := written.strip()).endswith("/*"):
        return Repository.parse(text.replace("/*", "/any")).name.removesuffix("any") + "*"
    return Repository.parse(text).name


class QueueSettings(Section):
    """Collecting, executing and reconciling."""

    allow: tuple[Annotated[str, AfterValidator(_repository_or_owner)], ...] = ()
    """Repositories that queued tasks may work in, as `owner/name` or `owner/*`, besides those with a `[repos]` table."""
    collect_every: Period = timedelta(minutes=5)
    """How often Slack and GitHub are read for work."""
    execute_every: Period = timedelta(minutes=10)
    """How often the board is read and pending tasks are started. A collect also starts them."""
    reconcile_every: Period = timedelta(hours=1)
    """How often the board, Temporal and GitHub are compared."""
    reconcile_fixes: bool = True
    """Whether the scheduled comparison also repairs what it finds."""
    unscoped_rows: Literal["leave", "run"] = "leave"
    """What to do with a row that has no scope. On a shared board, only one installation may say `run`."""
    fold_alerts_for: Period = timedelta(hours=24)
    """An alert that comes again within this time of its last message, with no recovery between, is a repeat."""


class NotionSettings(Section):
    """The board."""
