"""A disk's worktrees. Whoever opens one finds it in the state that they asked for."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock
from pydantic import TypeAdapter

from activities.errors import Stop
from activities.git.clone import Clone
from activities.git.disk import folder_name, require_room
from activities.git.worktree import Worktree
from activities.sandbox import Sandbox, SandboxUnavailable
from activities.store import Store
from activities.threads import in_thread
from domain.checks import CheckOutcome, CheckRun, Execution
from domain.excerpt import excerpt
from domain.workspace import Checkpoint, Workspace

_COULD_NOT_START = 127
_LARGEST_PATCH = 50 * 10**6
_MOST_FILES = 5_000
_SETUP_RESULT: TypeAdapter[CheckRun | None] = TypeAdapter(CheckRun | None)


@dataclass
class Bench:
    """An open worktree. Nobody else touches it meanwhile."""

    workspace: Workspace
    worktree: Worktree
    sandbox: Sandbox
    store: Store

    @property
    def failed_setup(self) -> CheckRun | None:
        return _SETUP_RESULT.validate_json(self._ready.read_bytes())

    async def execute(self, command: str, *, network: bool | None = None) -> Execution:
        repo = self.workspace.repo
        try:
            result = await self.sandbox.run(
                command,
                timeout=repo.command_timeout,
                network=repo.network if network is None else network,
                env=repo.env,
            )
        except SandboxUnavailable as error:
            return Execution(exit_code=_COULD_NOT_START, output=str(error))
        if result.exit_code:
            require_room(self.worktree.path)
        return Execution(exit_code=result.exit_code, output=result.output)

    async def save(self, only: Collection[bytes] | None = None) -> Checkpoint | None:
        """Store the files as they are now."""
        tree = await in_thread(self.worktree.snapshot, only)
        if self.workspace.checkpoint and self.workspace.checkpoint.tree == tree:
            return self.workspace.checkpoint
        if not (patch := await in_thread(self.worktree.patch, self.workspace.commit, tree)):
            return None
        if len(patch) > _LARGEST_PATCH or patch.count(b"\ndiff --git ") >= _MOST_FILES:
            raise Stop(
                f"the change has grown past {_MOST_FILES:,} files or {_LARGEST_PATCH // 10**6} MB; "
                "if that is build output, add it to .gitignore"
            )
        stored = await self.store.keep(f"{self.workspace.store_prefix}/patches", patch)
        return Checkpoint(tree=tree, patch=stored)

    async def restore(self, checkpoint: Checkpoint | None) -> None:
        commit = self.workspace.commit
        if checkpoint and not await in_thread(self.worktree.has_tree, checkpoint.tree):
            await in_thread(self.worktree.apply, commit, await self.store.read(checkpoint.patch))
        tree = checkpoint.tree if checkpoint else await in_thread(self.worktree.tree_of, commit)
        await in_thread(self.worktree.restore, commit, tree)

    async def build_if_missing(self) -> bool:
        """Whether it had to be built."""
        await in_thread(self.worktree.clone.fetch, self.workspace.commit)
        if self._ready.exists() and (self.worktree.path / ".git").exists():
            return False
        await in_thread(self.worktree.create, self.workspace.commit)
        draft = self._ready.with_suffix(".new")
        draft.write_bytes(_SETUP_RESULT.dump_json(await self._set_up()))
        draft.rename(self._ready)
        return True

    @property
    def _ready(self) -> Path:
        """Written last, so a worktree without it was left half made."""
        return self.worktree.admin / "toban-ready"

    async def _set_up(self) -> CheckRun | None:
        repo, failed = self.workspace.repo, None
        for command in repo.setup:
            ran = await self.execute(command, network=repo.setup_network)
            if ran.exit_code != 0:
                log = await self.store.keep(
                    f"{self.workspace.store_prefix}/logs", excerpt(ran.output)
                )
                failed = CheckRun(
                    name="setup",
                    command=command,
                    outcome=CheckOutcome.COULD_NOT_RUN,
                    detail=ran.last_words,
                    log=log,
                )
                break
        if repo.setup:
            await in_thread(self.worktree.overlook_untracked)
        return failed


@dataclass
class Workshop:
    home: Path
    store: Store
    github_token: Callable[[], Awaitable[str]] | None = None

    async def clone(self, source: str) -> Clone:
        clone = Clone(self.home, source, await self.github_token() if self.github_token else None)
        await in_thread(clone.create)
        return clone

    @asynccontextmanager
    async def open(self, workspace: Workspace) -> AsyncIterator[Bench]:
        async with self._hold(workspace) as worktree:
            cache = self.home / "caches" / folder_name(workspace.source)
            cache.mkdir(parents=True, exist_ok=True)
            sandbox = Sandbox(workspace.sandbox, worktree.path, worktree.clone.git.git_dir, cache)
            bench = Bench(workspace, worktree, sandbox, self.store)
            untouched = await bench.build_if_missing() and not workspace.repo.setup
            if workspace.checkpoint or not untouched:
                await bench.restore(workspace.checkpoint)
            yield bench

    async def remove(self, workspace: Workspace) -> None:
        async with self._hold(workspace) as worktree:
            await in_thread(worktree.remove)
            worktree.path.with_suffix(".lock").unlink(missing_ok=True)

    @asynccontextmanager
    async def _hold(self, workspace: Workspace) -> AsyncIterator[Worktree]:
        """An attempt that Temporal gave up on may still be running, so attempts take turns."""
        path = self.home / "worktrees" / folder_name(workspace.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(path.with_suffix(".lock"), run_in_executor=False):
            yield Worktree(await self.clone(workspace.source), path)
