"""Reaching the coordinator. A workflow can signal another, but only a client can start it too."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.tasks.leases import Claim
from domain.value import Value

COORDINATOR = "coordinator"


def coordinator_id(scope: str) -> str:
    return f"{COORDINATOR}/{scope}"


class CoordinatorState(Value):
    held: tuple[Claim, ...] = ()
    waiting: tuple[Claim, ...] = ()
    paused: bool = False


class Leases(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def claim_lease(self, claim: Claim) -> None:
        """The coordinator answers with the signal `lease_granted`."""

    @activity.defn
    @abstractmethod
    async def release_leases(self, claim_ids: list[str]) -> None: ...

    @activity.defn
    @abstractmethod
    async def find_abandoned_leases(self, claims: list[Claim]) -> list[str]:
        """The ids of those whose workflow no longer runs."""
