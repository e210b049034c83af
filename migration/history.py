"""A run of an older format, read from its history as plain JSON. Nothing is replayed."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client

from activities.store import Store
from activities.tasks import memo_of
from domain.settings import Settings

EventKind = Literal["signal", "update", "activity", "child", "memo", "cancel"]


@dataclass
class Event:
    kind: EventKind
    name: str
    """Of the signal, update or activity. For a child, its workflow id. For a memo, its key."""
    inputs: list[Any]
    at: datetime
    result: Any = None
    finished: bool = False
    """Whether an activity has returned its result."""


@dataclass
class OldRun:
    id: str
    run_id: str
    workflow: str
    input: Any
    started_at: datetime
    time_limit: timedelta | None
    has_parent: bool
    memo: dict[str, Any]
    """As it stood at the end."""
    events: list[Event]
    """Oldest first, with the signals that no worker has seen."""
    termination: str
    """The reason that was given, if it was terminated."""

    def named(self, *names: str) -> list[Event]:
        return [event for event in self.events if event.name in names]


@dataclass
class Installation:
    client: Client
    store: Store
    settings: Settings
    """Today's."""


@dataclass
class Restart:
    """How an old run goes on. One call starts it, so all of its state must be in `argument`."""

    workflow: str
    id: str
    argument: object
    memo: Mapping[str, object] = field(default_factory=dict)
    attributes: Mapping[str, str] = field(default_factory=dict)


async def read_run(client: Client, workflow_id: str, run_id: str | None = None) -> OldRun:
    """By default the latest run. Raises Temporal's NOT_FOUND if there is none."""
    history = await client.get_workflow_handle(workflow_id, run_id=run_id).fetch_history()
    first, last = history.events[0], history.events[-1]
    start = first.workflow_execution_started_event_attributes
    events = [each async for each in _events(client, history.events)]
    return OldRun(
        id=workflow_id,
        run_id=run_id or start.original_execution_run_id,
        workflow=start.workflow_type.name,
        input=next(iter(await client.data_converter.decode(start.input.payloads)), None),
        started_at=first.event_time.ToDatetime(UTC),
        time_limit=start.workflow_execution_timeout.ToTimedelta() or None,
        has_parent=start.HasField("parent_workflow_execution"),
        memo={each.name: each.inputs[0] for each in events if each.kind == "memo"},
        events=events,
        termination=last.workflow_execution_terminated_event_attributes.reason,
    )


async def _events(client: Client, history: Sequence[HistoryEvent]) -> AsyncIterator[Event]:
    decode = client.data_converter.decode
    completions = (each.activity_task_completed_event_attributes for each in history)
    results = {each.scheduled_event_id: each.result.payloads for each in completions}
    for event in history:
        kind, at = event.WhichOneof("attributes") or "", event.event_time.ToDatetime(UTC)
        said = getattr(event, kind)
        match kind.removesuffix("_event_attributes"):
            case "workflow_execution_started" | "workflow_properties_modified":
                for key, payload in memo_of(event).items():
                    yield Event("memo", key, await decode([payload]), at)
            case "workflow_execution_signaled":
                yield Event("signal", said.signal_name, await decode(said.input.payloads), at)
            case "workflow_execution_update_accepted":
                asked = said.accepted_request.input
                yield Event("update", asked.name, await decode(asked.args.payloads), at)
            case "activity_task_scheduled":
                inputs = await decode(said.input.payloads)
                result = next(iter(await decode(results.get(event.event_id, ()))), None)
                finished = event.event_id in results
                yield Event("activity", said.activity_type.name, inputs, at, result, finished)
            case "child_workflow_execution_started":
                yield Event("child", said.workflow_execution.workflow_id, [], at)
            case "workflow_execution_cancel_requested":
                yield Event("cancel", "", [said.cause], at)
