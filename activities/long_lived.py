"""The coordinator's and the ledger's state, read from their histories.

That needs no worker, takes in what no worker has seen yet, and works after a termination.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, TypeVar

from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from activities.contracts.budget import ledger_id
from activities.contracts.coordinator import CoordinatorState, coordinator_id
from domain.tasks.budget import Books, PushAsk, Reset, Settlement, SpendRequest
from domain.tasks.leases import Claim

_T = TypeVar("_T")
_BEGIN = ""
_GRANT = "lease_granted"


async def or_if_ended(send: Awaitable[_T], start_anew: Callable[[], Awaitable[_T]]) -> _T:
    try:
        return await send
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise
    return await start_anew()


async def coordinator_state(client: Client, scope: str) -> CoordinatorState:
    kinds = {
        _BEGIN: CoordinatorState,
        "claim": Claim,
        "release": list[str],
        "set_paused": bool,
        _GRANT: str,
    }
    claims, held, paused = dict[str, Claim](), set[str](), False
    async for name, value in _messages(client, coordinator_id(scope), kinds):
        if name == _BEGIN:
            claims = {claim.id: claim for claim in (*value.held, *value.waiting)}
            held, paused = {claim.id for claim in value.held}, value.paused
        elif name == "claim":
            claims[value.id] = value
        elif name == "release":
            claims = {key: claim for key, claim in claims.items() if key not in value}
        elif name == _GRANT:
            held.add(value)
        else:
            paused = value
    return CoordinatorState(
        held=tuple(claim for claim in claims.values() if claim.id in held),
        waiting=tuple(claim for claim in claims.values() if claim.id not in held),
        paused=paused,
    )


async def ledger_state(client: Client, scope: str) -> Books:
    """What the ledger expired by itself is reserved again, and the next run expires it anew."""
    kinds = {
        _BEGIN: Books,
        "reserve": SpendRequest,
        "settle": Settlement,
        "reserve_push": PushAsk,
        "reset": Reset,
    }
    books = Books()
    async for name, value in _messages(client, ledger_id(scope), kinds):
        if name == _BEGIN:
            books = value
        else:
            getattr(books, name)(value)
    return books


async def _messages(
    client: Client, workflow_id: str, kinds: dict[str, Any]
) -> AsyncIterator[tuple[str, Any]]:
    try:
        async for event in client.get_workflow_handle(workflow_id).fetch_history_events():
            name, payloads = _message(event)
            if payloads and name in kinds:
                yield name, (await client.data_converter.decode(payloads, [kinds[name]]))[0]
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise


def _message(event: HistoryEvent) -> tuple[str, Sequence[Payload]]:
    kind = event.WhichOneof("attributes") or ""
    said = getattr(event, kind)
    if kind == "workflow_execution_update_accepted_event_attributes":
        return said.accepted_request.input.name, said.accepted_request.input.args.payloads
    if kind == "workflow_execution_started_event_attributes":
        return _BEGIN, said.input.payloads
    return (said.signal_name, said.input.payloads) if hasattr(said, "signal_name") else ("", ())
