import http.client
import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from simulator.service import Service, on_loop, serving


class Notes(Service):
    def __init__(self):
        super().__init__()
        self.notes = []

    def routes(self):
        return [web.post("/notes", self.create)]

    def error(self, status, message):
        return web.json_response({"oops": message}, status=status)

    async def create(self, request):
        self.notes.append(await request.json())
        return web.json_response({}, status=201)

    @on_loop
    def count(self):
        return len(self.notes)


@pytest.fixture
def notes():
    service = Notes()
    with serving(service):
        yield service


def post(service, note="a", path="/notes", timeout=10):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return opener.open(service.url + path, json.dumps(note).encode(), timeout)
    except urllib.error.HTTPError as error:
        return error


def test_requests_are_logged(notes):
    post(notes, "hi", "/notes?x=1")
    assert json.load(post(notes, path="/other")) == {"oops": "Not Found"}
    [call] = notes.calls("POST", "^/notes")
    assert (call.query, call.json(), call.status) == ({"x": "1"}, "hi", 201)


def test_a_failure_before_the_effect_writes_nothing(notes):
    notes.before("POST", "/notes", times=2).fail(429, retry_after=3)
    replies = [post(notes) for _ in range(3)]
    assert [reply.status for reply in replies] == [429, 429, 201]
    assert replies[0].headers["Retry-After"] == "3"
    assert notes.count() == 1


def test_a_failure_after_the_effect_keeps_the_write(notes):
    notes.after(where=lambda call: call.json() == "b").fail(502)
    assert [post(notes, note).status for note in "abb"] == [201, 502, 201]
    assert notes.notes == ["a", "b", "b"]


def test_a_connection_can_drop_or_hang(notes):
    notes.before().drop()
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        post(notes)
    notes.before().hang()
    with pytest.raises(TimeoutError):
        post(notes, timeout=0.1)
    assert [call.status for call in notes.requests] == [0, None]
    assert notes.count() == 0


def test_chance_repeats_with_its_seed(notes):
    def statuses():
        fault = notes.before(chance=0.5, seed=7).fail(500)
        seen = [post(notes).status for _ in range(12)]
        fault.cancel()
        return seen

    first = statuses()
    assert set(first) == {201, 500}
    assert statuses() == first


def test_an_outage_ends(notes):
    with notes.outage():
        assert post(notes).status == 503
    assert post(notes).status == 201


def test_callbacks_run_on_either_side_of_the_effect(notes):
    seen = []
    notes.before().run(lambda call: seen.append(notes.count()))
    notes.after().run(lambda call: seen.append(notes.count()))
    assert post(notes).status == 201
    assert seen == [0, 1]


def test_a_held_request_waits_for_the_test(notes):
    hold = notes.after().hold()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(post, notes)
        hold.wait()
        assert (notes.count(), reply.done()) == (1, False)
        hold.release()
        assert reply.result().status == 201
