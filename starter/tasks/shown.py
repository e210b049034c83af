"""Which decision of each task was last put before this user's eyes, in whichever of its runs."""

from pathlib import Path

from activities.git.disk import folder_name
from domain.tasks.task import TaskStatus


def remember_shown(home: Path, status: TaskStatus) -> None:
    if request := status.approval:
        file = _file(home, status)
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{request.digest} {request.replies_digest or ''}")


def last_shown(home: Path, status: TaskStatus) -> tuple[str | None, str | None]:
    """The digests of the diff and of the replies."""
    file = _file(home, status)
    diff, _, replies = (file.read_text() if file.exists() else "").partition(" ")
    return diff or None, replies or None


def _file(home: Path, status: TaskStatus) -> Path:
    return home / "shown" / folder_name(status.id)
