"""The diff of a pull request, for the model to judge its risk."""

from dataclasses import dataclass

from temporalio import activity

from activities.contracts.publish import DiffQuery, PullRequestDiffs
from activities.git.worktrees import WorktreePool
from activities.threads import in_thread
from domain.stored import Stored


@dataclass
class PullRequestDiffActivities(PullRequestDiffs):
    pool: WorktreePool

    @activity.defn
    async def keep_pull_request_diff(self, query: DiffQuery) -> Stored:
        clone = await self.pool.clone(query.source)
        await in_thread(clone.fetch, query.commit)
        options = ("--find-renames", "--no-ext-diff")
        diff = await in_thread(clone.git.run, "diff", *options, query.merge_base, query.commit)
        return await self.pool.store.keep(f"{query.store_prefix}/diffs", diff)
