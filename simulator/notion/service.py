"""Notion as a test arranges it: a person who makes boards and edits rows, in plain values."""

import time
from collections.abc import Mapping
from typing import Any

from simulator.notion import blocks
from simulator.notion.api import Api
from simulator.notion.checks import Json, rich_text, runs_of
from simulator.notion.properties import Schema
from simulator.notion.store import PERSON_ID, Board, Page, State
from simulator.service import on_loop


class Notion(Api):
    @on_loop
    def page(self, title: str = "Engineering", *, shared: bool = True) -> Page:
        """A page at the top of the workspace. All that is beneath it is shared if it is."""
        values = Schema().parse({"title": runs_of(title)})
        return self.store.add_page(Page(None, [State(values, PERSON_ID)], shared))

    @on_loop
    def board(
        self, columns: Mapping[str, str | tuple[str, ...]], title: str = "AI Task Queue"
    ) -> Board:
        """A column is its type, or its type and options: `("status", "pending", "completed")`."""
        definitions = {}
        for name, column in columns.items():
            kind, *options = (column,) if isinstance(column, str) else column
            definitions[name] = {
                kind: {"options": [{"name": o} for o in options]} if options else {}
            }
        schema = Schema()
        schema.define(definitions, "columns")
        board = Board(self.page(), rich_text(runs_of(title), "title"), schema)
        self.store.boards.append(board)
        return board

    @property
    def boards(self) -> list[Board]:
        return self.store.boards.copy()

    @on_loop
    def add_row(self, board: Board, values: Json, body: str = "", *, ago: float = 0) -> str:
        """Add a row, with a paragraph for each line of `body`, and return its page id."""
        state = State(_parsed(board.schema, values), PERSON_ID, time=time.time() - ago)
        page = Page(board, [state])
        for line in body.splitlines():
            paragraph = {"paragraph": {"rich_text": runs_of(line)}}
            page.children += blocks.build(page, [paragraph], PERSON_ID)
        return self.store.add_page(page).id

    @on_loop
    def edit_row(self, page_id: str, values: Json) -> None:
        page = self.store.pages[page_id]
        page.edit(PERSON_ID, _parsed(page.schema, values))

    @on_loop
    def trash_row(self, page_id: str) -> None:
        self.store.pages[page_id].edit(PERSON_ID, in_trash=True)

    @on_loop
    def row(self, page_id: str) -> Json:
        """The row's plain values by column name, and its `page_id`."""
        page = self.store.pages[page_id]
        values = {column.name: column.to_plain(page.kept(column)) for column in page.schema.columns}
        return values | {"page_id": page_id}

    @on_loop
    def rows(self, board: Board) -> list[Json]:
        """The rows that are not in the trash, oldest first."""
        return [self.row(page.id) for page in board.pages if not page.in_trash]

    @on_loop
    def body(self, page_id: str) -> str:
        """The page's text, a line for each block."""
        return "\n".join(map(blocks.text_of, blocks.walk(self.store.pages[page_id].children)))


def _parsed(schema: Schema, values: Mapping[str, Any]) -> Json:
    return schema.parse({name: schema.column(name).from_plain(v) for name, v in values.items()})
