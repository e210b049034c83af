"""How arrivals become tickets, with only open work in the queue's own state."""

from collections.abc import Awaitable, Callable, Iterable

from temporalio import workflow

from activities.contracts.queue import Backlog, Dispatch
from domain.queue.ledger import Tickets
from domain.queue.ticket import Arrival, Ticket
from domain.tasks.task import Kind
from workflows.calls import ContractT, InputT, ResultT, until_it_works

BATCH = 50


class Admission:
    def __init__(self, tickets: Tickets, arrivals: Iterable[Arrival]) -> None:
        self.arrivals = list(arrivals)
        self.has_backlog = False
        self._tickets = tickets

    def bound(self) -> None:
        """From the first step that can tell. A run of format v1 goes on as it began."""
        if not self._tickets.bounded and workflow.patched("bounded-queue"):
            self._tickets.bounded = self.has_backlog = True  # An earlier run may have left one.

    def has_work(self) -> bool:
        return bool(self.arrivals or self._can_refill() or self._ended_alerts())

    async def work(self) -> None:
        """One step at a time, so that no alert is recalled while it is being put away."""
        self.bound()
        if ended := self._ended_alerts():
            await self._call(Backlog.keep_alerts, ended)
            for ticket in ended:
                if self._tickets.tickets.get(ticket.id) == ticket:
                    del self._tickets.tickets[ticket.id]
        if self.arrivals:
            await self._take(batch := self.arrivals[:BATCH])
            del self.arrivals[: len(batch)]
        elif self._can_refill():
            await self._refill()

    def _can_refill(self) -> bool:
        return self.has_backlog and not self._tickets.is_full

    def _ended_alerts(self) -> list[Ticket]:
        ended = self._tickets.finished(workflow.now()) if self._tickets.bounded else ()
        return [each for each in ended if each.work.kind is Kind.ALERT_TRIAGE][:BATCH]

    async def _take(self, batch: list[Arrival]) -> None:
        tickets = self._tickets
        alerts = [each for each in batch if each.work.kind is Kind.ALERT_TRIAGE]
        if tickets.bounded and tickets.is_full and len(alerts) < len(batch):
            await self._call(Backlog.shelve_arrivals, [a for a in batch if a not in alerts])
            batch, self.has_backlog = alerts, True
        if tickets.bounded and alerts:
            works = [each.work for each in alerts]
            works += [each.as_flood(tickets.settings) for each in works[:1]]
            for known in await self._call(Backlog.recall_alerts, works):
                tickets.tickets.setdefault(known.id, known)
        if batch:
            await self._admit(batch)

    async def _refill(self) -> None:
        shelf = await self._call(Backlog.take_shelf, "")
        while shelf and not self._tickets.is_full:
            await self._admit([each.model_copy(update={"due": True}) for each in shelf.arrivals])
            shelf = await self._call(Backlog.take_shelf, shelf.key)
        self.has_backlog = shelf is not None

    async def _admit(self, batch: list[Arrival]) -> None:
        ids = await self._call(Dispatch.claim_arrivals, batch)
        for ticket_id, arrival in zip(ids, batch, strict=True):
            if ticket_id:
                self._tickets.admit(ticket_id, arrival, workflow.now())

    async def _call(
        self, activity: Callable[[ContractT, InputT], Awaitable[ResultT]], argument: InputT
    ) -> ResultT:
        return await until_it_works(activity, argument, self._tickets.settings)
