"""Finding out cheaply whether anything has changed."""

import hashlib
from dataclasses import dataclass

from activities.contracts.routines import (
    CommandProbe,
    CommitProbe,
    FileProbe,
    LocalTipQuery,
    Probes,
)
from domain.agent.turns import Material
from domain.routines.routine import Sighting
from domain.tasks.reason import Code
from domain.tasks.task import Phase
from workflows.routines.run import RoutineRun
from workflows.steps.base_branch import read_base
from workflows.steps.worktree import TaskWorktree


@dataclass
class RoutineCheckout:
    """The repository as it is now. Its worktree is made only if somebody needs it."""

    worktree: TaskWorktree
    tip: str
    _opened: bool = False

    async def open(self) -> TaskWorktree:
        if not self._opened:
            await self.worktree.open(self.tip, self.tip, set_up=False)
            self._opened = True
        return self.worktree


async def find_checkout(run: RoutineRun) -> RoutineCheckout | None:
    task = run.task
    if not (repository := task.request.repository):
        return None
    if base := await read_base(task):
        worktree = TaskWorktree(task, base.clone_url)
        return RoutineCheckout(worktree, await worktree.tip(base.clone_url, base.name))
    worktree = TaskWorktree(task, repository.path or "")
    query = LocalTipQuery(path=worktree.source, branch=run.routine.settings.base)
    return RoutineCheckout(
        worktree, await worktree.call(Probes.fetch_local_tip, query, "Fetch the branch")
    )


async def probe(run: RoutineRun, checkout: RoutineCheckout | None) -> list[Material] | None:
    """What the model should see, or None if every probe found what it found before."""
    settings = run.routine.settings
    if not settings.has_probe:
        return []
    run.task.enter(Phase.READING, Code.PROBING)
    asked = hashlib.sha256(settings.prompt.encode(errors="replace")).hexdigest()[:16]
    before = run.memory.seen if run.memory.asked == asked else {}
    now = await _look(run, checkout, before)
    if _fingerprints(now) == _fingerprints(before):
        return None
    run.progress |= {"seen": now, "asked": asked}
    # The commit probe shows the commits in between, so its earlier finding says nothing.
    earlier = {name: seen for name, seen in before.items() if name in now and name != "commit"}
    return [
        Material(tag=f"{name}_{when}", content=seen.detail)
        for when, sightings in (("before", earlier), ("now", now))
        for name, seen in sightings.items()
        if seen.detail
    ]


def _fingerprints(sightings: dict[str, Sighting]) -> dict[str, str]:
    return {name: seen.fingerprint for name, seen in sightings.items()}


async def _look(
    run: RoutineRun, checkout: RoutineCheckout | None, before: dict[str, Sighting]
) -> dict[str, Sighting]:
    task, settings, found = run.task, run.routine.settings, dict[str, Sighting]()
    # Under the routine and named by content, so a thousand equal findings are stored once.
    prefix = run.store_prefix
    if settings.probe_commit and checkout:
        last = before.get("commit")
        since = last.fingerprint if last else None
        commits = CommitProbe(
            source=checkout.worktree.source, tip=checkout.tip, since=since, store_prefix=prefix
        )
        found["commit"] = (
            Sighting(fingerprint=checkout.tip)
            if since == checkout.tip
            else await checkout.worktree.call(Probes.probe_commits, commits, "Read the new commits")
        )
    if path := settings.probe_file:
        file = FileProbe(path=path, store_prefix=prefix)
        found["file"] = await task.call(Probes.probe_file, file, f"Look at {path}", queue=run.disk)
    if settings.probe_command:
        worktree = await checkout.open() if checkout else None
        command = CommandProbe(
            command=settings.probe_command,
            network=settings.probe_network,
            sandbox=task.settings.sandbox,
            workspace=worktree.workspace if worktree else None,
            store_prefix=prefix,
        )
        if worktree:
            found["command"] = await worktree.call(Probes.probe_command, command, command.command)
        else:
            found["command"] = await task.call(
                Probes.probe_command, command, command.command, queue=run.disk
            )
    return found
