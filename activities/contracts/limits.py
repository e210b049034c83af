"""Reaching the limits workflow. A workflow can signal another, but only a client can start it too.

Model calls reserve and settle from inside their own activities.
"""

from abc import ABC, abstractmethod
from datetime import datetime, timedelta

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.tasks.budget import PushAsk, Reservation
from domain.tasks.limits import Claim
from domain.value import Value

LIMITS = "limits"
MUST_WAIT = "MustWait"
REVIEW_EVERY = timedelta(seconds=30)


def limits_id(scope: str) -> str:
    return f"{LIMITS}/{scope}"


class Holdings(Value):
    held: tuple[Claim | Reservation, ...]
    at: datetime


class LimitsAccess(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def claim_lease(self, claim: Claim) -> None:
        """The answer is the signal `lease_granted`."""

    @activity.defn
    @abstractmethod
    async def release_leases(self, claim_ids: list[str]) -> None: ...

    @activity.defn
    @abstractmethod
    async def reserve_push(self, ask: PushAsk) -> bool:
        """False at the pull request's cap."""

    @activity.defn
    @abstractmethod
    async def end_abandoned(self, holdings: Holdings) -> None:
        """Release the leases and settle the reservations of workflows that no longer run."""
