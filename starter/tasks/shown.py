"""Which diff of each task was last put before this user's eyes, in whichever of its runs."""

from pathlib import Path

from activities.git.disk import folder_name
from domain.tasks.task import TaskStatus


def remember_shown(home: Path, status: TaskStatus) -> None:
    if status.approval:
        file = _file(home, status)
        file.parent.mkdir(exist_ok=True)
        file.write_text(status.approval.digest)


def last_shown(home: Path, status: TaskStatus) -> str | None:
    file = _file(home, status)
    return file.read_text() if file.exists() else None


def _file(home: Path, status: TaskStatus) -> Path:
    return home / "shown" / folder_name(status.id)
