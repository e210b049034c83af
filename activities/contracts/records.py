"""Work on stored text, which a workflow cannot reach by itself."""

from abc import ABC, abstractmethod
from typing import Any

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.feedback.items import OpenFeedback
from domain.risk.level import Assessment
from domain.settings.repository import RepoSettings
from domain.stored import Stored
from domain.value import Value


class Record(Value):
    prefix: str
    text: str


class RequestFacts(Value):
    text: str | Stored
    paths: tuple[str, ...]
    repo: RepoSettings


class Selection(Value):
    feedback: OpenFeedback
    ids: tuple[str, ...]
    store_prefix: str


class TranscriptCopy(Value):
    from_prefix: str
    to: str
    report_schema: dict[str, Any]


class Records(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def keep_record(self, record: Record) -> Stored: ...

    @activity.defn
    @abstractmethod
    async def assess_request(self, facts: RequestFacts) -> Assessment:
        """The rules' floor. As an activity it is recorded, so new rules never upset a replay."""

    @activity.defn
    @abstractmethod
    async def select_feedback(self, selection: Selection) -> OpenFeedback:
        """Some of the items, numbered anew from F1."""

    @activity.defn
    @abstractmethod
    async def copy_transcript(self, copy: TranscriptCopy) -> int:
        """The last editor's of an earlier run. Returns its length: 0 if there is none that fits."""
