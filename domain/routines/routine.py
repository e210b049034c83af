"""A routine: work that a schedule repeats, and what it remembers from one run to the next."""

import re
import unicodedata
from datetime import datetime
from enum import StrEnum
from typing import Self

from domain.settings.routines import ScheduleSettings
from domain.stored import Stored
from domain.value import BadInput, Value

MOST_ROUTINES = 50

_REPORTS_KEPT = 5


class Origin(StrEnum):
    SETTINGS = "settings"
    COMMAND = "command"
    LOOP = "loop"


class Routine(Value):
    name: str
    origin: Origin
    settings: ScheduleSettings
    """With full paths, and a cadence of a minute or more."""
    time_zone: str
    disk: str
    """The disk that holds the files which it names."""
    expires_at: datetime | None = None

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


class Sighting(Value):
    """What one probe found."""

    fingerprint: str
    detail: Stored | None = None
    """For the model."""


class PastReport(Value):
    at: datetime
    task: str
    text: Stored


class Memory(Value):
    seen: dict[str, Sighting] = {}  # noqa: RUF012
    """By probe, at the last run that succeeded."""
    asked: str = ""
    """A digest of the prompt that saw it. A new prompt has seen nothing."""
    log_position: Stored | None = None
    pr_url: str | None = None
    branch: str | None = None
    """With `pr_url`, the last change that it proposed."""
    failures: int = 0
    """In a row."""
    reports: tuple[PastReport, ...] = ()
    """The latest, oldest first."""

    def stored_keys(self) -> set[str]:
        details = (each.detail for each in self.seen.values())
        stored = (*details, self.log_position, *(told.text for told in self.reports))
        return {each.key for each in stored if each}

    def with_report(self, told: PastReport) -> Self:
        return self.model_copy(update={"reports": (*self.reports, told)[-_REPORTS_KEPT:]})


def routine_prefix(scope: str, name: str) -> str:
    """Where the store keeps what outlasts a run, whose own folder is swept in time."""
    return f"routines/{scope}/{name}"


def parse_name(written: str) -> str:
    name = unicodedata.normalize("NFKC", written).strip().lower()
    if not re.fullmatch(r"\w[\w-]{0,59}", name):
        raise BadInput(f"{written!r} cannot name a schedule; use up to 60 letters, digits, - and _")
    return name
