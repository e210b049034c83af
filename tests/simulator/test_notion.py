import httpx
import pytest
from notion_client import APIResponseError, Client
from notion_client.errors import HTTPResponseError
from notion_client.helpers import collect_paginated_api

from simulator.notion import Notion
from simulator.service import serving

COLUMNS = {
    "Name": "title",
    "Status": ("status", "pending", "in_progress", "completed"),
    "Risk": ("select", "low", "high"),
    "PR": "url",
    "Note": "rich_text",
    "Cost": "number",
    "Due": "date",
    "Urgent": "checkbox",
}


@pytest.fixture
def notion():
    service = Notion()
    with serving(service):
        yield service


@pytest.fixture
def connect(notion):
    with httpx.Client(trust_env=False, verify=False) as http:
        yield lambda **options: Client(
            client=http, **{"auth": notion.token, "base_url": notion.url, "retry": False} | options
        )


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def board(notion):
    return notion.board(COLUMNS)


def runs(text):
    return [{"text": {"content": text}}]


def paragraph(text, **more):
    return {"paragraph": {"rich_text": runs(text), **more}}


def create(client, board, children=(), **properties):
    parent = {"data_source_id": board.data_source_id}
    return client.pages.create(parent=parent, properties=properties, children=list(children))


def names(client, board, **query):
    rows = collect_paginated_api(
        client.data_sources.query, data_source_id=board.data_source_id, **query
    )
    return "".join(row["properties"]["Name"]["title"][0]["plain_text"] for row in rows)


def failure(method, *arguments, **options):
    with pytest.raises(HTTPResponseError) as raised:
        method(*arguments, **options)
    return raised.value


def test_the_token_the_version_and_sharing_are_checked(notion, connect, board):
    assert failure(connect(auth="wrong").users.me).status == 401
    assert failure(connect(notion_version="2022-06-28").users.me).status == 400
    client = connect()
    assert client.users.me()["type"] == "bot"
    assert failure(client.data_sources.retrieve, board.database_id).status == 404
    assert failure(client.pages.retrieve, "not-an-id").status == 400
    assert client.databases.retrieve(board.database_id.replace("-", ""))["url"] == board.url
    board.parent.shared = False
    assert failure(client.databases.retrieve, board.database_id).code == "object_not_found"
    assert client.search()["results"] == []


def test_a_database_is_made_found_and_changed(notion, client):
    select = {"select": {"options": [{"name": "a", "color": "red"}, {"name": "b"}]}}
    database = client.databases.create(
        parent={"type": "page_id", "page_id": notion.page().id},
        title=runs("Queue"),
        initial_data_source={"properties": {"Task": {"title": {}}, "State": select}},
    )
    source = database["data_sources"][0]["id"]
    [found] = client.search(query="queue", filter={"property": "object", "value": "data_source"})[
        "results"
    ]
    assert (found["id"], "properties" in database) == (source, False)
    row = notion.add_row(notion.boards[0], {"Task": "t", "State": "b"})
    changes = {"State": {"select": {"options": [{"name": "a"}]}}, "Cost": {"number": {}}}
    client.data_sources.update(source, properties=changes | {"Task": {"name": "Job"}})
    assert notion.row(row) == {"Job": "t", "State": None, "Cost": None, "page_id": row}
    refused = {"Extra": {"url": {}}, "Second": {"title": {}}}
    assert failure(client.data_sources.update, source, properties=refused).status == 400
    assert list(client.data_sources.retrieve(source)["properties"]) == ["Job", "State", "Cost"]


def test_a_row_is_written_read_and_trashed(notion, client, board):
    page = create(
        client, board, Name={"title": runs("🙂" * 1000)}, Risk={"select": {"name": "mid"}}
    )
    assert page["created_time"].endswith(":00.000Z")
    changes = {
        "Status": {"status": {"name": "completed"}},
        "Cost": {"number": 0.5},
        "Due": {"date": {"start": "2026-01-02T03:04:05Z"}},
        "Urgent": {"checkbox": True},
        "PR": {"url": None},
    }
    client.pages.update(page["id"], properties=changes)
    notion.edit_row(page["id"], {"Note": "by hand"})
    read = client.pages.retrieve(page["id"])
    assert read["last_edited_by"] != read["created_by"]
    assert notion.rows(board) == [
        {
            "page_id": page["id"],
            "Name": "🙂" * 1000,
            "Status": "completed",
            "Risk": "mid",
            "PR": None,
            "Note": "by hand",
            "Cost": 0.5,
            "Due": "2026-01-02T03:04:00.000+00:00",
            "Urgent": True,
        }
    ]
    client.pages.update(page["id"], in_trash=True)
    assert (notion.rows(board), names(client, board)) == ([], "")
    assert "archived" in str(failure(client.pages.update, page["id"], properties=changes))


def test_bad_values_are_refused_and_change_nothing(notion, client, board):
    nested = paragraph("1", children=[paragraph("2", children=[paragraph("3")])])
    for sent, cause in [
        ({"Name": {"title": runs("🙂" * 1001)}}, "2000"),
        ({"Note": {"rich_text": runs("a") * 101}}, "100"),
        ({"Note": {"rich_text": [{"text": {"content": "a", "link": {"url": "a b"}}}]}}, "URL"),
        ({"Risk": {"select": {"name": "a,b"}}}, "commas"),
        ({"Risk": {"select": {"name": "new"}}, "name": {"title": []}}, "not a property"),
        ({"Status": {"status": {"name": "skipped"}}}, "does not exist"),
        ({"Status": {"select": {"name": "pending"}}}, "expected to be status"),
        ({"PR": {"url": ""}}, "populated"),
        ({"Cost": {"number": "1"}}, "number"),
        ({"Due": {"date": {"start": "tomorrow"}}}, "ISO 8601"),
        ({"children": [paragraph("a")] * 101}, "100"),
        ({"children": [paragraph("a", children=[paragraph("b")] * 10)] * 100}, "1000"),
        ({"children": [paragraph("語" * 2000)] * 100}, "too large"),
        ({"children": [paragraph("0", children=[nested])]}, "not present"),
        ({"children": [{"code": {"rich_text": [], "language": "py"}}]}, "language"),
    ]:
        with pytest.raises(APIResponseError, match=cause):
            create(client, board, **sent)
    assert notion.rows(board) == []
    risk = client.data_sources.retrieve(board.data_source_id)["properties"]["Risk"]
    assert [option["name"] for option in risk["select"]["options"]] == ["low", "high"]


def where(name, kind, **condition):
    return {"property": name, kind: condition}


def test_queries_filter_sort_and_page(notion, client, board):
    notion.add_row(board, {"Name": "a", "Risk": "high", "Cost": 2, "Due": "2026-01-02"}, ago=600)
    notion.add_row(board, {"Name": "b", "Status": "completed", "Note": "Key-1", "Cost": 0})
    last = notion.add_row(board, {"Name": "c", "Risk": "low", "Urgent": True})
    pending, free = where("Status", "status", equals="pending"), where("Cost", "number", equals=0)
    created = client.pages.retrieve(last)["created_time"]
    by_name = [{"property": "Name", "direction": "ascending"}]
    for condition, expected in [
        (pending, "ac"),
        (where("Risk", "select", does_not_equal="low"), "ab"),
        (where("Cost", "number", is_empty=True), "c"),
        (where("Note", "rich_text", contains="key"), "b"),
        (where("Due", "date", before="2026-01-03"), "a"),
        ({"or": [free, {"and": [pending, where("Urgent", "checkbox", equals=True)]}]}, "bc"),
        ({"timestamp": "last_edited_time", "last_edited_time": {"after": created}}, ""),
    ]:
        assert names(client, board, filter=condition, sorts=by_name, page_size=1) == expected
    assert names(client, board, sorts=[{"property": "Cost", "direction": "ascending"}]) == "bac"
    for condition in [
        where("Status", "select", equals="pending"),
        where("Risk", "select", equals="unheard of"),
        where("Missing", "url", equals="a"),
        {"and": [{"or": [{"and": [pending]}]}]},
    ]:
        assert failure(names, client, board, filter=condition).code == "validation_error"


def test_a_query_stops_at_its_limit_and_says_so(notion, client, board):
    notion.query_limit = 2
    for name in "abc":
        notion.add_row(board, {"Name": name})
    result = client.data_sources.query(board.data_source_id)
    assert (len(result["results"]), result["has_more"]) == (2, False)
    assert result["request_status"]["type"] == "incomplete"


def test_a_query_lags_behind_writes_and_a_retrieve_does_not(notion, client, board):
    notion.query_lag = 60
    old = notion.add_row(board, {"Name": "a"}, ago=120)
    notion.edit_row(old, {"Name": "b"})
    new = create(client, board, Name={"title": runs("c")})
    assert names(client, board) == "a"
    assert client.pages.retrieve(new["id"]) == new


def test_a_body_is_listed_extended_updated_and_deleted(notion, client, board):
    row = notion.add_row(board, {"Name": "a"}, "one\ntwo")
    one, two = collect_paginated_api(client.blocks.children.list, block_id=row, page_size=1)
    toggle = {"toggle": {"rich_text": runs("report"), "children": [paragraph("inside")]}}
    [added] = client.blocks.children.append(row, children=[toggle], after=one["id"])["results"]
    assert added["has_children"]
    client.blocks.update(one["id"], **paragraph("first"))
    assert failure(client.blocks.update, added["id"], **paragraph("x")).status == 400
    assert notion.body(row) == "first\nreport\ninside\ntwo"
    client.blocks.delete(added["id"])
    client.blocks.delete(two["id"])
    assert failure(client.blocks.delete, two["id"]).status == 400
    assert notion.body(row) == "first"


def test_a_saved_page_is_named_by_a_503_and_not_by_a_504(notion, client, board):
    notion.after("POST", "/pages$").fail(503)
    notion.after("POST", "/pages$").fail(504)
    named, silent = failure(create, client, board), failure(create, client, board)
    first, _ = notion.rows(board)
    assert named.additional_data == {"committed_resource_id": first["page_id"]}
    assert (silent.code, silent.additional_data) == ("gateway_timeout", None)


def test_conflicts_overload_and_the_rate_limit(notion, client):
    notion.before().fail(409)
    notion.before().fail(529, retry_after=70)
    assert failure(client.users.me).code == "conflict_error"
    assert failure(client.users.me).headers["Retry-After"] == "70"
    for _ in range(180):
        client.users.me()
    assert failure(client.users.me).code == "rate_limited"
