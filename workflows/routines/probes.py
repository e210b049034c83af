"""Finding out cheaply whether anything has changed."""

import hashlib
from dataclasses import dataclass
from typing import Any

from activities.contracts.routines import Probe, Probes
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
    base = await read_base(task)
    worktree = TaskWorktree(task, base.clone_url if base else repository.path or "")
    branch = base.name if base else run.routine.settings.base or ""
    return RoutineCheckout(worktree, await worktree.tip(worktree.source, branch))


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
    targets: dict[Any, str | None] = {
        "commit": checkout.tip if checkout and settings.probe_commit else None,
        "file": settings.probe_file,
        "command": settings.probe_command,
    }
    for kind, target in targets.items():
        if not target:
            continue
        query = Probe(
            kind=kind,
            target=target,
            before=before.get(kind),
            source=checkout.worktree.source if checkout else "",
            workspace=(await checkout.open()).workspace if checkout and kind == "command" else None,
            network=settings.probe_network,
            sandbox=task.settings.sandbox,
            # Under the routine and named by content, so a thousand equal findings are stored once.
            store_prefix=run.store_prefix,
        )
        # A file is on the routine's own disk, wherever the repository's clone is.
        found[kind] = await (
            checkout.worktree.call(Probes.probe, query, target)
            if checkout and kind != "file"
            else task.call(Probes.probe, query, target, queue=run.disk)
        )
    return found
