"""What routines do besides asking the model."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import Literal

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.routines.digest import DigestDay, RepositoryNews
from domain.routines.routine import Memory, Sighting
from domain.settings.tasks import SandboxSettings
from domain.stored import Stored
from domain.value import Value
from domain.words import Language
from domain.worktree.workspace import Workspace


class MemoryUpdate(Value):
    name: str
    memory: Memory


class PauseOrder(Value):
    name: str
    note: str


class DayQuery(Value):
    now: datetime
    time_zone: str


class NewsQuery(Value):
    slug: str
    day: DigestDay
    priority_labels: tuple[str, ...]


class DigestJob(Value):
    day: DigestDay
    news: tuple[RepositoryNews, ...]
    language: Language


class Probe(Value):
    kind: Literal["commit", "file", "command"]
    target: str
    """The branch's tip, the file's path, or the command."""
    before: Sighting | None
    source: str
    """Of the repository, if there is one."""
    workspace: Workspace | None
    """Where the command runs. Without one, it runs in an empty folder."""
    network: bool
    sandbox: SandboxSettings
    store_prefix: str


class BranchMergedQuery(Value):
    path: str
    branch: str
    into: str


class Patrol(Value):
    logs: tuple[str, ...]
    match: str | None
    position: Stored | None
    position_prefix: str
    """Where a new position goes. A quiet log keeps it for longer than a task's files last."""
    language: Language
    store_prefix: str


class Patrolled(Value):
    position: Stored
    summary: str | None
    """None without new lines."""
    detail: Stored | None
    """The same with many more patterns, for the model."""


class Routines(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def recall_routine(self, name: str) -> Memory: ...

    @activity.defn
    @abstractmethod
    async def remember_routine(self, update: MemoryUpdate) -> None: ...

    @activity.defn
    @abstractmethod
    async def pause_routine(self, order: PauseOrder) -> bool:
        """False if its schedule is gone."""

    @activity.defn
    @abstractmethod
    async def find_yesterday(self, query: DayQuery) -> DigestDay:
        """As an activity it is recorded, so new time zone rules never upset a replay."""

    @activity.defn
    @abstractmethod
    async def write_digest(self, job: DigestJob) -> str | None:
        """Adds what Toban did. None if there is nothing to say."""


class Probes(Contract, ABC):
    needs = Needs.DISK

    @activity.defn
    @abstractmethod
    async def probe(self, probe: Probe) -> Sighting: ...

    @activity.defn
    @abstractmethod
    async def branch_awaits_merge(self, query: BranchMergedQuery) -> bool: ...

    @activity.defn
    @abstractmethod
    async def patrol_logs(self, patrol: Patrol) -> Patrolled: ...
