"""The trust record, in the store so that all hosts agree."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from temporalio import activity

from activities.contracts.decisions import Decisions, ProposalJob, Reverts, TrustedPush, TrustNote
from activities.git.disk import folder_name
from activities.github.client import GitHubClient
from activities.github.errors import Refused
from activities.store import Store
from domain.github.repository import Repository
from domain.risk.level import ChangeClass
from domain.risk.trust import ClassRecord, TrustEntry, TrustEvent, records
from domain.settings import Settings
from domain.settings.repository import RepoSettings
from domain.stored import Stored
from domain.tasks.reason import Code, Reason

_WATCHED_FOR = timedelta(days=30)
_TIME = "%Y%m%dT%H%M%S%f"


@dataclass(frozen=True)
class TrustBook:
    """An entry is all in its key, so that one listing reads the record."""

    store: Store
    scope: str
    repository: Repository

    async def note(self, entry: TrustEntry) -> None:
        name = f"{entry.at:{_TIME}}.{entry.event}.{'+'.join(entry.classes)}.{entry.id}"
        await self.store.put(f"{self._folder}/entries/{name}", b"")

    async def note_revert(self, push: TrustedPush, at: datetime) -> None:
        """Once, although every look finds it again."""
        noted = {each.event for each in await self.entries() if each.id == push.commit}
        for event in (TrustEvent.REVERTED, *[TrustEvent.SUSPENDED] * push.unasked):
            if event not in noted:
                await self.note(
                    TrustEntry(id=push.commit, at=at, event=event, classes=push.classes)
                )

    async def entries(self) -> list[TrustEntry]:
        names = (key.rpartition("/")[2] for key in await self.store.keys(f"{self._folder}/entries"))
        by_id: dict[tuple[str, str], TrustEntry] = {}
        for at, event, classes, entry_id in (name.split(".") for name in names):
            entry = TrustEntry(
                id=entry_id,
                at=datetime.strptime(at, _TIME).replace(tzinfo=UTC),
                event=TrustEvent(event),
                classes=tuple(each for each in ChangeClass if each in classes.split("+")),
            )
            by_id.setdefault((entry_id, event), entry)
        return list(by_id.values())

    async def records(self, repo: RepoSettings) -> list[ClassRecord]:
        return records(await self.entries(), repo)

    async def watch(self, push: TrustedPush) -> None:
        await self.store.put(
            f"{self._folder}/pushes/{push.commit}", push.model_dump_json().encode()
        )

    async def watched(self) -> list[TrustedPush]:
        kept = [
            await self.store.get(key) for key in await self.store.keys(f"{self._folder}/pushes")
        ]
        return [TrustedPush.model_validate_json(each) for each in kept if each]

    async def forget(self, push: TrustedPush) -> None:
        await self.store.delete(f"{self._folder}/pushes/{push.commit}")

    @property
    def _folder(self) -> str:
        return (
            f"trust/{self.scope}/{self.repository.slug or folder_name(self.repository.path or '')}"
        )


@dataclass
class DecisionActivities(Decisions):
    store: Store
    scope: str
    todays_settings: Callable[[], Settings]

    @activity.defn
    async def keep_proposal(self, job: ProposalJob) -> Stored:
        record = []
        if job.repository and job.classes:
            record = await TrustBook(self.store, self.scope, job.repository).records(job.repo)
        earned = [
            each.name for each in record if each.state == "proposed" and each.name in job.classes
        ]
        proposal = job.proposal.model_copy(update={"earned_trust": tuple(earned)})
        return await self.store.keep(f"{job.store_prefix}/proposals", proposal.model_dump_json())

    @activity.defn
    async def read_trust(self, repository: Repository) -> list[ChangeClass]:
        repo = self.todays_settings().of(repository)
        record = await TrustBook(self.store, self.scope, repository).records(repo)
        return [each.name for each in record if each.state == "trusted"]

    @activity.defn
    async def note_trust(self, note: TrustNote) -> None:
        book = TrustBook(self.store, self.scope, note.repository)
        if note.entry:
            await book.note(note.entry)
        if note.push:
            await book.watch(note.push)


@dataclass
class RevertActivities(Reverts):
    client: GitHubClient
    store: Store
    scope: str

    @activity.defn
    async def find_reverts(self, repository: Repository) -> list[Reason]:
        book, now = TrustBook(self.store, self.scope, repository), datetime.now(UTC)
        if not (pushes := await book.watched()):
            return []
        since = f"{min(push.at for push in pushes):%Y-%m-%d}T00:00:00Z"
        commits = await self.client.get_all(f"/repos/{repository.slug}/commits", {"since": since})
        closed = set()
        for ref in filter(None, {push.pull_request for push in pushes if push.unasked}):
            path = f"/repos/{ref.slug}/pulls/{ref.number}"
            with suppress(Refused):
                pull = await self.client.get(path)
                pushed = {push.commit for push in pushes if push.pull_request == ref}
                if pushed != {pull["head"]["sha"]}:
                    commits += await self.client.get_all(f"{path}/commits")
                if pull["state"] != "open":
                    closed.add(ref)
        messages = "\n".join(each["commit"]["message"] for each in commits)
        reverted = tuple(re.findall(r"(?i)\breverts? (?:commit )?([0-9a-f]{7,64})\b", messages))
        suspensions = []
        for push in pushes:
            if push.commit.startswith(reverted):
                await book.note_revert(push, now)
                detail = f"{push.commit[:10]} in {repository.name} was reverted"
                why = Reason(code=Code.TRUST_SUSPENDED, name=", ".join(push.classes), detail=detail)
                suspensions += [why] * push.unasked
            elif push.pull_request in closed:
                # It gets no more commits, so a look costs only what the open ones cost.
                await book.watch(push.model_copy(update={"pull_request": None}))
            if now - push.at > _WATCHED_FOR:
                await book.forget(push)
        return suspensions
