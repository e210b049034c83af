"""The queue's reader, on histories and files that older formats wrote."""

import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from temporalio.client import WorkflowHistory
from temporalio.contrib.pydantic import pydantic_data_converter

from activities.queue.memory import QueueMemory
from activities.store import Store
from domain.queue.ticket import Stage
from domain.settings import Settings
from domain.tasks.reason import Code
from migration.history import Installation, read_run
from migration.queue import read_queue, rewrite_stored_tickets

OLD = Path(__file__).parent / "queues"


async def state_after(name, events):
    """What goes on if the old run ends after so many events."""
    recorded = json.loads(gzip.decompress((OLD / f"{name}.json.gz").read_bytes()))
    history = WorkflowHistory.from_json(recorded["id"], recorded["history"])

    async def fetch_history():
        return WorkflowHistory(history.workflow_id, history.events[:events])

    handle = SimpleNamespace(fetch_history=fetch_history)
    client = SimpleNamespace(
        data_converter=pydantic_data_converter, get_workflow_handle=lambda *_, **__: handle
    )
    run = await read_run(client, recorded["id"])
    settings = Settings.model_validate(run.input["settings"])
    return (await read_queue(run, Installation(client, None, settings))).argument


@pytest.mark.parametrize(
    ("name", "events", "arrivals", "tickets"),
    [
        ("v1-follow-up", 2, 1, []),
        ("v1-follow-up", 12, 0, [(Stage.WAITING, False, None)]),
        ("v1-follow-up", 16, 0, [(Stage.WAITING, True, None)]),
        ("v1-follow-up", 30, 0, [(Stage.RUNNING, False, None)]),
        ("v1-follow-up", 41, 0, [(Stage.CHECKING, False, None)]),
        ("v1-follow-up", 51, 1, []),
        ("v1-follow-up", None, 0, []),
        ("v1-rows", 144, 0, [(Stage.RUNNING, False, Code.SET_ON_BOARD)]),
        ("v1-rows", None, 0, []),
        ("v1-repairs", None, 0, [(Stage.WAITING, False, None)]),
        ("v2-alert", 13, 2, [(Stage.RUNNING, False, None)]),
        ("v2-alert", 25, 0, [(Stage.RUNNING, False, Code.ALERT_RECOVERED)]),
        ("v2-alert", None, 0, []),
    ],
)
async def test_the_queue_goes_on_from_where_its_run_ended(name, events, arrivals, tickets):
    state = await state_after(name, events)
    found = [(t.stage, t.due, t.closing and t.closing.why.code) for t in state.tickets]
    assert (len(state.arrivals), found) == (arrivals, tickets)


async def test_a_start_that_was_under_way_keeps_its_mark_and_a_retry_its_row():
    [asked], [running] = [(await state_after("v1-follow-up", n)).tickets for n in (16, 41)]
    assert asked.mark == running.progress.mark
    [first], [second] = [(await state_after("v1-rows", n)).tickets for n in (65, 203)]
    assert (second.attempt, second.row.page_id) == (2, first.row.page_id)
    assert (first.row.dirty, second.row.dirty) == (False, True)


@pytest.mark.parametrize("file", sorted(OLD.glob("v1-tickets/*")), ids=lambda file: file.stem)
async def test_a_stored_ticket_keeps_its_row_however_often_it_is_rewritten(file, tmp_path):
    store, old = Store(None, tmp_path), json.loads(file.read_bytes())
    await store.put("queue/default/rows/p", file.read_bytes())
    for _ in range(2):
        await rewrite_stored_tickets(Installation(None, store, Settings()))
    ticket = await QueueMemory(store, "default").ticket_at("p")
    names = ("page_id", "shown", "edited", "risk_written", "discard")
    assert [getattr(ticket.row, name) for name in names] == [old[name] for name in names]
    assert (ticket.work.task_id, ticket.stage) == (old["work"]["task_id"], old["stage"])
