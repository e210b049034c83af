"""The activities that work on this worker's disk."""

from dataclasses import dataclass

from temporalio import activity

from activities.contracts.worktrees import (
    Checked,
    CheckJob,
    Disks,
    Inspection,
    Prepared,
    Push,
    Pushed,
    TipQuery,
    Worktrees,
)
from activities.errors import Stop
from activities.git.changes import assess_diff, read_changes
from activities.git.checks import check
from activities.git.push import commit_and_push
from activities.git.rules import read_rules
from activities.git.runner import Git
from activities.git.workshop import Workshop
from activities.secret_scan import find_secrets
from activities.secrets import REDACTED, hide_own_secrets
from activities.threads import in_thread
from domain.risk.level import Assessment, Risk, highest
from domain.workspace import Workspace

_SECRETS_NAMED = 10


@dataclass
class DiskActivities(Disks):
    disk: str

    @activity.defn
    async def find_disk(self, source: str) -> str:
        return self.disk


@dataclass
class WorktreeActivities(Worktrees):
    workshop: Workshop

    @activity.defn
    async def fetch_tip(self, query: TipQuery) -> str:
        clone = await self.workshop.clone(query.source)
        tip = await in_thread(clone.tip, query.branch.url, query.branch.name)
        if tip is None:
            raise Stop(f"{query.branch.url} has no branch {query.branch.name}")
        await in_thread(clone.fetch, tip, query.branch.url)
        if query.holding and not await in_thread(clone.contains, tip, query.holding):
            raise Stop(f"{query.branch.name} was rewritten, and has lost {query.holding[:10]}")
        return tip

    @activity.defn
    async def prepare_worktree(self, workspace: Workspace) -> Prepared:
        async with self.workshop.open(workspace) as bench:
            clone = bench.worktree.clone
            await in_thread(clone.fetch, workspace.rules_commit)
            rules = hide_own_secrets(await in_thread(read_rules, clone.git, workspace.rules_commit))
            stored = (
                await bench.store.keep(f"{workspace.store_prefix}/rules", rules) if rules else None
            )
            return Prepared(rules=stored, failed_setup=bench.failed_setup)

    @activity.defn
    async def run_check(self, job: CheckJob) -> Checked:
        async with self.workshop.open(job.workspace) as bench:
            return await check(bench, job.name, job.command)

    @activity.defn
    async def inspect_change(self, workspace: Workspace) -> Inspection:
        async with self.workshop.open(workspace) as bench:
            return await in_thread(_inspect, bench.worktree.clone.git, workspace)

    @activity.defn
    async def ensure_pushed(self, push: Push) -> Pushed:
        async with self.workshop.open(push.workspace) as bench:
            return await commit_and_push(bench, push)

    @activity.defn
    async def remove_worktree(self, workspace: Workspace) -> None:
        await self.workshop.remove(workspace)


def _inspect(git: Git, workspace: Workspace) -> Inspection:
    changes = read_changes(git, workspace.commit, workspace.head)
    floor = assess_diff(git, workspace.commit, workspace.head, workspace.repo)
    if any(REDACTED in line for change in changes for line in change.lines.added.values()):
        reason = f"it adds {REDACTED}, which the agent sees in place of a secret"
        floor = highest(floor, Assessment(risk=Risk.MEDIUM, reasons=(reason,)))
    return Inspection(
        floor=floor,
        secrets=tuple(find_secrets(changes)[:_SECRETS_NAMED]),
        files=len(changes),
    )
