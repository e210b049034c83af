"""A watch's effects."""

from dataclasses import dataclass
from datetime import UTC, datetime

from temporalio import activity
from temporalio.client import Client

from activities.contracts.watch import Rerun, Watching
from activities.errors import Stop, TryAgain
from activities.github.client import GitHubClient
from activities.github.errors import Refused
from activities.queue.memory import QueueMemory
from activities.repeat import let_earlier_write_show
from activities.store import Store
from activities.tasks import start_task
from activities.watch.book import WatchBook, WatchEntry
from activities.watch.schedule import apply_watches
from activities.watch.snapshots import SnapshotReader
from domain.github.repository import PullRequestRef
from domain.intake import Snapshot, needs, next_request
from domain.settings import Settings
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, TaskRequest, TaskStatus
from domain.watch.decision import WatchPlan, decide, when_unreadable
from domain.watch.journal import Journal

_PLANS_IN_A_ROUND = 50


@dataclass
class WatchActivities(Watching):
    github: GitHubClient
    temporal: Client
    store: Store
    settings: Settings

    @activity.defn
    async def look_at_watched(self, settings: Settings) -> list[WatchPlan]:
        book = WatchBook(self.store, settings)
        if await book.is_empty():
            await apply_watches(self.temporal, settings, self.store)
            return []
        snapshots = SnapshotReader(self.github, self.temporal, self.store, settings)
        if await book.watches_mine():
            await _enter_mine(book, snapshots)
        open_tasks, plans = await snapshots.open_tasks(), []
        for ref in await book.watched():
            journal = await book.journal(ref)
            plan = await _plan_for(ref, journal, snapshots, open_tasks)
            if plan.journal != journal or journal.closed:
                plans.append(plan)
            if len(plans) == _PLANS_IN_A_ROUND:
                break
        return plans

    @activity.defn
    async def ensure_rerun(self, rerun: Rerun) -> bool:
        await let_earlier_write_show(self.settings.worker.write_lag)
        path = f"/repos/{rerun.slug}/actions/runs/{rerun.attempt.run_id}"
        try:
            run = await self.github.get(path)
            if run["status"] == "completed" and run.get("run_attempt", 1) == rerun.attempt.number:
                await self.github.send("POST", f"{path}/rerun-failed-jobs")
        except Refused as refusal:
            activity.logger.warning("The failed jobs were not run again: %s", refusal.message)
            return False
        return True

    @activity.defn
    async def start_watch_task(self, request: TaskRequest) -> None:
        await start_task(self.temporal, request)

    @activity.defn
    async def keep_watch_journal(self, plan: WatchPlan) -> None:
        await QueueMemory(self.store, self.settings.scope).note_tries(plan.tried)
        await WatchBook(self.store, self.settings).keep(plan.ref, plan.journal)

    @activity.defn
    async def find_needs(self, request: TaskRequest) -> list[Reason]:
        seen = await self._look_past(request)
        details = {
            Kind.BRANCH_UPDATE: (Code.NEEDS_UPDATE, seen.base),
            Kind.CI_FIX: (Code.NEEDS_CI_FIX, ", ".join(seen.ci.failed)),
        }
        found = (details[need.kind] for need in needs(seen) if need.kind in details)
        return [Reason(code=code, name=str(seen.ref), detail=detail) for code, detail in found]

    @activity.defn
    async def start_next_task(self, request: TaskRequest) -> str | None:
        if following := next_request(request, await self._look_past(request)):
            await start_task(self.temporal, following)
        return following.task_id if following else None

    async def _look_past(self, request: TaskRequest) -> Snapshot:
        if not request.pull_request:
            raise Stop(Reason(code=Code.INCOMPLETE_REQUEST, name="pull request"))
        snapshots = SnapshotReader(self.github, self.temporal, self.store, request.settings)
        return await snapshots.look_closely(request.pull_request, with_tasks=False)


async def _enter_mine(book: WatchBook, snapshots: SnapshotReader) -> None:
    try:
        for ref in await snapshots.my_pull_requests():
            await book.enter(ref, WatchEntry.FOUND)
    except (Stop, TryAgain) as trouble:  # Those found earlier are still looked at.
        activity.logger.warning("Could not search for your pull requests: %s", trouble.message)


async def _plan_for(
    ref: PullRequestRef, journal: Journal, snapshots: SnapshotReader, open_tasks: list[TaskStatus]
) -> WatchPlan:
    """Trouble with one pull request keeps no other waiting."""
    try:
        seen = await snapshots.look(ref, await snapshots.tasks(ref, open_tasks), journal.talk)
        tries = await snapshots.tries(seen)
        plan = decide(seen, journal, tries, snapshots.settings)
        if plan.wants_diagnosis:
            seen = seen.model_copy(update={"diagnosis": await snapshots.diagnose(seen)})
            plan = decide(seen, journal, tries, snapshots.settings)
    except Stop as refusal:
        return when_unreadable(ref, journal, refusal.message, datetime.now(UTC))
    except TryAgain as trouble:
        if trouble.next_retry_delay:  # GitHub has said how long to keep away.
            raise
        activity.logger.warning("%s waits for the next round: %s", ref, trouble.message)
        return WatchPlan(ref=ref, journal=journal)
    return plan
