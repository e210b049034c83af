"""Messages to the ledger workflow, which starts with the first of them."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any, TypeVar

from temporalio import activity
from temporalio.client import (
    Client,
    WithStartWorkflowOperation,
    WorkflowHandle,
    WorkflowUpdateFailedError,
)
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from activities.contracts.budget import DAY_MEMO, LEDGER, MUST_WAIT, Budgets, ledger_id
from activities.long_lived import ledger_state, or_if_ended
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
        await self.signal("settle", Settlement(id=reservation, dollars=dollars))

    async def signal(self, name: str, argument: object) -> None:
        async def start() -> None:
            books, options = await self._successor()
            await self.client.start_workflow(
                LEDGER, books, start_signal=name, start_signal_args=[argument], **options
            )

        await or_if_ended(self._handle.signal(name, argument), start)

    async def update(self, name: str, argument: object, result_type: type[_T]) -> _T:
        async def start() -> Any:
            books, options = await self._successor()
            operation = WithStartWorkflowOperation[object, None](
                LEDGER, books, id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING, **options
            )
            return await self.client.execute_update_with_start_workflow(
                name, argument, start_workflow_operation=operation, result_type=result_type
            )

        sending = self._handle.execute_update(name, argument, result_type=result_type)
        result: _T = await or_if_ended(sending, start)
        return result

    @property
    def _handle(self) -> WorkflowHandle[Any, Any]:
        return self.client.get_workflow_handle(ledger_id(self.settings.scope))

    async def _successor(self) -> tuple[Books, dict[str, Any]]:
        """A new ledger takes over the books of the one that was terminated."""
        books = await ledger_state(self.client, self.settings.scope)
        return books, {
            "id": ledger_id(self.settings.scope),
            "task_queue": self.settings.task_queue,
            "memo": {DAY_MEMO: books.day},
            "static_summary": "Holds spending and pushes to their caps",
        }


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
