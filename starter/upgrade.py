"""Before a command does anything: the stored format is today's, and so are the workers."""

from typing import TYPE_CHECKING

from activities.errors import Stop
from domain.format import FORMAT
from migration.mark import needs_migration
from starter import output
from starter.server.daemon import Daemon
from starter.service.standing import live_pollers, workers_folder
from starter.settings.file import settings_path

if TYPE_CHECKING:
    from starter.session import Session


async def bring_up_to_date(session: "Session", *, starts_a_worker: bool) -> None:
    """Replaces an older worker of `toban up`. Of any other, it says what to do."""
    client, settings = session.client, session.settings
    is_old = await needs_migration(client, settings.scope)
    stopped = await _stop_older_worker(session, starts_a_worker=starts_a_worker)
    if is_old:
        # Most commands never need these.
        from migration.history import Installation
        from migration.migrate import migrate

        pollers = await live_pollers(client, settings.task_queue)
        # Another host may have migrated a moment ago, and then its worker is today's.
        if pollers and await needs_migration(client, settings.scope):
            raise Stop(
                f"a worker of an older Toban still runs ({', '.join(pollers)}); stop it, and run "
                "this again. One on another host counts as running for 70 seconds after its end"
            )
        if count := await migrate(Installation(client, session.store, settings)):
            output.progress(f"Upgraded the stored format. Open workflows that go on: {count}.")
    if stopped and not starts_a_worker:
        from starter.service.background import ensure_background_worker

        await ensure_background_worker(session, settings_path(session.config))
        output.progress("Replaced the worker of an older Toban.")


async def _stop_older_worker(session: "Session", *, starts_a_worker: bool) -> bool:
    older = [each for each in session.standing_workers() if each.format < FORMAT]
    home = session.environment.toban_home
    daemon = Daemon(workers_folder(home), f"worker-{session.settings.scope}")
    for worker in older:
        if worker.pid != await daemon.pid():
            raise Stop(
                f"a `toban worker` of an older Toban still runs (process {worker.pid}); stop it"
            )
        if not (starts_a_worker or worker.needs <= session.environment.held()):
            raise Stop(
                "a worker of an older Toban still runs, with tokens that this shell lacks; run "
                "`toban up` where they are set"
            )
        async with daemon.in_turn():
            if worker.pid == await daemon.pid():
                await daemon.stop()
    return bool(older)
