"""Messages to the limits workflow, which starts with the first of them, and reading its state."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any, TypeVar

from temporalio import activity
from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client, WorkflowHandle, WorkflowUpdateFailedError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCStatusCode

from activities.contracts.limits import (
    LIMITS,
    MUST_WAIT,
    REVIEW_EVERY,
    Holdings,
    LimitsAccess,
    limits_id,
)
from activities.errors import ignore_rpc_error
from activities.tasks import describe
from domain.agent.turns import LONGEST_CALL
from domain.settings import Settings
from domain.tasks.budget import (
    Allowance,
    Payer,
    PushAsk,
    Reservation,
    Reset,
    Settlement,
    SpendRequest,
)
from domain.tasks.limits import Claim, LimitsState

_T = TypeVar("_T")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0
# What a history holds, by the method of the state that takes it in. The input has no name.
_MESSAGES: dict[str, Any] = {
    "": LimitsState,
    "claim": Claim,
    "lease_granted": str,
    "release": list[str],
    "set_paused": bool,
    "reserve": SpendRequest,
    "settle": Settlement,
    "reserve_push": PushAsk,
    "reset": Reset,
}


def next_midnight(now: datetime) -> datetime:
    """In this machine's time zone."""
    return datetime.combine(now.astimezone().date() + timedelta(days=1), time()).astimezone()


async def read_limits(client: Client, scope: str) -> LimitsState:
    """The state, rebuilt from the history.

    That needs no worker, takes in what no worker has seen yet, and works after a termination.
    """
    state = LimitsState()
    if not await describe(client, limits_id(scope)):
        return state
    async for event in client.get_workflow_handle(limits_id(scope)).fetch_history_events():
        name, payloads = _message(event)
        if payloads and name in _MESSAGES:
            value = (await client.data_converter.decode(payloads, [_MESSAGES[name]]))[0]
            if name:
                getattr(state, name)(value)
            else:
                state = value
    return state


async def spent_today(client: Client, scope: str) -> float:
    """In dollars."""
    return (await read_limits(client, scope)).day.as_of(datetime.now(UTC)).spent


def _message(event: HistoryEvent) -> tuple[str, Sequence[Payload]]:
    kind = event.WhichOneof("attributes") or ""
    said = getattr(event, kind)
    if kind == "workflow_execution_update_accepted_event_attributes":
        return said.accepted_request.input.name, said.accepted_request.input.args.payloads
    if kind == "workflow_execution_started_event_attributes":
        return "", said.input.payloads
    return (said.signal_name, said.input.payloads) if hasattr(said, "signal_name") else ("", ())


@dataclass
class LimitsClient(LimitsAccess):
    client: Client
    settings: Settings

    @activity.defn
    async def claim_lease(self, claim: Claim) -> None:
        await self.signal("claim", claim)

    @activity.defn
    async def release_leases(self, claim_ids: list[str]) -> None:
        await self.signal("release", claim_ids)

    @activity.defn
    async def reserve_push(self, ask: PushAsk) -> bool:
        return await self.update("reserve_push", ask, bool)

    @activity.defn
    async def end_abandoned(self, holdings: Holdings) -> None:
        # By signals, so that the history shows it.
        for held in holdings.held:
            if isinstance(held, Claim):
                if not await self._is_running(held):
                    await self.signal("release", [held.id])
            elif (age := holdings.at - held.at) > LONGEST_CALL or (
                age >= REVIEW_EVERY and not await self._is_running(held)
            ):
                await self.settle(held.id, None)

    async def reserve(
        self, reservation: str, call: str, payer: Payer, least: float, most: float
    ) -> Allowance:
        """Waits for as long as other calls hold the money that this one needs."""
        info, pause = activity.info(), _FIRST_PAUSE_SECONDS
        while True:
            now = datetime.now(UTC)
            ask = SpendRequest(
                id=reservation,
                call=call,
                payer=payer,
                workflow_id=info.workflow_id or "",
                run_id=info.workflow_run_id or "",
                least=least,
                most=most,
                at=now,
                day_ends=next_midnight(now),
            )
            try:
                return await self.update("reserve", ask, Allowance)
            except WorkflowUpdateFailedError as error:
                if getattr(error.cause, "type", None) != MUST_WAIT:
                    raise
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)

    async def settle(self, reservation: str, dollars: float | None) -> None:
        """A signal, so the caller waits for the server alone."""
        await self.signal("settle", Settlement(id=reservation, dollars=dollars))

    async def signal(self, name: str, argument: object) -> None:
        await self._send(lambda limits: limits.signal(name, argument))

    async def update(self, name: str, argument: object, result_type: type[_T]) -> _T:
        result: _T = await self._send(
            lambda to: to.execute_update(name, argument, result_type=result_type)
        )
        return result

    async def _send(self, send: Callable[[WorkflowHandle[Any, Any]], Awaitable[_T]]) -> _T:
        """If the workflow does not run, start it with the state that its last history shows."""
        handle = self.client.get_workflow_handle(limits_id(self.settings.scope))
        with ignore_rpc_error(RPCStatusCode.NOT_FOUND):
            return await send(handle)
        await self.client.start_workflow(
            LIMITS,
            await read_limits(self.client, self.settings.scope),
            id=handle.id,
            task_queue=self.settings.task_queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            static_summary="Hands out slots and branch leases, and holds spend to its caps",
        )
        return await send(handle)

    async def _is_running(self, held: Claim | Reservation) -> bool:
        holder = await describe(self.client, held.workflow_id, held.run_id)
        return holder is not None and not holder.close_time
