"""Finding the task that a person names."""

from contextlib import suppress
from typing import Annotated

import typer

from activities.tasks import list_statuses, status_of, with_steps
from domain.github.repository import PullRequestRef
from domain.tasks.task import TaskStatus
from domain.value import BadInput
from starter.session import Session

TaskArgument = Annotated[
    str,
    typer.Argument(metavar="TASK", help="A task's id, a unique part of it, or its pull request."),
]
_CANDIDATES_NAMED = 5


async def find_task(session: Session, written: str) -> TaskStatus:
    """Of several that match, the one that is still open."""
    if not (name := written.strip()):
        raise BadInput("name a task; `toban list` shows them")
    if exact := await status_of(session.client, name):
        return await with_steps(session.client, exact)
    listed = [status async for status in list_statuses(session.client, session.settings.scope)]
    matches = [status for status in listed if is_called(status, name)]
    candidates = [status for status in matches if not status.status.ended] or matches
    if not candidates:
        raise BadInput(f"no task matches {name!r}; `toban list` shows them")
    if len(candidates) > 1:
        ids = ", ".join(status.id for status in candidates[:_CANDIDATES_NAMED])
        raise BadInput(f"{name!r} matches {len(candidates)} tasks; name one: {ids}")
    # The list trails the workflow by a moment.
    latest = await status_of(session.client, candidates[0].id)
    return await with_steps(session.client, latest) if latest else candidates[0]


def is_called(status: TaskStatus, name: str) -> bool:
    with suppress(BadInput):
        ref = PullRequestRef.parse(name)
        in_id = f"/{ref.slug}/{ref.number}/" in f"{status.id}/"
        return in_id or (status.pr_url or "").lower().endswith(f"/{ref.slug}/pull/{ref.number}")
    if name.isdigit():  # 1 is not a part of 12.
        return name in status.id.split("/")
    return name.lower() in status.id.lower()
