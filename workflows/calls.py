"""How workflows call activities: one retry policy, and the queue that the contract needs."""

import sys
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError, FailureError

from activities.contracts.base import Contract, Needs
from domain.settings import Settings

ContractT = TypeVar("ContractT", bound=Contract)
InputT = TypeVar("InputT")
ResultT = TypeVar("ResultT")

# Bounded by attempts, about three hours of them, and not by the clock: time in which no worker
# runs must not end a task.
RETRY = RetryPolicy(maximum_interval=timedelta(minutes=5), maximum_attempts=40)
_SUMMARY_BYTES = 300


async def call(
    activity: Callable[[ContractT, InputT], Awaitable[ResultT]],
    argument: InputT,
    settings: Settings,
    *,
    summary: str = "",
    timeout: timedelta = timedelta(minutes=5),
    retry: RetryPolicy = RETRY,
    queue: str | None = None,
    pickup_timeout: timedelta | None = None,
) -> ResultT:
    """Run an activity. A cancellation waits for it, so that no effect outlives its task."""
    return await workflow.execute_activity_method(
        activity,
        argument,
        task_queue=queue or _needs(activity).queue(settings.task_queue),
        summary=summary.encode(errors="replace")[:_SUMMARY_BYTES].decode(errors="ignore") or None,
        start_to_close_timeout=timeout,
        schedule_to_start_timeout=pickup_timeout,
        heartbeat_timeout=settings.worker.heartbeat_timeout,
        retry_policy=retry,
        cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    )


def cause_of(failure: FailureError) -> str:
    """What an activity or a child workflow said when it failed."""
    while not isinstance(failure, ApplicationError) and isinstance(failure.cause, FailureError):
        failure = failure.cause
    return failure.message


def _needs(activity: Callable[..., Any]) -> Needs:
    contract: type[Contract] = getattr(
        sys.modules[activity.__module__], activity.__qualname__.partition(".")[0]
    )
    return contract.needs
