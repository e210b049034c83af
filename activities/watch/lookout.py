"""Looking at pull requests. While nothing changes, every request here is answered with a free 304."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from temporalio.client import Client

from activities.contracts.ci import CiQuery
from activities.contracts.github import FeedbackQuery
from activities.github.ci import CiActivities, in_pull_request, read_commit_facts
from activities.github.client import GitHubClient, Json
from activities.github.pull_requests import GitHubActivities
from activities.secrets import redact
from activities.store import Store
from activities.tasks import read_status, status_of
from activities.watch.book import WatchBook
from domain.ci.blame import Diagnosis, is_still_running
from domain.ci.verdict import judge
from domain.queue.belonging import scope_of
from domain.queue.trigger import feedback_keys
from domain.repository import PullRequestRef
from domain.search_attributes import Attribute
from domain.settings import Settings
from domain.task import Kind, TaskRequest, TaskStatus
from domain.watch.decision import Snapshot


@dataclass(frozen=True)
class Lookout:
    github: GitHubClient
    temporal: Client
    store: Store
    settings: Settings

    async def my_pull_requests(self) -> list[PullRequestRef]:
        """The open ones, except those of a repository that belongs to another scope."""
        query = {"q": f"is:pr is:open author:{await self.github.owner()} archived:false"}
        refs = map(ref_of, await self.github.get_all("/search/issues", query, under="items"))
        scope = self.settings.scope
        return [ref for ref in refs if scope_of(self.settings, ref.repository) == scope]

    async def open_tasks(self) -> list[TaskStatus]:
        query = f"{Attribute.SCOPE} = '{self.settings.scope}' AND ExecutionStatus = 'Running'"
        listed = [await read_status(each) async for each in self.temporal.list_workflows(query)]
        return [status for status in listed if status and not status.id.endswith("/dry-run")]

    async def look(
        self, ref: PullRequestRef, open_tasks: Sequence[TaskStatus], known_talk: str = ""
    ) -> Snapshot:
        # Before GitHub is read: a task that has ended by now has made all of its pushes.
        tasks = await self._tasks(ref, open_tasks)
        pull = await self.github.get(f"/repos/{ref.slug}/pulls/{ref.number}")
        # The branch's rules are not read. They make nothing red, and a refusal of them is not free.
        ignored = self.settings.of(ref.repository).ignored_checks
        facts = await read_commit_facts(self.github, ref.slug, pull["head"]["sha"], ignored)
        idle = pull["state"] == "open" and all(task.status.ended for task in tasks)
        talk = await self._talk(ref) if idle else known_talk
        return Snapshot(
            ref=ref,
            at=datetime.now(UTC),
            url=pull["html_url"],
            title=redact(pull["title"]),
            base=pull["base"]["ref"],
            sha=facts.sha,
            state="merged" if pull.get("merged_at") else pull["state"],
            ci=judge(in_pull_request(facts, pull)),
            still_running=is_still_running(facts),
            tasks=tasks,
            talk=talk,
            feedback_keys=None if talk == known_talk else await self._feedback_keys(ref),
        )

    async def diagnose(self, seen: Snapshot) -> Diagnosis:
        query = CiQuery(
            pull_request=seen.ref,
            sha=seen.sha,
            ignored=self.settings.of(seen.ref.repository).ignored_checks,
            store_prefix=self._prefix(seen.ref),
        )
        return await CiActivities(self.github, self.store).diagnose_ci(query)

    async def _tasks(
        self, ref: PullRequestRef, open_tasks: Sequence[TaskStatus]
    ) -> tuple[TaskStatus, ...]:
        ending = f"/{ref.slug}/pull/{ref.number}"
        tasks = {t.id: t for t in open_tasks if (t.pr_url or "").lower().endswith(ending)}
        # By id too, since the list trails the workflows.
        for kind in (Kind.CI_FIX, Kind.REVIEW_FIX):
            request = TaskRequest(
                kind=kind, settings=self.settings, repository=ref.repository, pull_request=ref
            )
            if status := await status_of(self.temporal, request.task_id):
                tasks[status.id] = status
        return tuple(tasks.values())

    async def _talk(self, ref: PullRequestRef) -> str:
        """Only GraphQL knows which threads are open, and it is never free. This tells when to ask."""
        said: list[Json] = []
        for path in ("pulls/{}/comments", "pulls/{}/reviews", "issues/{}/comments"):
            said += await self.github.get_all(f"/repos/{ref.slug}/{path.format(ref.number)}")
        ids = [each["id"] for each in said if each.get("state") != "PENDING"]
        return hashlib.sha256(repr(ids).encode()).hexdigest()[:16] if ids else ""

    async def _feedback_keys(self, ref: PullRequestRef) -> tuple[str, ...]:
        allow = self.settings.of(ref.repository).allow_feedback_from
        query = FeedbackQuery(
            pull_request=ref,
            allow=allow,
            store_prefix=self._prefix(ref),
        )
        reader = GitHubActivities(self.github, self.store, self.settings.worker.write_lag)
        return feedback_keys(ref, (await reader.read_feedback(query)).items)

    def _prefix(self, ref: PullRequestRef) -> str:
        return f"{WatchBook(self.store, self.settings).folder(ref)}/seen"


def ref_of(found: Json) -> PullRequestRef:
    """Of an issue or a pull request that a search has found."""
    slug = "/".join(found["repository_url"].split("/")[-2:]).lower()
    return PullRequestRef(slug=slug, number=found["number"])
