"""The queue, for commands."""

import uuid

from activities.contracts.base import Needs
from activities.contracts.queue import Executed, Order
from activities.queue.messages import execute
from domain.intake.look import LOOK, Collected, LookRequest
from domain.value import BadInput
from starter.session import Session


def order_of(session: Session, only: tuple[str, ...] | None = None) -> Order:
    """While a worker stands by, the board stays the one that its installation has named."""
    alone = not session.standing_workers()
    return Order(settings=session.settings, ui_url=session.ui_url, only=only, sets_board=alone)


async def look(session: Session, request: LookRequest) -> Collected:
    outcome: Collected = await session.client.execute_workflow(
        LOOK,
        request,
        id=f"toban/{session.settings.scope}/look/{uuid.uuid4().hex[:12]}",
        task_queue=session.settings.task_queue,
        result_type=Collected,
    )
    return outcome


def require_notion(session: Session) -> None:
    holders = (session.environment.held(), *(each.needs for each in session.standing_workers()))
    if session.settings.notion.database and not any(Needs.NOTION in held for held in holders):
        raise BadInput("the settings name a board, so Notion needs a token; set NOTION_TOKEN")


async def run_pass(session: Session, only: tuple[str, ...] | None = None) -> Executed:
    """With `only`, start just these tickets. The others that could start come back as `ready`."""
    require_notion(session)
    await session.ensure_worker()
    return await execute(session.client, order_of(session, only))
