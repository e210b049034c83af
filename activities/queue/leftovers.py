"""Worktrees that no task uses, and stored files of tasks that Temporal has forgotten."""

import re
from collections import defaultdict
from collections.abc import Collection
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
_RUNS_IN_ONE_QUERY = 100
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
        old = {f[-36:]: f for f, files in by_run.items() if max(files.values()) < before}
        findings = []
        if forgotten := old.keys() - await self._remembered(old):
            forgotten -= await self._continued()
        for run_id in sorted(forgotten)[:_MOST_RUNS]:
            files = by_run[old[run_id]]
            detail = f"Temporal has forgotten the task of these files ({len(files)})"
            findings.append(
                Mismatch(problem=Problem.LEFTOVER_FILES, subject=old[run_id], detail=detail)
            )
            for key in files if sweep.remove else ():
                await self.store.delete(key)
        return findings

    async def _remembered(self, run_ids: Collection[str]) -> set[str]:
        quoted, known = [f"'{each}'" for each in run_ids], set[str]()
        for start in range(0, len(quoted), _RUNS_IN_ONE_QUERY):
            query = f"RunId IN ({', '.join(quoted[start : start + _RUNS_IN_ONE_QUERY])})"
            known |= {each.run_id async for each in self.client.list_workflows(query)}
        return known

    async def _continued(self) -> set[str]:
        """The runs whose files a later one uses: its patch can lie with a run that it went on from."""
        kinds, used = ", ".join(f"'{kind}'" for kind in Kind), set[str]()
        async for each in self.client.list_workflows(f"WorkflowType IN ({kinds})"):
            status, resume = await read_status(each), None
            # Until it has taken the earlier work up, only its input names that.
            if each.status is WorkflowExecutionStatus.RUNNING:
                resume = (await request_of(self.client, each.id)).resume
            for value in filter(None, (status, resume)):
                used.update(folder[-36:] for folder in _RUN_FOLDER.findall(value.model_dump_json()))
        return used


def _stem(folder: str) -> str:
    """A worktree's folder is named for its task, then six random digits, then a hash."""
    return folder.rsplit("-", 2)[0]
