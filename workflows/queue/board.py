"""The queue's side of the board: one read or write at a time, so that neither sees a stale row."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from urllib.parse import quote

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.contracts.queue import Board, BoardQuery, BoardReading, RowUpdate, Watched
from domain.queue.ledger import Tickets
from domain.queue.plan import LeftRow
from domain.queue.ticket import Stage, Ticket, WriteFailure
from domain.tasks.task import Status
from workflows.calls import BRIEF, call, cause_of

_PATIENCE = timedelta(minutes=1)


def watched(tickets: Iterable[Ticket]) -> tuple[Watched, ...]:
    return tuple(
        Watched(
            page_id=ticket.page_id,
            shown=ticket.shown,
            waiting=ticket.stage is Stage.WAITING,
            terms=ticket.terms,
        )
        for ticket in tickets
        if ticket.page_id and ticket.is_open
    )


def query_of(ledger: Tickets) -> BoardQuery:
    return BoardQuery(settings=ledger.settings, watched=watched(filter(ledger.is_mine, ledger)))


def take_in(reading: BoardReading, ledger: Tickets) -> list[LeftRow]:
    """Returns the new rows that the ledger refused."""
    for ticket in ledger:
        if ticket.page_id in reading.edits:
            ledger.apply_refusal(ticket.id, reading.edits[ticket.page_id])
        if ticket.page_id in reading.new_terms:
            ledger.amend(ticket.id, reading.new_terms[ticket.page_id])
    for left in reading.left:
        ledger.let_go(left.page_id)
    refused = []
    for row in reading.rows:
        ledger.take_row(row)
        if (taken := ledger.tickets[row.id]).closing and taken.shown is Status.PENDING:
            why = f"skipped: {taken.closing.reason}"
            refused.append(LeftRow(title=taken.work.title, why=why, page_id=taken.page_id))
    return refused


class BoardKeeper:
    def __init__(self, ledger: Tickets, ui_url: str | None) -> None:
        self.ui_url = ui_url
        self.trouble: str | None = None
        self._ledger = ledger
        self._reading = BoardReading()
        self._reads_wanted = 0
        self._reads_done = 0
        self._failed: set[str] = set()

    def has_work(self) -> bool:
        return self._reads_done < self._reads_wanted or self._unwritten() is not None

    async def work(self) -> None:
        if self._reads_done < self._reads_wanted:
            await self._read()
        elif ticket := self._unwritten():
            await self._write(ticket)

    async def read(self) -> BoardReading:
        """Bring people's rows and edits into the ledger. If it is away, go on without."""
        if not self._ledger.has_board:
            return BoardReading()
        self._reads_wanted = wanted = self._reads_wanted + 1
        try:
            await workflow.wait_condition(lambda: self._reads_done >= wanted, timeout=_PATIENCE * 2)
        except TimeoutError:
            self.trouble = "the board is slow to answer"
            return BoardReading()
        return self._reading

    async def catch_up(self, unless: Callable[[], bool]) -> None:
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: bool(self.trouble) or not self.has_work() or unless(), timeout=_PATIENCE
            )

    async def wake_after_failures(self) -> None:
        """A row that could not be written steps aside for a while, so that it stops no other."""
        while True:
            await workflow.wait_condition(lambda: bool(self._failed))
            await workflow.sleep(_PATIENCE, summary="Try the board again")
            self._failed.clear()

    def _unwritten(self) -> Ticket | None:
        dirty = (each for each in self._ledger if each.dirty and each.id not in self._failed)
        return next(dirty, None) if self._ledger.has_board else None

    async def _read(self) -> None:
        ledger, wanted = self._ledger, self._reads_wanted
        try:
            self._reading = await call(
                Board.read_board, query_of(ledger), ledger.settings, retries=BRIEF
            )
        except FailureError as failure:
            self._reading, self.trouble = BoardReading(), cause_of(failure, "the board")
        else:
            self.trouble = None
            self._failed.clear()
        refused = take_in(self._reading, ledger)
        self._reading = BoardReading(left=(*self._reading.left, *refused))
        self._reads_done = wanted

    async def _write(self, ticket: Ticket) -> None:
        ledger, settings = self._ledger, self._ledger.settings
        update = RowUpdate(
            board=settings.board,
            scope=settings.scope,
            ticket=ticket,
            workflow_url=self._link(ticket),
        )
        try:
            written = await call(Board.ensure_row, update, settings, retries=BRIEF)
        except FailureError as failure:
            self._failed.add(ticket.id)
            self.trouble = cause_of(failure, "the board")
            workflow.logger.warning("The row of %s waits: %s", ticket.work.task_id, self.trouble)
            if now := ledger.tickets.get(ticket.id):
                since = now.write_failure.since if now.write_failure else workflow.now()
                ledger.put(now.but(write_failure=WriteFailure(cause=self.trouble, since=since)))
            return
        if not (now := ledger.tickets.get(ticket.id)):
            return
        ledger.put(now := now.but(page_id=written.page_id, write_failure=None))
        dirty = now.view() != ticket.view()
        if written.edited:
            ledger.apply_refusal(ticket.id, written.status)
        elif written.new_terms:
            ledger.put(now.but(dirty=dirty))
            ledger.amend(ticket.id, written.new_terms)
        else:
            ledger.put(
                now.but(shown=written.status, risk_written=written.risk_written, dirty=dirty)
            )

    def _link(self, ticket: Ticket) -> str | None:
        base = self._ledger.settings.board.temporal_ui or self.ui_url
        if not base or not ticket.run_id:
            return None
        namespace, task = (
            quote(x, safe="") for x in (workflow.info().namespace, ticket.work.task_id)
        )
        return f"{base.rstrip('/')}/namespaces/{namespace}/workflows/{task}/{ticket.run_id}/history"
