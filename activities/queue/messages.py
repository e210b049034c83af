"""Messages to the queue workflow, which starts with the first of them."""

from temporalio.client import Client, WithStartWorkflowOperation, WorkflowExecutionStatus
from temporalio.common import WorkflowIDConflictPolicy

from activities.contracts.queue import QUEUE, Executed, Order, QueueState, queue_id
from activities.limits import read_limits
from activities.tasks import describe
from domain.settings import Settings

_SUMMARY = "Holds the queue's tickets and keeps the board up to date"


async def signal_queue(client: Client, settings: Settings, signal: str, *args: object) -> None:
    await client.start_workflow(
        QUEUE,
        QueueState(settings=settings),
        id=queue_id(settings.scope),
        task_queue=settings.task_queue,
        start_signal=signal,
        start_signal_args=args,
        static_summary=_SUMMARY,
    )


async def execute(client: Client, order: Order) -> Executed:
    """Run a pass and wait for it. This needs a worker, as does `queue_state`."""
    settings = order.settings
    executed: Executed = await client.execute_update_with_start_workflow(
        "execute",
        order,
        start_workflow_operation=WithStartWorkflowOperation(
            QUEUE,
            QueueState(settings=settings),
            id=queue_id(settings.scope),
            task_queue=settings.task_queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            static_summary=_SUMMARY,
        ),
        result_type=Executed,
    )
    return executed


async def queue_state(client: Client, settings: Settings) -> QueueState:
    found = await describe(client, queue_id(settings.scope))
    if not found or found.status is not WorkflowExecutionStatus.RUNNING:
        return QueueState(settings=settings)
    handle = client.get_workflow_handle(queue_id(settings.scope))
    state: QueueState = await handle.query("state", result_type=QueueState)
    return state


async def is_paused(client: Client, scope: str) -> bool:
    return (await read_limits(client, scope)).paused
