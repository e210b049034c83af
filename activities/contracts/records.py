"""Work on the store, which a workflow cannot reach by itself: texts, proposals and trust."""

from abc import ABC, abstractmethod
from typing import Any

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.github.repository import Repository
from domain.risk.level import Assessment, ChangeClass
from domain.risk.pushes import TrustedPush
from domain.risk.trust import TrustEntry
from domain.settings.repository import RepoSettings
from domain.stored import Stored
from domain.tasks.proposal import Proposal
from domain.tasks.task import ApprovalRequest
from domain.value import Value
from domain.words import Language


class Record(Value):
    prefix: str
    text: str


class RequestFacts(Value):
    text: str | Stored
    paths: tuple[str, ...]
    repo: RepoSettings


class TranscriptCopy(Value):
    from_prefix: str
    to: str
    report_schema: dict[str, Any]


class ProposalJob(Value):
    proposal: Proposal
    repository: Repository | None
    repo: RepoSettings
    request: ApprovalRequest
    task_id: str
    language: Language
    store_prefix: str


class KeptProposal(Value):
    stored: Stored
    excerpt: str
    """For the task's Current Details in Temporal."""


class TrustNote(Value):
    repository: Repository
    entry: TrustEntry | None = None
    push: TrustedPush | None = None


class Records(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def keep_record(self, record: Record) -> Stored: ...

    @activity.defn
    @abstractmethod
    async def is_kept(self, stored: Stored) -> bool: ...

    @activity.defn
    @abstractmethod
    async def assess_request(self, facts: RequestFacts) -> Assessment:
        """The rules' floor. As an activity it is recorded, so new rules never upset a replay."""

    @activity.defn
    @abstractmethod
    async def copy_transcript(self, copy: TranscriptCopy) -> int:
        """The last editor's of an earlier run. Returns its length: 0 if there is none that fits."""

    @activity.defn
    @abstractmethod
    async def count_entries(self, transcript: str) -> int: ...

    @activity.defn
    @abstractmethod
    async def keep_proposal(self, job: ProposalJob) -> KeptProposal:
        """Adds the classes that have earned a proposal of trust."""

    @activity.defn
    @abstractmethod
    async def read_trust(self, repository: Repository) -> list[ChangeClass]:
        """By the settings file as it is now, without what is suspended or revoked."""

    @activity.defn
    @abstractmethod
    async def note_trust(self, note: TrustNote) -> None: ...

    @activity.defn
    @abstractmethod
    async def write_daily_lines(self, language: Language) -> dict[str, Stored]:
        """By day, those about unasked pushes that are not sent yet. A day has one at most."""

    @activity.defn
    @abstractmethod
    async def note_line_sent(self, day: str) -> None: ...
