"""The trust record, in the store so that all hosts agree."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from temporalio import activity

from activities.contracts.records import KeptProposal, ProposalJob, TrustedPush, TrustNote
from activities.decision_view import view_of
from activities.git.disk import folder_name
from activities.secrets import redact
from activities.store import Store
from activities.threads import in_thread
from domain.github.repository import Repository
from domain.risk.level import ChangeClass
from domain.risk.trust import ClassRecord, TrustEntry, TrustEvent, records
from domain.settings import Settings
from domain.settings.repository import RepoSettings
from domain.tasks.decision_view import DecisionView
from domain.tasks.in_temporal import excerpt_of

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


def _excerpt(view: DecisionView, job: ProposalJob) -> str:
    """Secrets go before anything is cut, since half of one would not be recognised."""
    sections = [(redact(label), redact(text)) for label, text in view.sections(job.language)]
    return excerpt_of(sections, redact(view.diff or ""), job.task_id, job.language)


@dataclass
class DecisionActivities:
    store: Store
    scope: str
    todays_settings: Callable[[], Settings]

    @activity.defn
    async def keep_proposal(self, job: ProposalJob) -> KeptProposal:
        record, classes = [], job.request.classes
        if job.repository and classes:
            record = await TrustBook(self.store, self.scope, job.repository).records(job.repo)
        earned = [each.name for each in record if each.state == "proposed" and each.name in classes]
        proposal = job.proposal.model_copy(update={"earned_trust": tuple(earned)})
        stored = await self.store.keep(f"{job.store_prefix}/proposals", proposal.model_dump_json())
        repository = job.repository.name if job.repository else None
        view = await view_of(self.store, proposal, job.request, repository)
        excerpt = await in_thread(_excerpt, view, job)
        return KeptProposal(stored=stored, excerpt=excerpt)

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
