"""Reading the board as an inlet. Its history is never fetched: only rows that are open."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from activities.contracts.queue import BoardQuery, BoardReading
from activities.errors import TryAgain
from activities.notion import blocks
from activities.notion.client import Invalid, Json, NotFound, NotionClient
from activities.notion.layout import BoardLayout
from activities.queue.memory import QueueMemory
from domain.queue.plan import LeftRow
from domain.queue.rows import Row, new_terms, why_not_mine, work_of
from domain.queue.ticket import Closing, Stage, Ticket, Work, one_line, short_key
from domain.risk.level import Risk
from domain.settings import Settings
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, Status
from domain.value import BadInput

# These keep a reading within what Temporal carries. The next pass takes the rest.
_MOST_ROWS = 300
_MOST_LEFT = 1000


async def fresh_row(notion: NotionClient, layout: BoardLayout, page_id: str) -> Row:
    """A query can lag, and a page does not."""
    try:
        return layout.row(await notion.send("GET", f"pages/{page_id}"))
    except NotFound:
        # If it is the board that is no longer shared, nobody has meant to cancel this task.
        await BoardLayout.read(notion, layout.settings)
        return Row(page_id=page_id, status=Status.SKIPPED, gone=True, created_at=datetime.now(UTC))


class _NotMine(Exception):
    """Only the row's body says so."""


@dataclass
class Reader:
    notion: NotionClient
    layout: BoardLayout
    memory: QueueMemory
    settings: Settings

    async def read(self, query: BoardQuery) -> BoardReading:
        rows, edits, amended = await self._open_rows(), {}, {}
        for watched in query.watched:
            row = rows.pop(watched.page_id, None)
            if row is None or row.status is not watched.shown or new_terms(row, watched.terms):
                row = await self._fresh(watched.page_id)
            if terms := new_terms(row, watched.terms):
                amended[row.page_id] = terms
                if row.status is Status.IN_PROGRESS:
                    continue  # Its new scope may have begun it, and then it is no longer ours.
            if row.status is not watched.shown:
                edits[row.page_id] = row.status
            elif watched.waiting:
                rows[row.page_id] = row
        wanted = (Status.PENDING, Status.IN_PROGRESS if query.in_progress_too else Status.PENDING)
        known = {watched.page_id for watched in query.watched}
        # Of two rows that ask the same, the first runs. That should be the more careful one.
        in_turn = sorted(
            (row for row in rows.values() if row.status in wanted),
            key=lambda row: (row.page_id in known, -(row.risk or Risk.LOW).rank),
        )
        tickets, left = await self._take_or_leave(in_turn, known)
        return BoardReading(
            rows=tuple(tickets), edits=edits, new_terms=amended, left=tuple(left[:_MOST_LEFT])
        )

    async def _take_or_leave(
        self, rows: list[Row], known: set[str]
    ) -> tuple[list[Ticket], list[LeftRow]]:
        tickets, left, hold_up = list[Ticket](), [], ""
        for row in rows:
            past = await self.memory.ticket_at(row.page_id)
            why = why_not_mine(row, past, self.settings)
            hold_up = hold_up or ("there are many" if len(tickets) >= _MOST_ROWS else "")
            if not why and not hold_up:
                try:
                    tickets += await self._take(row, past, watched=row.page_id in known)
                except _NotMine as other:
                    why = str(other)
                except TryAgain as fault:
                    if not tickets:
                        raise
                    # Starting over would spend the rate limit on the same rows again.
                    hold_up = fault.message
            if not why and hold_up and row.page_id not in known:
                why = f"the next pass reads it: {hold_up}"
            if why and row.status is Status.PENDING:
                left.append(LeftRow(title=one_line(row.title), why=why, page_id=row.page_id))
        return tickets, left

    async def _open_rows(self) -> dict[str, Row]:
        if not (test := self.layout.having_status(Status.PENDING, Status.IN_PROGRESS)):
            return {}
        asked = {"filter": test, "sorts": [{"timestamp": "created_time", "direction": "ascending"}]}
        pages = self.notion.each("POST", f"data_sources/{self.layout.source_id}/query", asked)
        return {page["id"]: self.layout.row(page) async for page in pages}

    async def _fresh(self, page_id: str) -> Row:
        return await fresh_row(self.notion, self.layout, page_id)

    async def _take(self, listed: Row, past: Ticket | None, *, watched: bool) -> list[Ticket]:
        """The row's ticket, unless the row has changed or is still blank."""
        row = listed if watched else await self._fresh(listed.page_id)
        if row.status is not listed.status or why_not_mine(row, past, self.settings):
            return []
        as_collected = (
            past and past.origin != "row" and (watched or past.work.kind is Kind.ALERT_TRIAGE)
        )
        body, text, flaw = ([], "", "") if as_collected else await self._body(row.page_id)
        if not (row.title or row.pr_url or text):
            return []
        noted = blocks.noted_in(body, blocks.SCOPE_LINE) if row.scope is None else ""
        scoped = row.model_copy(update={"scope": noted})
        if noted and (why := why_not_mine(scoped, past, self.settings)):
            raise _NotMine(why)
        key = row.key or blocks.noted_in(body, blocks.KEY_LINE)
        ticket = past.reopened() if past else await self._first_ticket(row, key)
        if ticket.discard:
            return [ticket]
        # The title of a row that Toban made is somebody else's words, and no instruction.
        title = "" if key == ticket.id or ticket.origin != "row" else row.bare_title
        instruction = f"{title}\n\n{text}".strip()
        if row.status is Status.IN_PROGRESS:
            ticket = (past or ticket).but(stage=Stage.RUNNING, shown=row.status, closing=None)
        if flaw:
            return [_refused(ticket, flaw)]
        try:
            work = work_of(row, instruction, past, self.settings)
        except BadInput as error:
            return [_refused(ticket, str(error))]
        if instruction:
            work = await self.memory.with_instruction(work, instruction)
        return [ticket.but(work=work)]

    async def _body(self, page_id: str) -> tuple[list[Json], str, str]:
        """Its blocks, what people wrote in them, and why that cannot be read, if it cannot."""
        body: list[Json] = []
        try:
            body = await blocks.children(self.notion, page_id)
            return body, "\n".join(await blocks.written_by_people(self.notion, body)), ""
        except (Invalid, NotFound) as refusal:
            advice = "remove any AI block, embed or unshared synced block"
            return body, "", f"its body cannot be read; {advice}. {refusal.message}"

    async def _first_ticket(self, row: Row, key: str) -> Ticket:
        title = one_line(row.bare_title or row.pr_url)
        ticket = Ticket(
            id=short_key(row.page_id),
            work=Work(kind=Kind.CHANGE, title=title, scope=self.settings.scope),
            origin="row",
            created_at=row.created_at,
            page_id=row.page_id,
        )
        if not re.fullmatch("[0-9a-f]{20}", key):
            return ticket
        if await self.memory.settle_page(key, row.page_id) == row.page_id:
            # Another installation may have written it, and this one may yet see the same cause.
            await self.memory.claim(key, row.page_id)
            return ticket.but(id=key)
        if row.created_by != (await self.notion.me())["id"]:
            return ticket  # A person copied a row to make a new one.
        return ticket.but(stage=Stage.ENDED, discard=True)


def _refused(ticket: Ticket, reason: str) -> Ticket:
    if ticket.stage is Stage.RUNNING:
        return ticket
    closing = Closing.of(Reason(code=Code.BAD_ROW, detail=reason[:1000]))
    return ticket.but(stage=Stage.ENDED, closing=closing)
