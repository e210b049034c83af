"""The queue's Temporal schedules."""

from activities.contracts.queue import EXECUTE, RECONCILE, Comparison
from activities.queue.messages import signal_queue
from activities.schedules import Recurring, ensure_schedule
from domain.intake.look import LOOK, LookRequest
from starter.queue import order_of
from starter.session import Session


async def apply_queue_schedules(session: Session) -> None:
    """Create them or bring them up to date. Runs never overlap, and missed ones are dropped."""
    settings, order = session.settings, order_of(session).model_copy(update={"sets_board": True})
    queue = settings.queue
    comparison = Comparison(order=order, fix=queue.reconcile_fixes)
    for recurring in (
        Recurring("queue/collect", queue.collect_every, LOOK, LookRequest(settings=settings)),
        Recurring("queue/execute", queue.execute_every, EXECUTE, order),
        Recurring("queue/reconcile", queue.reconcile_every, RECONCILE, comparison),
    ):
        await ensure_schedule(session.client, settings, recurring)
    # The queue takes up today's settings, and what is pending need not wait for the first run.
    await signal_queue(session.client, settings, "execute_soon", order)
