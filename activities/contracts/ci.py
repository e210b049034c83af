"""Reading CI."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.ci import CiLook, CiSigns
from domain.ci.blame import Diagnosis
from domain.github.repository import PullRequestRef
from domain.stored import Stored
from domain.value import Value


class CiQuery(Value):
    pull_request: PullRequestRef
    sha: str
    required: tuple[str, ...] = ()
    """Checks that must report, besides those that the base branch's rules require."""
    ignored: tuple[str, ...] = ()
    store_prefix: str
    glance: bool = False
    """If a check run is still pending, read nothing else."""


class Ci(Contract, ABC):
    needs = Needs.GITHUB

    @activity.defn
    @abstractmethod
    async def look_at_ci(self, query: CiQuery) -> CiLook: ...

    @activity.defn
    @abstractmethod
    async def find_ci(self, query: CiQuery) -> CiSigns:
        """Whether anything reports on recent commits."""

    @activity.defn
    @abstractmethod
    async def read_ci_failures(self, query: CiQuery) -> Stored | None:
        """What each failed check said. None if nothing is failing any more."""

    @activity.defn
    @abstractmethod
    async def diagnose_ci(self, query: CiQuery) -> Diagnosis:
        """Whose fault each failure is, from its log and from the base branch's checks."""
