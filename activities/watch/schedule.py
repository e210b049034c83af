"""The one schedule behind all watches. It exists while there is something to watch."""

from temporalio.client import Client

from activities.schedules import Recurring, ensure_schedule, remove_schedule, schedule_handle
from activities.store import Store
from activities.watch.book import WatchBook
from domain.intake.look import LOOK, LookRequest
from domain.settings import Settings

SCHEDULE = "watch/pull-requests"


async def apply_watches(client: Client, settings: Settings, store: Store) -> bool:
    """Bring the schedule in line with the settings and the book. True if anything is watched."""
    book = WatchBook(store, settings)
    if await book.is_empty():
        await remove_schedule(client, settings.scope, SCHEDULE)
    # Asked again: a watch that was added meanwhile may have counted on the removed schedule.
    if await book.is_empty():
        return False
    recurring = Recurring(
        name=SCHEDULE,
        cadence=settings.watch.every,
        workflow=LOOK,
        argument=LookRequest(settings=settings.model_copy(update={"schedules": {}}), at="watches"),
    )
    await ensure_schedule(client, settings, recurring)
    return True


async def look_now(client: Client, scope: str) -> None:
    await schedule_handle(client, scope, SCHEDULE).trigger()
