"""A worktree while somebody works in it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from activities.errors import Stop
from activities.git.disk import require_room
from activities.git.submodules import Submodule, fill_submodules
from activities.git.worktree import Worktree
from activities.sandbox import Sandbox, SandboxUnavailable
from activities.sandbox.runner import SetUp
from activities.sandbox.services import beside_services
from activities.store import Store
from activities.threads import in_thread
from domain.tasks.reason import Code
from domain.value import Value
from domain.worktree.checks import CheckRun, Execution
from domain.worktree.workspace import Checkpoint, Workspace

_COULD_NOT_START = 127
_LARGEST_PATCH = 50 * 10**6
_MOST_FILES = 5_000


class Built(Value):
    failed_setup: CheckRun | None = None
    submodules: tuple[Submodule, ...] = ()
    notes: tuple[str, ...] = ()
    """Where it is less than a developer's clone, and why."""
    inputs: str = ""
    """Of its set-up."""


@dataclass
class OpenWorktree:
    """An open worktree. Nobody else touches it meanwhile."""

    workspace: Workspace
    worktree: Worktree
    sandbox: Sandbox
    store: Store

    built: Built = field(default_factory=Built)
    on_command: Callable[[str, Execution | None], None] = lambda *_: None
    """Called when a command begins, and with its outcome."""

    @property
    def failed_setup(self) -> CheckRun | None:
        return self.built.failed_setup

    def note_built(self, built: Built) -> None:
        draft = self.record.with_suffix(".new")
        draft.write_text(built.model_dump_json())
        draft.rename(self.record)
        self.built = built

    async def execute(
        self,
        command: str,
        set_up: SetUp | None = None,
        *,
        network: bool | None = None,
        by_model: bool = False,
    ) -> Execution:
        repo = self.workspace.repo
        if network is None:
            network = repo.setup_network if set_up else repo.network
        self.on_command(command, None)
        try:
            result = await self.sandbox.run(
                command if set_up else beside_services(command, repo.services),
                timeout=repo.command_timeout,
                network=network,
                env=repo.env,
                set_up=set_up,
                unprivileged=bool(repo.services),
                by_model=by_model,
            )
        except SandboxUnavailable as error:
            result = Execution(exit_code=_COULD_NOT_START, output=str(error))
        if result.exit_code:
            require_room(self.worktree.path)
        self.on_command(command, result)
        return result

    async def save(self, only: Collection[bytes] | None = None) -> Checkpoint | None:
        """Store the files as they are now."""
        tree = await in_thread(self.worktree.snapshot, only)
        if self.workspace.checkpoint and self.workspace.checkpoint.tree == tree:
            return self.workspace.checkpoint
        if not (patch := await in_thread(self.worktree.patch, self.workspace.commit, tree)):
            return None
        if len(patch) > _LARGEST_PATCH or patch.count(b"\ndiff --git ") >= _MOST_FILES:
            raise Stop(Code.CHANGE_TOO_BIG.of(count=_MOST_FILES, megabytes=_LARGEST_PATCH // 10**6))
        stored = await self.store.keep(f"{self.workspace.store_prefix}/patches", patch)
        return Checkpoint(tree=tree, patch=stored)

    async def restore(self, checkpoint: Checkpoint | None, commit: str | None = None) -> None:
        commit = commit or self.workspace.commit
        if checkpoint and not await in_thread(self.worktree.has_tree, checkpoint.tree):
            await in_thread(self.worktree.apply, commit, await self.store.read(checkpoint.patch))
        tree = checkpoint.tree if checkpoint else await in_thread(self.worktree.tree_of, commit)
        await in_thread(self.worktree.restore, commit, tree)
        if self.built.submodules:
            await in_thread(fill_submodules, self.worktree, self.built.submodules)

    @property
    def record(self) -> Path:
        """Written last, so a worktree without it was left half made."""
        return self.worktree.admin / "toban-built"
