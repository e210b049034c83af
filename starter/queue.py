"""The queue, for commands. Whatever waits for an answer sees that a worker runs."""

from dataclasses import dataclass

from activities.contracts.base import Needs
from activities.contracts.queue import Executed, Order
from activities.queue.memory import Memory
from activities.queue.messages import execute
from activities.tasks import TaskHandle
from domain.task import TaskRequest, TaskStatus
from domain.value import BadInput
from starter.session import Session


@dataclass(frozen=True)
class PendingRow:
    id: str
    title: str
    request: TaskRequest


def order_of(session: Session, only: tuple[str, ...] | None = None) -> Order:
    return Order(settings=session.settings, ui_url=session.ui_url, only=only)


def require_notion(session: Session) -> None:
    holders = (session.environment.held(), *(each.needs for each in session.standing_workers()))
    if session.settings.notion.database and not any(Needs.NOTION in held for held in holders):
        raise BadInput("the settings name a board, so Notion needs a token; set NOTION_TOKEN")


async def run_pass(session: Session, only: tuple[str, ...] | None = None) -> Executed:
    require_notion(session)
    await session.ensure_worker()
    return await execute(session.client, order_of(session, only))


async def pending_rows(session: Session) -> list[PendingRow]:
    """Those that an execute pass would start. This starts none."""
    memory = Memory(session.store, session.settings.scope)
    return [
        PendingRow(
            ticket.id,
            ticket.work.title,
            ticket.work.request(session.settings, await memory.instruction(ticket.work)),
        )
        for ticket in (await run_pass(session, only=())).ready
    ]


async def start_row(session: Session, row: PendingRow) -> TaskHandle:
    """Start one of `pending_rows`. Its row follows the task as usual."""
    executed = await run_pass(session, only=(row.id,))
    for started in executed.started:
        if started.task_id == row.request.task_id:
            return session.client.get_workflow_handle(
                started.task_id, run_id=started.run_id, result_type=TaskStatus
            )
    whys = (left.why for left in executed.left if left.title == row.title)
    raise BadInput(f"{row.title} was not started: {next(whys, 'it is no longer pending')}")
