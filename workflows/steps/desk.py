"""A task's worktree, on whichever disk serves it."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, TimeoutType
from temporalio.exceptions import TimeoutError as ActivityTimeout

from activities.contracts.base import disk_queue
from activities.contracts.worktrees import Disks, Prepared, RemoteBranch, TipQuery, Worktrees
from domain.agent import Material
from domain.task import Phase
from domain.workspace import Checkpoint, Workspace
from workflows.calls import ContractT, InputT, ResultT
from workflows.task import Task

# Time for a first clone. Each command has its own limit, and heartbeats find a dead worker.
_GIT_TIME = timedelta(hours=1)
_COMMANDS_IN_ONE_ACTIVITY = 20


class Desk:
    workspace: Workspace
    prepared: Prepared

    def __init__(self, task: Task, source: str) -> None:
        self.task = task
        self.source = source
        repository = task.request.repository
        self._local_disk = repository.disk if repository else None
        self._disk = self._local_disk

    async def tip(self, url: str, branch: str, holding: str | None = None) -> str:
        remote = RemoteBranch(url=url, name=branch)
        query = TipQuery(source=self.source, branch=remote, holding=holding)
        return await self.call(Worktrees.fetch_tip, query, f"Fetch {branch}")

    async def open(self, commit: str, rules_commit: str, *, set_up: bool = True) -> None:
        """Make the worktree. Without `set_up`, none of the repository's commands run in it."""
        task = self.task
        await task.take_slot()
        task.enter(Phase.PREPARING, f"Making a worktree at {commit[:10]}")
        if self._remove not in task.tidy_ups:
            task.tidy_ups.append(self._remove)
        else:
            await self._remove()
        self.workspace = Workspace(
            name=f"{task.status.id}/{workflow.uuid4().hex[:6]}",
            store_prefix=task.status.store_prefix,
            source=self.source,
            commit=commit,
            rules_commit=rules_commit,
            repo=task.repo if set_up else task.repo.model_copy(update={"setup": ()}),
            sandbox=task.settings.sandbox,
        )
        self.prepared = await self.call(
            Worktrees.prepare_worktree, self.workspace, "Make the worktree"
        )

    @property
    def rules(self) -> list[Material]:
        rules = self.prepared.rules
        return [Material(tag="project_rules", content=rules)] if rules else []

    def save(self, checkpoint: Checkpoint | None) -> None:
        # A fresh worktree that is still untouched leaves the task's earlier patch in place.
        if checkpoint or self.workspace.checkpoint:
            self.task.update(patch=checkpoint.patch if checkpoint else None)
        self.workspace = self.workspace.model_copy(update={"checkpoint": checkpoint})

    def continue_from(self, own_commit: str) -> None:
        self.workspace = self.workspace.model_copy(
            update={"commit": own_commit, "checkpoint": None}
        )

    async def call(
        self,
        activity: Callable[[ContractT, InputT], Awaitable[ResultT]],
        argument: InputT,
        summary: str,
    ) -> ResultT:
        """When no worker of the disk picks the work up, another disk rebuilds the worktree."""
        task = self.task
        commands = len(task.repo.setup) + _COMMANDS_IN_ONE_ACTIVITY
        while True:
            self._disk = self._disk or await task.call(Disks.find_disk, self.source, "Find a disk")
            try:
                return await task.call(
                    activity,
                    argument,
                    summary,
                    timeout=_GIT_TIME + commands * task.repo.command_timeout,
                    queue=self._queue(self._disk),
                    # A local repository is on one disk, so there is no other to try.
                    pickup_timeout=None if self._local_disk else self._patience,
                )
            except ActivityError as error:
                cause = error.cause
                if not (
                    isinstance(cause, ActivityTimeout)
                    and cause.type is TimeoutType.SCHEDULE_TO_START
                ):
                    raise
                self._disk = None

    @property
    def _patience(self) -> timedelta:
        return 2 * self.task.settings.worker.heartbeat_timeout

    def _queue(self, disk: str) -> str:
        return disk_queue(self.task.settings.task_queue, disk, github=not self._local_disk)

    async def _remove(self) -> None:
        if self._disk:
            await self.task.call(
                Worktrees.remove_worktree,
                self.workspace,
                "Remove the worktree",
                queue=self._queue(self._disk),
                pickup_timeout=self._patience,
                retry=RetryPolicy(maximum_attempts=3),
            )
