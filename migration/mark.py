"""The mark that says in which format an installation's data is stored."""

from temporalio.client import Client, WorkflowExecution

from activities.errors import Stop
from activities.tasks import describe
from domain.format import FORMAT

FORMAT_MEMO = "format"


def mark_id(scope: str) -> str:
    """The mark is a workflow that no worker takes up, since Temporal forgets those that end."""
    return f"format/{scope}"


async def format_of(run: WorkflowExecution) -> int:
    """0 unless it is the mark, or a migration has started it."""
    return await run.memo_value(FORMAT_MEMO, 0, type_hint=int)


async def needs_migration(client: Client, scope: str) -> bool:
    mark = await describe(client, mark_id(scope))
    found = await format_of(mark) if mark else 0
    if found > FORMAT:
        raise Stop(
            f"a newer Toban has stored format {found} here, and this one knows {FORMAT}; upgrade it"
        )
    return found < FORMAT
