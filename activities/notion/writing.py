"""Making a row show its ticket. Every write looks first."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity

from activities.contracts.queue import RowUpdate, Written
from activities.errors import Stop
from activities.notion import blocks
from activities.notion.client import Invalid, Json, NotFound, NotionClient, SavedAnyway
from activities.notion.layout import BoardLayout
from activities.notion.reading import fresh_row
from activities.queue.memory import QueueMemory
from activities.secrets import redact
from domain.queue.belonging import is_same_scope
from domain.queue.rows import Row, new_terms, tagged_title
from domain.queue.ticket import RowView, Ticket, sentences
from domain.risk.level import Risk

# Notion rounds times down to the minute, and clocks differ.
_CLOCK_SLACK = timedelta(minutes=10)

Values = dict[str, str | float | None]


@dataclass
class Writer:
    notion: NotionClient
    layout: BoardLayout
    memory: QueueMemory
    write_lag: timedelta

    async def ensure(self, update: RowUpdate) -> Written:
        ticket, view = update.ticket, update.ticket.view()
        row = await self._existing(ticket)
        if row is None:
            row = await self._create(ticket, update.workflow_url)
            ticket = ticket.but(shown=row.status, risk_written=row.risk)
        await self.memory.keep(ticket, row.page_id)
        if terms := new_terms(row, ticket.terms):
            return Written(page_id=row.page_id, status=row.status, new_terms=terms)
        # The status that is about to be written may be there from an attempt whose answer was lost.
        # On another installation's row it is that one's ending, and must stay as it is.
        mine = is_same_scope(ticket.work.scope, update.scope)
        written_before = mine and not ticket.edited and row.status is view.status
        if row.status is not ticket.shown and not written_before:
            return Written(page_id=row.page_id, status=row.status, edited=True)
        risk, status = ticket.risk_written, row.status if ticket.edited else view.status
        if row.gone:
            return Written(page_id=row.page_id, status=row.status, risk_written=risk)
        if ticket.discard:
            await self.notion.send("PATCH", f"pages/{row.page_id}", {"in_trash": True})
            return Written(page_id=row.page_id, status=row.status)
        # The report goes first: whoever sees the ending finds it there.
        if view.status.ended or (view.reason and "reason" not in self.layout.columns):
            view = await self._with_report(row.page_id, ticket, view)
            if (now := await fresh_row(self.notion, self.layout, row.page_id)).status != row.status:
                return Written(page_id=row.page_id, status=now.status, edited=True)
            row = now
        values = self._progress(view, update.workflow_url)
        if status and status is not row.status:
            values["status"] = self.layout.option("status", status)
        if view.pr_url and not row.pr_url:
            values["pr_url"] = view.pr_url
        if not row.risk_level or (risk and row.risk is risk):
            values, risk = values | self._risk(view.risk), view.risk or risk
            await self.memory.keep(ticket.but(risk_written=risk), row.page_id)
        if properties := self.layout.properties(values):
            await self.notion.send("PATCH", f"pages/{row.page_id}", {"properties": properties})
        return Written(page_id=row.page_id, status=status, risk_written=risk)

    async def _existing(self, ticket: Ticket) -> Row | None:
        page_id = ticket.page_id or await self.memory.page_of(ticket.id)
        if not page_id:
            if await self.memory.has_tried_to_create(ticket.id):
                await asyncio.sleep(self.write_lag.total_seconds())
            if not (found := await self._look_for(ticket)):
                return None
            page_id = await self.memory.settle_page(ticket.id, found)
        return await fresh_row(self.notion, self.layout, page_id)

    async def _look_for(self, ticket: Ticket) -> str | None:
        """By the key column, or else by the title and then the key in the body."""
        columns = self.layout.columns
        test: Json
        if key := columns.get("key"):
            test = {"property": key.name, "rich_text": {"equals": ticket.id}}
        else:
            since = (ticket.created_at - _CLOCK_SLACK).isoformat()
            test = {
                "and": [
                    {"property": columns["title"].name, "title": {"equals": self._title(ticket)}},
                    {"timestamp": "created_time", "created_time": {"on_or_after": since}},
                ]
            }
        path = f"data_sources/{self.layout.source_id}/query"
        for page in [each async for each in self.notion.each("POST", path, {"filter": test})]:
            if await self._is_row_of(ticket, row := self.layout.row(page)):
                return row.page_id
        return None

    async def _is_row_of(self, ticket: Ticket, row: Row) -> bool:
        """One cause, such as a request to two reviewers, has the same key in every scope."""
        if not row.key and await self.memory.ticket_at(row.page_id):
            return False
        body = []
        if not row.key or row.scope is None:
            with suppress(Invalid, NotFound):  # Toban makes no body that cannot be read.
                body = await blocks.children(self.notion, row.page_id)
        key = row.key or blocks.noted_in(body, blocks.KEY_LINE)
        scope = row.scope or blocks.noted_in(body, blocks.SCOPE_LINE)
        return key == ticket.id and is_same_scope(scope, ticket.work.scope)

    async def _create(self, ticket: Ticket, workflow_url: str | None) -> Row:
        work, view = ticket.work, ticket.view()
        values = self._progress(view, workflow_url) | self._risk(view.risk)
        values |= {
            "title": self._title(ticket),
            "status": self.layout.option("status", view.status),
            "kind": work.kind,
            "scope": work.scope,
            "repository": work.repository.name if work.repository else None,
            "pr_url": view.pr_url or self._target(ticket),
            "key": ticket.id,
        }
        notes = {"key": blocks.KEY_LINE + ticket.id, "scope": blocks.SCOPE_LINE + work.scope}
        body = [
            blocks.block("paragraph", line, color="gray")
            for role, line in notes.items()
            if role not in self.layout.columns
        ]
        if work.link and not work.pull_request and ticket.origin != "hand":
            body.append(blocks.block("paragraph", work.link))
        body += blocks.from_markdown(await self.memory.instruction(work))
        page = {
            "parent": {"type": "data_source_id", "data_source_id": self.layout.source_id},
            "properties": self.layout.properties(values),
            "children": body,
        }
        await self.memory.note_try_to_create(ticket.id)
        try:
            row = self.layout.row(await self.notion.send("POST", "pages", page))
        except SavedAnyway as saved:
            await self.memory.settle_page(ticket.id, saved.page_id)
            raise
        await self.memory.settle_page(ticket.id, row.page_id)
        return row

    def _title(self, ticket: Ticket) -> str:
        return ticket.work.title if "kind" in self.layout.columns else tagged_title(ticket.work)

    def _target(self, ticket: Ticket) -> str | None:
        work = ticket.work
        if work.pull_request:
            return work.link or str(work.pull_request)
        nowhere_else = work.repository and "repository" not in self.layout.columns
        return work.repository.name if work.repository and nowhere_else else None

    def _progress(self, view: RowView, workflow_url: str | None) -> Values:
        reason = redact(view.reason)
        return {"phase": view.phase, "reason": reason, "cost": view.cost, "workflow": workflow_url}

    def _risk(self, risk: Risk | None) -> Values:
        name = risk and self.layout.option("risk_level", risk)
        return {"risk_level": name} if name else {}

    async def _with_report(self, page_id: str, ticket: Ticket, view: RowView) -> RowView:
        """A page that takes no report, as at a workspace's block limit, still gets its status."""
        try:
            await self._ensure_report(page_id, ticket, view)
        except Stop as refusal:
            note = f"The report could not be written here: {refusal.message}"
            activity.logger.warning("%s: %s", ticket.work.task_id, note)
            return view.model_copy(update={"reason": sentences(view.reason, note)})
        return view

    async def _ensure_report(self, page_id: str, ticket: Ticket, view: RowView) -> None:
        """One callout for each attempt, with the report inside."""
        head = f"{blocks.REPORT_LINE}{ticket.attempt} ("
        line = redact(f"{head}{view.status}, ${view.cost:.2f}): {view.reason}")
        body = await blocks.children(self.notion, page_id)
        callouts = (each for each in body if each["type"] == "callout")
        found = next((each for each in callouts if blocks.text_of(each).startswith(head)), None)
        inside = []
        if view.report and not (found and found["has_children"]):
            stored = await self.memory.store.get(view.report.key) or b""
            inside = blocks.from_markdown(redact(stored.decode(errors="replace")))
        if found is None:
            callout = blocks.block("callout", line, **({"children": inside} if inside else {}))
            await self.notion.send("PATCH", f"blocks/{page_id}/children", {"children": [callout]})
            return
        if blocks.text_of(found) != line:
            await self.notion.send("PATCH", f"blocks/{found['id']}", blocks.block("callout", line))
        if inside:
            await self.notion.send("PATCH", f"blocks/{found['id']}/children", {"children": inside})
