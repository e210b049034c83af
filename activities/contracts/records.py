"""Work on stored text, which a workflow cannot reach by itself."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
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


class Records(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def keep_record(self, record: Record) -> Stored: ...

    @activity.defn
    @abstractmethod
    async def assess_request(self, facts: RequestFacts) -> Assessment:
        """The rules' floor. As an activity it is recorded, so new rules never upset a replay."""
