"""Worktrees that no task uses, and stored files of tasks that Temporal has forgotten."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from temporalio import activity
from temporalio.client import Client, WorkflowExecutionStatus

from activities.contracts.queue import Leftovers, Sweep
from activities.git.disk import folder_name, work_folder
from activities.git.worktree import cache_of, remove_folder
from activities.queue.pruning import drop_idle_passes, trim_caches
from activities.store import Store
from activities.tasks import read_status, request_of
from activities.threads import in_thread
from domain.queue.reconcile import Mismatch, Problem
from domain.tasks.task import Kind

_RUN_FOLDER = re.compile(r"tasks/[\w-]+/[0-9a-f-]{36}(?![\w-])")
_MOST_RUNS = 500


@dataclass
class LeftoverActivities(Leftovers):
    client: Client
    store: Store
    home: Path

    @activity.defn
    async def sweep_leftovers(self, sweep: Sweep) -> list[Mismatch]:
        await drop_idle_passes(self.client, self.store, sweep.settings)
        if sweep.remove:
            await in_thread(trim_caches, self.home)
        return [*await self._worktrees(sweep), *await self._files(sweep)]

    async def _worktrees(self, sweep: Sweep) -> list[Mismatch]:
        places = (e for top in {self.home, work_folder(self.home)} for e in top.glob("worktrees/*"))
        folders = sorted(each for each in places if each.is_dir())
        # Of every scope, since several may share this home.
        running = self.client.list_workflows("ExecutionStatus = 'Running'")
        in_use = {_stem(folder_name(f"{each.id}/000000")) async for each in running}
        return [
            Mismatch(
                problem=Problem.LEFTOVER_WORKTREE, subject=str(folder), detail="no task uses it"
            )
            for folder in folders
            if _stem(folder.name) not in in_use
            and await in_thread(self._sweep_if_idle, folder, sweep)
        ]

    def _sweep_if_idle(self, folder: Path, sweep: Sweep) -> bool:
        lock = folder.with_suffix(".lock")
        try:
            with FileLock(lock, blocking=False):
                if sweep.remove:
                    for admin in (self.home / "clones").glob(f"*.git/worktrees/{folder.name}"):
                        with FileLock(admin.parents[1].with_suffix(".lock")):
                            remove_folder(admin)
                    remove_folder(folder)
                    remove_folder(cache_of(folder))
                    lock.unlink(missing_ok=True)
        except Timeout:
            return False
        return True

    async def _files(self, sweep: Sweep) -> list[Mismatch]:
        by_run = defaultdict[str, dict[str, datetime]](dict)
        for key, written in (await self.store.dates("tasks")).items():
            if folder := _RUN_FOLDER.match(key):
                by_run[folder[0]][key] = written
        before = datetime.now(UTC) - sweep.settings.queue.keep_files_for
        old = sorted(folder for folder, files in by_run.items() if max(files.values()) < before)
        in_use = await self._runs_in_use() if old else set()
        forgotten = [folder for folder in old if folder[-36:] not in in_use][:_MOST_RUNS]
        if sweep.remove:
            for key in (key for folder in forgotten for key in by_run[folder]):
                await self.store.delete(key)
        return [
            Mismatch(
                problem=Problem.LEFTOVER_FILES,
                subject=folder,
                detail=f"Temporal has forgotten the task of these files ({len(by_run[folder])})",
            )
            for folder in forgotten
        ]

    async def _runs_in_use(self) -> set[str]:
        """Those that Temporal knows, and the earlier ones whose files they went on from."""
        kinds, used = ", ".join(f"'{kind}'" for kind in Kind), set[str]()
        async for each in self.client.list_workflows(f"WorkflowType IN ({kinds})"):
            # Until a task has taken the earlier work up, only its input names that.
            running = each.status is WorkflowExecutionStatus.RUNNING
            request = await request_of(self.client, each.id) if running else None
            said = "".join(v.model_dump_json() for v in (await read_status(each), request) if v)
            used |= {each.run_id, *(folder[-36:] for folder in _RUN_FOLDER.findall(said))}
        return used


def _stem(folder: str) -> str:
    """A worktree's folder is named for its task, then six random digits, then a hash."""
    return folder.rsplit("-", 2)[0]
