"""The API's endpoints."""

import copy
import json
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

from simulator.limits import RateLimits
from simulator.notion import blocks, query
from simulator.notion.checks import Json, Refused, fields, kind_of, plain, rich_text, typed
from simulator.notion.properties import Schema
from simulator.notion.store import (
    BOT_ID,
    Block,
    Board,
    Page,
    State,
    Store,
    check_editable,
    is_shared,
    is_trashed,
    live,
    new_id,
)
from simulator.service import CALL, Service

VERSION = "2025-09-03"
MAX_BYTES = 500_000
REQUESTS_PER_MINUTE = 180
_PAGING, _LOOKS, _TRASH = ("start_cursor", "page_size"), ("icon", "cover"), ("in_trash", "archived")
_CODES = {
    400: "validation_error",
    401: "unauthorized",
    403: "restricted_resource",
    404: "object_not_found",
    409: "conflict_error",
    429: "rate_limited",
    502: "bad_gateway",
    503: "service_unavailable",
    504: "gateway_timeout",
    529: "service_overload",
}


@dataclass(frozen=True)
class Ask:
    id: str
    body: Json
    query: Json
    only: list[str]  # filter_properties


class Api(Service):
    def __init__(self) -> None:
        super().__init__()
        self.token = "simulated-notion-token"
        self.store = Store()
        self.limits = RateLimits()
        self.query_lag = 0.0  # seconds before a query or a search sees a write
        self.query_limit = 10_000

    def routes(self) -> Iterable[web.AbstractRouteDef]:
        endpoints: dict[str, Callable[[Ask], Json]] = {
            "GET users/me": self._me,
            "POST search": self._search,
            "POST databases": self._create_database,
            "GET databases/{id}": lambda ask: self.store.database(ask.id).database(),
            "GET data_sources/{id}": lambda ask: self.store.data_source(ask.id).data_source(),
            "PATCH data_sources/{id}": self._update_data_source,
            "POST data_sources/{id}/query": self._query,
            "POST pages": self._create_page,
            "GET pages/{id}": lambda ask: self.store.page(ask.id).wire(ask.only),
            "PATCH pages/{id}": self._update_page,
            "GET blocks/{id}/children": self._children,
            "PATCH blocks/{id}/children": self._append,
            "GET blocks/{id}": lambda ask: self.store.block(ask.id).wire(),
            "PATCH blocks/{id}": self._update_block,
            "DELETE blocks/{id}": self._delete_block,
            "* {rest:.*}": _no_such_endpoint,
        }
        for endpoint, answer in endpoints.items():
            method, path = endpoint.split()
            yield web.route(method, f"/v1/{path}", self._handler(answer))

    def error(self, status: int, message: str) -> web.Response:
        return _error(status, _CODES.get(status, "internal_server_error"), message)

    def lost_reply(self, reply: web.StreamResponse, status: int, message: str) -> web.Response:
        """A 503 for a page that was saved names that page."""
        saved = json.loads(reply.text or "{}") if isinstance(reply, web.Response) else {}
        if status != 503 or saved.get("object") != "page":
            return self.error(status, message)
        committed = {"committed_resource_id": saved["id"]}
        return _error(status, _CODES[status], message, additional_data=committed)

    def _handler(self, answer: Callable[[Ask], Json]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            if wait := self.limits.wait(self.token, REQUESTS_PER_MINUTE):
                reply = self.error(429, "You have been rate limited.")
                reply.headers["Retry-After"] = str(math.ceil(wait))
                return reply
            try:
                return web.json_response(answer(self._read(request)))
            except Refused as refused:
                return _error(refused.status, refused.code, str(refused))

        return handle

    def _read(self, request: web.Request) -> Ask:
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            raise Refused("API token is invalid.", 401, "unauthorized")
        if request.headers.get("Notion-Version") != VERSION:
            raise Refused(f"Notion-Version header should be {VERSION}.", 400, "missing_version")
        call = request[CALL]
        if len(call.body) > MAX_BYTES:
            raise Refused("Request body too large.")
        try:
            body = typed(call.json(), dict, "body") if call.body else {}
        except ValueError:
            raise Refused("Error parsing JSON body.", 400, "invalid_json") from None
        only = [v for key, v in request.query.items() if key.startswith("filter_properties")]
        return Ask(request.match_info.get("id", ""), body, dict(request.query), only)

    def _me(self, ask: Ask) -> Json:
        bot = {"owner": {"type": "workspace", "workspace": True}, "workspace_name": "Example"}
        return {"object": "user", "id": BOT_ID, "name": "Toban", "type": "bot", "bot": bot}

    def _search(self, ask: Ask) -> Json:
        body = fields(ask.body, "body", ("query", "filter", "sort", *_PAGING))
        kind = fields(body.get("filter", {}), "body.filter", ("property", "value")).get("value")
        if "filter" in body and kind not in ("page", "data_source"):
            raise Refused('body.filter.value should be `"page"` or `"data_source"`.')
        indexed, words = time.time() - self.query_lag, body.get("query", "").casefold()
        pages = self.store.pages.values()
        titled: list[tuple[list[Json], Page | Board]] = [
            *((b.title, b) for b in self.store.boards if b.created <= indexed and kind != "page"),
            *(
                (page.states[-1].values.get("title", []), page)
                for page in pages
                if page.states[0].time <= indexed and kind != "data_source"
            ),
        ]
        found = [
            item.wire() if isinstance(item, Page) else item.data_source()
            for title, item in titled
            if words in plain(title).casefold() and is_shared(item) and not is_trashed(item)
        ]
        ascending = body.get("sort", {}).get("direction") == "ascending"
        found.sort(key=lambda item: item["last_edited_time"], reverse=not ascending)
        return query.listing(found, body, lambda item: item["id"], dict)

    def _create_database(self, ask: Ask) -> Json:
        allowed = ("parent", "title", "description", "is_inline", "initial_data_source", *_LOOKS)
        body = fields(ask.body, "body", allowed)
        parent = fields(body.get("parent"), "body.parent", ("type", "page_id"))
        if parent.get("type") != "page_id":
            raise Refused('body failed validation: body.parent.type should be `"page_id"`.')
        page = self.store.page(parent.get("page_id"))
        check_editable(page)
        at, schema = "body.initial_data_source", Schema()
        source = fields(body.get("initial_data_source", {}), at, ["properties"])
        schema.define(source.get("properties", {"Name": {"title": {}}}), f"{at}.properties")
        rich_text(body.get("description", []), "body.description")
        board = Board(page, rich_text(body.get("title", []), "body.title"), schema)
        self.store.boards.append(board)
        return board.database()

    def _update_data_source(self, ask: Ask) -> Json:
        board = self.store.data_source(ask.id)
        body = fields(ask.body, "body", ("title", "properties", "icon", *_TRASH))
        schema = copy.deepcopy(board.schema)  # a refused request changes nothing
        schema.update(body.get("properties", {}), "body.properties")
        board.title = rich_text(body.get("title", board.title), "body.title")
        board.schema, board.in_trash = schema, _trashed(board, body)
        return board.data_source()

    def _query(self, ask: Ask) -> Json:
        board = self.store.data_source(ask.id)
        if is_trashed(board):
            raise Refused(f"Could not find data source with ID: {ask.id}.", 404, _CODES[404])
        body = fields(ask.body, "body", ("filter", "sorts", "result_type", *_PAGING, *_TRASH))
        test = query.compile_filter(board.schema, body.get("filter", {"and": []}))
        indexed = time.time() - self.query_lag
        seen = [old for page in reversed(board.pages) if (old := page.as_of(indexed))]
        order = query.sort(board.schema, seen, body.get("sorts", []))
        trash = any(body.get(name) for name in _TRASH)
        found = [page for page in order if page.in_trash == trash and test(page)]
        result = query.listing(
            found[: self.query_limit], body, lambda p: p.id, lambda p: p.wire(ask.only), order
        )
        status = {"type": "complete"}
        if len(found) > self.query_limit and not result["has_more"]:
            status = {"type": "incomplete", "incomplete_reason": "query_result_limit_reached"}
        return result | {"request_status": status}

    def _create_page(self, ask: Ask) -> Json:
        body = fields(ask.body, "body", ("parent", "properties", "children", *_LOOKS))
        finders: dict[str, Callable[[str], Page | Board]] = {
            "page_id": self.store.page,
            "data_source_id": self.store.data_source,
            "database_id": self.store.database,
        }
        kind = kind_of(typed(body.get("parent"), dict, "body.parent"), "body.parent", finders)
        parent = finders[kind](body["parent"][kind])
        check_editable(parent)
        page = Page(parent, [])
        page.children = blocks.build(page, body.get("children", []), BOT_ID)
        page.states.append(State(_values(page, body), BOT_ID))
        return self.store.add_page(page).wire()

    def _update_page(self, ask: Ask) -> Json:
        page = self.store.page(ask.id)
        body = fields(ask.body, "body", ("properties", "erase_content", *_LOOKS, *_TRASH))
        in_trash = _trashed(page, body)
        page.edit(BOT_ID, _values(page, body), in_trash)
        if body.get("erase_content"):
            for block in page.children:
                block.in_trash = True
        return page.wire()

    def _children(self, ask: Ask) -> Json:
        children = self.store.container(ask.id).children
        return query.listing(live(children), ask.query, lambda b: b.id, Block.wire, children)

    def _append(self, ask: Ask) -> Json:
        parent = self.store.container(ask.id)
        check_editable(parent)
        body = fields(ask.body, "body", ("children", "after"))
        added = blocks.build(parent, body.get("children"), BOT_ID)
        position = len(parent.children)
        if "after" in body:
            if (sibling := self.store.block(body["after"])) not in live(parent.children):
                raise Refused(f"Block {sibling.id} is not a child of {parent.id}.")
            position = parent.children.index(sibling) + 1
        parent.children[position:position] = added
        self.store.add_blocks(added)
        (parent if isinstance(parent, Page) else parent.page).edit(BOT_ID)
        return query.listing(added, {}, lambda block: block.id, Block.wire)

    def _update_block(self, ask: Ask) -> Json:
        block = self.store.block(ask.id)
        changed = blocks.changes(block, ask.body)
        block.in_trash = _trashed(block, ask.body)
        block.content, block.edited = block.content | changed, time.time()
        block.page.edit(BOT_ID)
        return block.wire()

    def _delete_block(self, ask: Ask) -> Json:
        """A page is a block too."""
        is_page = isinstance(self.store.container(ask.id), Page)
        update = self._update_page if is_page else self._update_block
        return update(Ask(ask.id, {"in_trash": True}, {}, []))


def _values(page: Page, body: Json) -> Json:
    properties = body.get("properties", {})
    copy.deepcopy(page.schema).parse(properties)  # a refused request adds no select option
    return page.schema.parse(properties)


def _trashed(item: Page | Board | Block, body: Json) -> bool:
    """Whether the item is in the trash after this update. Only restoring works on one that is."""
    asked = body.get("in_trash", body.get("archived"))
    if asked is not False:
        check_editable(item)
    return item.in_trash if asked is None else bool(typed(asked, bool, "body.in_trash"))


def _no_such_endpoint(ask: Ask) -> Json:
    raise Refused("Invalid request URL.", 400, "invalid_request_url")


def _error(status: int, code: str, message: str, **more: Json) -> web.Response:
    body = {"object": "error", "status": status, "code": code, "message": message}
    headers = {"Retry-After": "1"} if status in (429, 529) else {}
    return web.json_response(body | more | {"request_id": new_id()}, status=status, headers=headers)
