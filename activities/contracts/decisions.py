"""What an owner is asked, and the record of what they answered."""

from abc import ABC, abstractmethod
from datetime import datetime

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.github.repository import PullRequestRef, Repository
from domain.risk.level import ChangeClass
from domain.risk.trust import TrustEntry
from domain.settings.repository import RepoSettings
from domain.stored import Stored
from domain.tasks.proposal import Proposal
from domain.tasks.reason import Reason
from domain.value import Value


class ProposalJob(Value):
    proposal: Proposal
    repository: Repository | None
    repo: RepoSettings
    classes: tuple[ChangeClass, ...]
    store_prefix: str


class TrustedPush(Value):
    """Watched for a revert."""

    commit: str
    pull_request: PullRequestRef | None
    unasked: bool
    classes: tuple[ChangeClass, ...]
    at: datetime


class TrustNote(Value):
    repository: Repository
    entry: TrustEntry | None = None
    push: TrustedPush | None = None


class Decisions(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def keep_proposal(self, job: ProposalJob) -> Stored:
        """Adds the classes that have earned a proposal of trust."""

    @activity.defn
    @abstractmethod
    async def read_trust(self, repository: Repository) -> list[ChangeClass]:
        """By the settings file as it is now, without what is suspended or revoked."""

    @activity.defn
    @abstractmethod
    async def note_trust(self, note: TrustNote) -> None: ...


class Reverts(Contract, ABC):
    needs = Needs.GITHUB

    @activity.defn
    @abstractmethod
    async def find_reverts(self, repository: Repository) -> list[Reason]:
        """Note the pushes that were reverted, and return the suspensions that follow from them."""
