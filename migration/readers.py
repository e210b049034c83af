"""What each kind of old data becomes. Every reader and step must be safe to repeat."""

from collections.abc import Awaitable, Callable

from domain.tasks.task import Kind
from migration import intake
from migration.history import Installation, OldRun, Restart
from migration.limits import recover_terminated_limits, restart_limits
from migration.queue import read_queue, rewrite_stored_tickets
from migration.tasks import read_card, read_task

Reader = Callable[[OldRun, Installation], Awaitable[Restart | None]]
"""Returns None for a run that need not go on."""


async def as_it_began(run: OldRun, _: Installation) -> Restart | None:
    """For a workflow whose steps are all safe to repeat."""
    return Restart(run.workflow, run.id, run.input)


async def left_to_its_schedule(_: OldRun, __: Installation) -> None:
    """For a short pass, whose work the next one does."""


async def _unless_a_tasks(run: OldRun, installation: Installation) -> Restart | None:
    """A task that goes on waits for CI anew."""
    return None if run.has_parent else await as_it_began(run, installation)


READERS: dict[str, Reader] = {
    **dict.fromkeys(
        ("look", "collect", "collect_event", "collect_webhook", "watch"), left_to_its_schedule
    ),
    "automate": intake.read_automate,
    **dict.fromkeys(map(str, Kind), read_task),
    "slack_approval": read_card,
    "ci_wait": _unless_a_tasks,
    **dict.fromkeys(("coordinator", "ledger", "limits"), restart_limits),
    "queue": read_queue,
    **dict.fromkeys(("execute", "reconcile"), left_to_its_schedule),
}
"""By workflow type. A type that is not here starts again `as_it_began`."""

STEPS: list[Callable[[Installation], Awaitable[None]]] = [
    recover_terminated_limits,
    rewrite_stored_tickets,
    intake.move_schedules,
    intake.move_tries,
]
"""For schedules and stored files. They run first, in order, at every migration."""
