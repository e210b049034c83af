"""A repository's recent past."""

from dataclasses import dataclass

from temporalio import activity

from activities.contracts.commits import Commits
from activities.git.worktrees import WorktreePool
from activities.secrets import redact
from activities.threads import in_thread
from domain.stored import Stored
from domain.text.excerpt import clip
from domain.worktree.workspace import Workspace

_LONGEST = 20_000
# Along the first parent, a commit's time is when it reached the branch.
_LOG = (
    *("log", "--max-count=30", "--first-parent", "--format=%n%h %cI %an: %s"),
    *("--stat=160", "--stat-count=12", "--stat-graph-width=1", "--no-ext-diff"),
)


@dataclass
class CommitActivities(Commits):
    pool: WorktreePool

    @activity.defn
    async def list_recent_commits(self, workspace: Workspace) -> Stored:
        async with self.pool.open(workspace) as opened:
            log = await in_thread(opened.worktree.clone.git.text, *_LOG, workspace.commit)
        prefix = f"{workspace.store_prefix}/commits"
        return await self.pool.store.keep(prefix, clip(redact(log), _LONGEST))
