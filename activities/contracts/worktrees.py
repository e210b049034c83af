"""Work on a disk. Each activity first brings the worktree to the state that it is given."""

from abc import ABC, abstractmethod
from datetime import datetime

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.checks import CheckRun
from domain.risk.level import Assessment
from domain.settings.tasks import GitSettings
from domain.stored import Stored
from domain.value import Value
from domain.workspace import Checkpoint, Workspace


class RemoteBranch(Value):
    url: str
    """A clone address or a local path."""
    name: str


class TipQuery(Value):
    source: str
    """Names the cached clone that gets the commit. A fork's commits go to its parent's."""
    branch: RemoteBranch
    holding: str | None = None
    """A commit that the branch must still have."""


class Prepared(Value):
    rules: Stored | None
    """The base branch's CLAUDE.md and AGENTS.md files."""
    failed_setup: CheckRun | None


class CheckJob(Value):
    workspace: Workspace
    name: str
    command: str


class Checked(Value):
    run: CheckRun
    checkpoint: Checkpoint | None


class Inspection(Value):
    floor: Assessment
    secrets: tuple[str, ...]
    """Where the change adds something that looks like one."""
    files: int


class Push(Value):
    workspace: Workspace
    branch: RemoteBranch
    create: bool
    """Whether the branch is Toban's own and may not exist yet."""
    message: str
    at: datetime
    git: GitSettings


class Pushed(Value):
    landed: bool
    """False when somebody else pushed first."""
    commit: str
    """Toban's commit if it landed, and otherwise the branch's new tip."""


class Disks(Contract, ABC):
    needs = Needs.GITHUB

    @activity.defn
    @abstractmethod
    async def find_disk(self, source: str) -> str:
        """The id of a disk that can hold a clone of `source`: that of whichever worker answers."""


class Worktrees(Contract, ABC):
    needs = Needs.DISK

    @activity.defn
    @abstractmethod
    async def fetch_tip(self, query: TipQuery) -> str: ...

    @activity.defn
    @abstractmethod
    async def prepare_worktree(self, workspace: Workspace) -> Prepared: ...

    @activity.defn
    @abstractmethod
    async def run_check(self, job: CheckJob) -> Checked: ...

    @activity.defn
    @abstractmethod
    async def inspect_change(self, workspace: Workspace) -> Inspection: ...

    @activity.defn
    @abstractmethod
    async def ensure_pushed(self, push: Push) -> Pushed: ...

    @activity.defn
    @abstractmethod
    async def remove_worktree(self, workspace: Workspace) -> None: ...
