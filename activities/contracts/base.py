"""What every contract declares."""

from enum import StrEnum
from typing import ClassVar


class Needs(StrEnum):
    """What a worker must hold to serve a contract. Each need has a task queue of its own."""

    NOTHING = "core"
    MODEL = "model"
    GITHUB = "github"
    SLACK = "slack"
    NOTION = "notion"
    DISK = "disk"

    def queue(self, task_queue: str) -> str:
        return task_queue if self is Needs.NOTHING else f"{task_queue}.{self}"


class Contract:
    """A group of activities: abstract `@activity.defn` methods that take one value each.

    An implementation subclasses its contract and repeats `@activity.defn`. A large one is put
    together from parts in `activities/implementations.py`. A method's name is the activity's type
    in histories, so it is unique across contracts.
    """

    needs: ClassVar[Needs]


def disk_queue(task_queue: str, disk: str, *, github: bool) -> str:
    """Where one disk's worktrees are served. Fetching from GitHub also takes its token."""
    return f"{Needs.DISK.queue(task_queue)}.{disk}{'.github' if github else ''}"
