"""How work reaches the queue."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.queue.trigger import Trigger


class Inbox(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def hand_over(self, triggers: list[Trigger]) -> list[Trigger]:
        """Give them oldest first. Once this returns they are kept, and a cursor may pass them.

        Safe to repeat, and it needs no Notion. Returns those that the queue had not taken in yet.
        If one has a whole request, it waits until the queue has started what it can.
        """

    @activity.defn
    @abstractmethod
    async def execute_soon(self, why: str) -> None:
        """Ask for an execute pass at once, without waiting for it. Call it after handing over."""
