"""A worker's note that a service rejects its token, for `toban status`."""

import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from activities.contracts.base import Needs
from activities.errors import Stop
from domain.tasks.reason import Reason

_BELIEVED_FOR = timedelta(days=1)


class TokenRejected(Stop):
    def __init__(self, service: Needs, cause: Reason | str) -> None:
        super().__init__(cause)
        self.service = service


def note_rejected(home: Path, rejected: TokenRejected) -> None:
    with suppress(OSError):
        (home / f"rejected-{rejected.service}").write_text(rejected.message, "utf-8")


def forget_rejections(home: Path, services: Iterable[Needs]) -> None:
    """A worker that starts may have a new token."""
    for service in services:
        (home / f"rejected-{service}").unlink(missing_ok=True)


def rejected_tokens(home: Path) -> list[str]:
    notes, since = sorted(home.glob("rejected-*")), time.time() - _BELIEVED_FOR.total_seconds()
    return [note.read_text("utf-8") for note in notes if note.stat().st_mtime > since]
