"""A worker's note that a service rejects its token, for `toban status`."""

from contextlib import suppress
from pathlib import Path

from activities.contracts.base import Needs
from activities.errors import Stop


class TokenRejected(Stop):
    def __init__(self, service: Needs, cause: str) -> None:
        super().__init__(cause)
        self.service = service


def note_rejected(home: Path, rejected: TokenRejected) -> None:
    with suppress(OSError):
        (home / f"rejected-{rejected.service}").write_text(rejected.message, "utf-8")


def note_accepted(home: Path, service: str) -> None:
    with suppress(OSError):
        (home / f"rejected-{service}").unlink(missing_ok=True)


def rejected_tokens(home: Path) -> list[str]:
    return [note.read_text("utf-8") for note in sorted(home.glob("rejected-*"))]
