"""Handing a decision to a task, and hearing whether it counts."""

from datetime import timedelta

from temporalio.client import WorkflowUpdateFailedError
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from activities.tasks import TaskHandle
from domain.tasks.deciding import REFUSED
from domain.tasks.reason import Code, Reason
from domain.tasks.task import OwnersVerdict


async def ask_to_decide(
    task: TaskHandle, verdict: OwnersVerdict, longest: timedelta
) -> Reason | None:
    """Returns why it was refused. This needs a worker, and raises Temporal's timeout without."""
    try:
        await task.execute_update("decide", verdict, rpc_timeout=longest)
    except WorkflowUpdateFailedError as error:
        if not (isinstance(error.cause, ApplicationError) and error.cause.type == REFUSED):
            raise
        return Reason.model_validate(error.cause.details[0])
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise
        return Code.NOTHING_WAITS.of()
    return None
