"""Pages, boards and blocks, and how the API shows them."""

import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from simulator.notion.checks import Json, Refused, plain
from simulator.notion.properties import Column, Schema

BOT_ID = "00000000-0000-4000-8000-000000000b07"
PERSON_ID = "00000000-0000-4000-8000-000000000001"


def new_id() -> str:
    return str(uuid.uuid4())


def minute(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:00.000Z")


def address(id_: str) -> str:
    return f"https://www.notion.so/{id_.replace('-', '')}"


@dataclass(frozen=True)
class State:
    """A page after an edit. A lagging query sees an older one."""

    values: Json
    author: str
    in_trash: bool = False
    time: float = field(default_factory=time.time)


@dataclass(eq=False)
class Page:
    parent: "Page | Board | None" = field(repr=False)
    states: list[State] = field(repr=False)
    shared: bool = True
    id: str = field(default_factory=new_id)
    children: list["Block"] = field(default_factory=list, repr=False)

    @property
    def url(self) -> str:
        return address(self.id)

    @property
    def schema(self) -> Schema:
        return self.parent.schema if isinstance(self.parent, Board) else Schema()

    @property
    def in_trash(self) -> bool:
        return self.states[-1].in_trash

    def edit(self, author: str, values: Json | None = None, in_trash: bool | None = None) -> None:
        last = self.states[-1]
        trashed = last.in_trash if in_trash is None else in_trash
        self.states.append(State(last.values | (values or {}), author, trashed))

    def as_of(self, moment: float) -> "Page | None":
        states = [state for state in self.states if state.time <= moment]
        return Page(self.parent, states, self.shared, self.id) if states else None

    def kept(self, column: Column) -> Any:
        if column.kind == "created_time":
            return minute(self.states[0].time)
        if column.kind == "last_edited_time":
            return minute(self.states[-1].time)
        return self.states[-1].values.get(column.id)

    def wire(self, only: list[str] | None = None) -> Json:
        first, last = self.states[0], self.states[-1]
        columns = [self.schema.column(name) for name in only] if only else self.schema.columns
        return {
            **_common("page", self.id, first.time, last.time, self.in_trash),
            "created_by": {"object": "user", "id": first.author},
            "last_edited_by": {"object": "user", "id": last.author},
            "parent": reference(self.parent),
            "url": self.url,
            "properties": {
                c.name: {"id": c.id, "type": c.kind, c.kind: c.read(self.kept(c))} for c in columns
            },
        }


@dataclass(eq=False)
class Board:
    """A database with its one data source, which has an id of its own."""

    parent: Page = field(repr=False)
    title: list[Json] = field(repr=False)
    schema: Schema = field(repr=False)
    shared: bool = True
    in_trash: bool = False
    database_id: str = field(default_factory=new_id)
    data_source_id: str = field(default_factory=new_id)
    created: float = field(default_factory=time.time)
    pages: list[Page] = field(default_factory=list, repr=False)

    @property
    def url(self) -> str:
        return address(self.database_id)

    def database(self) -> Json:
        name = plain(self.title)
        return self._wire("database", self.database_id) | {
            "parent": reference(self.parent),
            "data_sources": [{"id": self.data_source_id, "name": name}],
        }

    def data_source(self) -> Json:
        return self._wire("data_source", self.data_source_id) | {
            "parent": {"type": "database_id", "database_id": self.database_id},
            "database_parent": reference(self.parent),
            "properties": {column.name: column.describe() for column in self.schema.columns},
        }

    def _wire(self, kind: str, id_: str) -> Json:
        common = _common(kind, id_, self.created, self.created, self.in_trash)
        return common | {"title": self.title, "description": [], "url": self.url}


@dataclass(eq=False)
class Block:
    parent: "Page | Block" = field(repr=False)
    kind: str
    content: Json
    author: str
    in_trash: bool = False
    id: str = field(default_factory=new_id)
    created: float = field(default_factory=time.time)
    edited: float = field(default_factory=time.time)
    children: list["Block"] = field(default_factory=list, repr=False)

    @property
    def page(self) -> Page:
        return self.parent if isinstance(self.parent, Page) else self.parent.page

    def wire(self) -> Json:
        return {
            **_common("block", self.id, self.created, self.edited, self.in_trash),
            "created_by": {"object": "user", "id": self.author},
            "parent": reference(self.parent),
            "has_children": bool(live(self.children)),
            "type": self.kind,
            self.kind: self.content,
        }


Item = Page | Board | Block
Found = TypeVar("Found", Page, Board, Block)


def live(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if not block.in_trash]


def lineage(item: Item | None) -> list[Item]:
    return [item, *lineage(item.parent)] if item else []


def is_shared(item: Item) -> bool:
    return all(isinstance(above, Block) or above.shared for above in lineage(item))


def is_trashed(item: Item) -> bool:
    return any(above.in_trash for above in lineage(item))


def check_editable(item: Item) -> None:
    if is_trashed(item):
        raise Refused("Can't edit block that is archived. You must unarchive it before editing.")


def reference(parent: Item | None) -> Json:
    if parent is None:
        return {"type": "workspace", "workspace": True}
    if isinstance(parent, Board):
        ids = {"data_source_id": parent.data_source_id, "database_id": parent.database_id}
        return {"type": "data_source_id", **ids}
    key = "page_id" if isinstance(parent, Page) else "block_id"
    return {"type": key, key: parent.id}


def _common(kind: str, id_: str, created: float, edited: float, in_trash: bool) -> Json:
    times = {"created_time": minute(created), "last_edited_time": minute(edited)}
    return {"object": kind, "id": id_, **times, "archived": in_trash, "in_trash": in_trash}


class Store:
    def __init__(self) -> None:
        self.pages: dict[str, Page] = {}
        self.blocks: dict[str, Block] = {}
        self.boards: list[Board] = []

    def add_page(self, page: Page) -> Page:
        self.pages[page.id] = page
        if isinstance(page.parent, Board):
            page.parent.pages.append(page)
        self.add_blocks(page.children)
        return page

    def add_blocks(self, blocks: list[Block]) -> None:
        for block in blocks:
            self.blocks[block.id] = block
            self.add_blocks(block.children)

    def page(self, id_: Any) -> Page:
        return _visible(self.pages.get(canonical(id_)), "page", id_)

    def block(self, id_: Any) -> Block:
        return _visible(self.blocks.get(canonical(id_)), "block", id_)

    def container(self, id_: Any) -> Page | Block:
        return self.page(id_) if canonical(id_) in self.pages else self.block(id_)

    def database(self, id_: Any) -> Board:
        if canonical(id_) in self.pages:
            raise Refused(f"Provided ID {id_} is a page, not a database.")
        found = (board for board in self.boards if board.database_id == canonical(id_))
        return _visible(next(found, None), "database", id_)

    def data_source(self, id_: Any) -> Board:
        found = (board for board in self.boards if board.data_source_id == canonical(id_))
        return _visible(next(found, None), "data source", id_)


def canonical(id_: Any) -> str:
    """An id may be written with or without its dashes."""
    try:
        return str(uuid.UUID(str(id_)))
    except ValueError:
        raise Refused(f"The id should be a valid uuid, instead was `{id_}`.") from None


def _visible(item: Found | None, kind: str, id_: str) -> Found:
    if item is None or not is_shared(item):
        raise Refused(
            f"Could not find {kind} with ID: {id_}. "
            "Make sure the relevant pages and databases are shared with your integration.",
            404,
            "object_not_found",
        )
    return item
