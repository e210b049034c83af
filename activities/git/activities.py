"""The activities that work on this worker's disk."""

import os
from dataclasses import dataclass
from pathlib import Path

from temporalio import activity

from activities.contracts.publish import DiffQuery
from activities.contracts.worktrees import (
    Applied,
    Checked,
    CheckJob,
    Inspection,
    MergePlan,
    MergeQuery,
    Prepared,
    Push,
    Pushed,
    SuggestionJob,
    TipQuery,
    Worktrees,
)
from activities.errors import Stop
from activities.git.changes import assess_diff, assess_generated, read_bytes, read_changes
from activities.git.checks import check
from activities.git.merges import plan_merge
from activities.git.push import NOBODY, commit_and_push, find_pushed
from activities.git.resolution import assess_merge
from activities.git.rules import Instructions, read_rules, read_template
from activities.git.suggestions import apply_suggestions, find_undone
from activities.git.worktree import Worktree
from activities.git.worktrees import WorktreePool
from activities.review.context import describe_change
from activities.secret_scan import find_secrets
from activities.secrets import REDACTED, hide_own_secrets, redact
from activities.threads import in_thread
from domain.risk.level import highest, needs_a_person
from domain.stored import Stored
from domain.tasks.reason import Code, Reason
from domain.text.excerpt import clip
from domain.worktree.merging import adds_a_conflict
from domain.worktree.workspace import Workspace

_LONGEST_LOG = 20_000
# Along the first parent, a commit's time is when it reached the branch.
_LOG = (
    *("log", "--max-count=30", "--first-parent", "--format=%n%h %cI %an: %s"),
    *("--stat=160", "--stat-count=12", "--stat-graph-width=1", "--no-ext-diff"),
)


_SECRETS_NAMED = 10
_LONGEST_IN_A_REPORT = 100_000


@dataclass
class WorktreeActivities(Worktrees):
    pool: WorktreePool

    @activity.defn
    async def fetch_tip(self, query: TipQuery) -> str:
        clone = await self.pool.clone(query.source)
        tip = await in_thread(clone.fetch_branch, query.branch.url, query.branch.name)
        if tip is None:
            raise Stop(
                Code.NO_SUCH_BRANCH.of(
                    place=query.branch.url, name=query.branch.name or "checked out"
                )
            )
        if query.holding and not await in_thread(clone.contains, tip, query.holding):
            raise Stop(Code.BRANCH_REWRITTEN.of(name=query.branch.name, commit=query.holding[:10]))
        return tip

    @activity.defn
    async def prepare_worktree(self, workspace: Workspace) -> Prepared:
        async with self.pool.open(workspace) as opened:
            clone, base = opened.worktree.clone, workspace.rules_commit
            await in_thread(clone.fetch, base)

            async def kept(text: str) -> Stored | None:
                prefix = f"{workspace.store_prefix}/rules"
                return await opened.store.keep(prefix, hide_own_secrets(text)) if text else None

            rules = await in_thread(read_rules, clone.git, base)
            template, change = Instructions(""), ""
            if workspace.runs_commands and workspace.commit == base:
                template = await in_thread(read_template, clone.git, base)
            elif workspace.runs_commands:
                change = await in_thread(describe_change, clone.git, workspace)
            return Prepared(
                rules=await kept(rules.text),
                failed_setup=opened.failed_setup,
                notes=(*opened.built.notes, *rules.notes, *template.notes),
                change=await kept(change),
                template=await kept(template.text),
            )

    @activity.defn
    async def plan_merge(self, query: MergeQuery) -> MergePlan | None:
        clone = await self.pool.clone(query.source)
        for side in (query.ours, query.theirs):
            await in_thread(clone.fetch, side)
        if not (found := await in_thread(plan_merge, clone, query.ours, query.theirs, query.repo)):
            return None
        brief = await self.pool.store.keep(query.store_prefix, hide_own_secrets(found.brief))
        return MergePlan(
            commit=found.commit, merge=found.merge, brief=brief, needs_agent=found.needs_agent
        )

    @activity.defn
    async def apply_suggestions(self, job: SuggestionJob) -> Applied:
        async with self.pool.open(job.workspace) as opened:
            return await apply_suggestions(opened, job.items)

    @activity.defn
    async def find_undone_suggestions(self, job: SuggestionJob) -> list[str]:
        await self._bring_back_suggestions(job.workspace)
        async with self.pool.open(job.workspace) as opened:
            return await in_thread(find_undone, opened, job.items)

    async def _bring_back_suggestions(self, workspace: Workspace) -> None:
        """Another disk has never seen their tree. Opening it there makes it from its patch."""
        if suggested := workspace.suggested:
            git = (await self.pool.clone(workspace.source)).git
            if not await in_thread(git.succeeds, "cat-file", "-e", suggested.checkpoint.tree):
                async with self.pool.open(workspace.but(checkpoint=suggested.checkpoint)):
                    pass

    @activity.defn
    async def read_stray_edits(self, workspace: Workspace) -> str:
        if not self.pool.holds(workspace):
            return ""
        async with self.pool.open(workspace, as_it_is=True) as opened:
            tree = await in_thread(opened.worktree.snapshot)
            patch = await in_thread(opened.worktree.patch, workspace.head, tree)
        if len(patch) <= _LONGEST_IN_A_REPORT:
            return redact(patch.decode(errors="replace")).rstrip("\n")
        kept = await self.pool.store.keep(f"{workspace.store_prefix}/patches", patch)
        return f"Too long to show. The store has the patch under {kept.key}"

    @activity.defn
    async def find_pushed(self, push: Push) -> str | None:
        return await find_pushed(
            await self.pool.clone(push.workspace.source), self.pool.store, push
        )

    @activity.defn
    async def run_check(self, job: CheckJob) -> Checked:
        async with self.pool.open(job.workspace) as opened:
            return await check(opened, job.name, job.command)

    @activity.defn
    async def inspect_change(self, workspace: Workspace) -> Inspection:
        await self._bring_back_suggestions(workspace)
        async with self.pool.open(workspace) as opened:
            return await in_thread(_inspect, opened.worktree, workspace)

    @activity.defn
    async def ensure_pushed(self, push: Push) -> Pushed:
        github, is_local = self.pool.github, Path(push.workspace.source).is_absolute()
        account = await github.author() if github and not is_local else NOBODY
        await self._bring_back_suggestions(push.workspace)
        async with self.pool.open(push.workspace) as opened:
            return await commit_and_push(opened, push, account)

    @activity.defn
    async def list_recent_commits(self, workspace: Workspace) -> Stored:
        async with self.pool.open(workspace) as opened:
            log = await in_thread(opened.worktree.clone.git.text, *_LOG, workspace.commit)
        prefix = f"{workspace.store_prefix}/commits"
        return await self.pool.store.keep(prefix, clip(redact(log), _LONGEST_LOG))

    @activity.defn
    async def keep_pull_request_diff(self, query: DiffQuery) -> Stored:
        clone = await self.pool.clone(query.source)
        await in_thread(clone.fetch, query.commit)
        options = ("--find-renames", "--no-ext-diff")
        diff = await in_thread(clone.git.run, "diff", *options, query.merge_base, query.commit)
        return await self.pool.store.keep(f"{query.store_prefix}/diffs", diff)

    @activity.defn
    async def remove_worktree(self, workspace: Workspace) -> None:
        await self.pool.remove(workspace)


def _inspect(worktree: Worktree, workspace: Workspace) -> Inspection:
    git, merge = worktree.clone.git, workspace.merge
    changes = read_changes(git, workspace.commit, workspace.head)
    if filtered := worktree.filtered([os.fsencode(change.path) for change in changes]):
        raise Stop(Reason(code=Code.NEEDS_FILTER, name=filtered[0], detail=filtered[1]))
    floor = assess_diff(git, workspace.commit, workspace.head, workspace.repo, changes)
    # The base has its own say, since the pull request may have taken an attribute away.
    floor = highest(floor, assess_generated(git, workspace.rules_commit, changes, workspace.repo))
    if any(REDACTED in line for change in changes for line in change.lines.added.values()):
        floor = highest(floor, needs_a_person(Code.ADDS_REDACTED.of(name=REDACTED)))
    for change in changes:
        before, after = change.old_text.encode(), change.new_text.encode()
        if change.unreadable:
            before = read_bytes(git, workspace.commit, change.old_path or change.path)
            after = read_bytes(git, workspace.head, change.path)
        if adds_a_conflict(before, after):
            floor = highest(floor, needs_a_person(Code.ADDS_CONFLICT_MARKERS.of(path=change.path)))
    if merge:
        floor = assess_merge(git, workspace, merge, changes, floor)
    beyond = None
    if (suggested := workspace.suggested) and suggested.verified:
        beyond = assess_diff(git, suggested.checkpoint.tree, workspace.head, workspace.repo)
    return Inspection(
        beyond_suggestions=beyond,
        floor=floor,
        secrets=tuple(find_secrets(changes)[:_SECRETS_NAMED]),
        files=len(changes),
    )
