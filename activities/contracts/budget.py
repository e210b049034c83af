"""Reaching the ledger. Model calls reserve and settle from inside their own activities."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.tasks.budget import PushAsk

LEDGER = "ledger"
DAY_MEMO = "day"
MUST_WAIT = "MustWait"


def ledger_id(scope: str) -> str:
    return f"{LEDGER}/{scope}"


class Budgets(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def reserve_push(self, ask: PushAsk) -> bool:
        """False at the pull request's cap."""
