"""Handing triggers to the queue."""

import uuid
from dataclasses import dataclass

from temporalio import activity
from temporalio.client import Client

from activities.contracts.inbox import Inbox
from activities.contracts.queue import Order
from activities.queue.memory import QueueMemory
from activities.queue.messages import signal_queue
from activities.store import Store
from domain.queue.ticket import Arrival, Work
from domain.queue.trigger import Trigger
from domain.settings import Settings

_IN_ONE_SIGNAL = 100


@dataclass
class InboxActivities(Inbox):
    client: Client
    settings: Settings
    store: Store

    @activity.defn
    async def hand_over(self, triggers: list[Trigger]) -> list[Trigger]:
        memory = QueueMemory(self.store, self.settings.scope)
        # The queue has the last word. This only keeps what is old out of its history.
        new, arrivals, handed = [], [], set[str]()
        for trigger in triggers:
            if all([key in handed or await memory.has_seen(key) for key in trigger.keys]):
                continue
            handed.update(trigger.keys)
            new.append(trigger)
            work = Work.of(trigger, self.settings)
            arrivals.append(
                Arrival(
                    keys=trigger.keys,
                    work=await memory.with_instruction(work, trigger.instruction),
                    recovery=trigger.recovery,
                    token=uuid.uuid4().hex,
                )
            )
        for start in range(0, len(arrivals), _IN_ONE_SIGNAL):
            batch = arrivals[start : start + _IN_ONE_SIGNAL]
            await signal_queue(self.client, self.settings, "arrive", self.settings, batch)
        return new

    @activity.defn
    async def execute_soon(self, why: str) -> None:
        await signal_queue(
            self.client, self.settings, "execute_soon", Order(settings=self.settings)
        )
