"""Work on the store for a task: its texts, its proposals and the trust record."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from temporalio import activity

from activities.agent.transcript import Transcript, read_conversations
from activities.contracts.records import (
    KeptProposal,
    ProposalJob,
    Record,
    Records,
    RequestFacts,
    TranscriptCopy,
    TrustNote,
)
from activities.decision_view import view_of
from activities.secrets import redact
from activities.store import Store
from activities.threads import in_thread
from activities.trust import TrustBook
from activities.unasked import UnaskedBook
from domain.agent.turns import REPORT_TOOL
from domain.github.repository import Repository
from domain.risk.level import Assessment, ChangeClass
from domain.risk.request import assess_request
from domain.settings import Settings
from domain.stored import Stored
from domain.tasks.decision_view import DecisionView
from domain.tasks.in_temporal import excerpt_of
from domain.words import Language


@dataclass
class RecordActivities(Records):
    store: Store
    scope: str
    todays_settings: Callable[[], Settings]

    @activity.defn
    async def keep_record(self, record: Record) -> Stored:
        return await self.store.keep(record.prefix, redact(record.text))

    @activity.defn
    async def is_kept(self, stored: Stored) -> bool:
        return await self.store.get(stored.key) is not None

    @activity.defn
    async def assess_request(self, facts: RequestFacts) -> Assessment:
        return assess_request(await self.store.read_text(facts.text), facts.paths, facts.repo)

    @activity.defn
    async def copy_transcript(self, copy: TranscriptCopy) -> int:
        conversations = await read_conversations(self.store, copy.from_prefix)
        editors = [entries for name, entries in conversations.items() if name.endswith("-editor")]
        if not editors or not (opening := editors[-1][0].opening):
            return 0
        # The tools are part of the transcript, so its report must hold all that this run requires.
        report = next(tool for tool in opening.tools if tool["name"] == REPORT_TOOL)
        if not set(copy.report_schema["required"]) <= set(report["input_schema"]["properties"]):
            return 0
        entries = editors[-1]
        if any(call["name"] != REPORT_TOOL for call in entries[-1].calls):  # They never ran.
            entries = entries[:-1]
        for index, entry in enumerate(entries):
            paid = entry.but(reservation=None)
            await Transcript(self.store, copy.to).write(index, paid)
        return len(entries)

    @activity.defn
    async def count_entries(self, transcript: str) -> int:
        return await Transcript(self.store, transcript).count()

    @activity.defn
    async def keep_proposal(self, job: ProposalJob) -> KeptProposal:
        evidence = job.proposal.evidence
        record, classes = [], (*job.request.classes, *(evidence.classes if evidence else ()))
        if job.repository and classes:
            record = await TrustBook(self.store, self.scope, job.repository).records(job.repo)
        earned = [each.name for each in record if each.state == "proposed" and each.name in classes]
        proposal = job.proposal.but(earned_trust=tuple(earned))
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
        if note.push and note.push.classes:
            await book.watch(note.push)
        if note.push and note.push.revert:
            await UnaskedBook(self.store, self.scope).note(note.push)

    @activity.defn
    async def write_daily_lines(self, language: Language) -> dict[str, Stored]:
        today = datetime.now().astimezone().date()
        return await UnaskedBook(self.store, self.scope).lines_due(today, language)

    @activity.defn
    async def note_line_sent(self, day: str) -> None:
        await UnaskedBook(self.store, self.scope).note_sent(day)


def _excerpt(view: DecisionView, job: ProposalJob) -> str:
    """Secrets go before anything is cut, since half of one would not be recognised."""
    sections = [(redact(label), redact(text)) for label, text in view.sections(job.language)]
    return excerpt_of(sections, redact(view.diff or ""), job.task_id, job.language)
