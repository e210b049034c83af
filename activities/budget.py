"""Messages to the ledger workflow, which starts with the first of them."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import TypeVar

from temporalio import activity
from temporalio.client import Client, WithStartWorkflowOperation, WorkflowUpdateFailedError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from activities.contracts.budget import DAY_MEMO, LEDGER, MUST_WAIT, Budgets, ledger_id
from domain.settings import Settings
from domain.tasks.budget import Allowance, Books, Day, Payer, PushAsk, Settlement, SpendRequest

_T = TypeVar("_T")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0


def next_midnight(now: datetime) -> datetime:
    """In this machine's time zone."""
    return datetime.combine(now.astimezone().date() + timedelta(days=1), time()).astimezone()


@dataclass
class LedgerClient:
    client: Client
    settings: Settings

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
                if not (
                    isinstance(error.cause, ApplicationError) and error.cause.type == MUST_WAIT
                ):
                    raise
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)

    async def settle(self, reservation: str, dollars: float | None) -> None:
        """A signal, so the caller waits for the server alone."""
        await self.client.start_workflow(
            LEDGER,
            Books(),
            id=ledger_id(self.settings.scope),
            task_queue=self.settings.task_queue,
            start_signal="settle",
            start_signal_args=[Settlement(id=reservation, dollars=dollars)],
        )

    async def update(self, name: str, argument: object, result_type: type[_T]) -> _T:
        start = WithStartWorkflowOperation[object, None](
            LEDGER,
            Books(),
            id=ledger_id(self.settings.scope),
            task_queue=self.settings.task_queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            static_summary="Holds spending and pushes to their caps",
        )
        result: _T = await self.client.execute_update_with_start_workflow(
            name, argument, start_workflow_operation=start, result_type=result_type
        )
        return result


async def spent_today(client: Client, scope: str) -> float:
    """In dollars. It needs no worker."""
    try:
        ledger = await client.get_workflow_handle(ledger_id(scope)).describe()
    except RPCError as error:
        if error.status is RPCStatusCode.NOT_FOUND:
            return 0.0
        raise
    day: Day = await ledger.memo_value(DAY_MEMO, Day(), type_hint=Day)
    return day.as_of(datetime.now(UTC)).spent


@dataclass
class BudgetActivities(Budgets):
    ledger: LedgerClient

    @activity.defn
    async def reserve_push(self, ask: PushAsk) -> bool:
        return await self.ledger.update("reserve_push", ask, bool)
