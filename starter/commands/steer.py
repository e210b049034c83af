"""`toban approve`, `reject`, `cancel` and `retry`."""

import getpass
from pathlib import Path
from typing import Annotated

import typer

from activities.secrets import redact
from activities.tasks import request_of
from domain.tasks.task import ApprovalRequest, Decision, TaskStatus
from domain.tasks.task_text import command_for
from domain.value import BadInput
from starter import output
from starter.checkout.base import resolve_commit
from starter.checkout.find import find_checkout
from starter.commands.start import HighRiskOption
from starter.options import ConfigOption, JsonOption
from starter.session import Session, open_session
from starter.tasks import present
from starter.tasks.credentials import require_credentials
from starter.tasks.find import TaskArgument, find_task
from starter.tasks.follow import follow, run_task, see_through
from starter.tasks.shown import last_shown

DigestOption = Annotated[
    str | None,
    typer.Option(help="The digest of the diff that you read. Default: the one last shown to you."),
]


async def approve(
    task: TaskArgument,
    digest: DigestOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Let the diff that you were shown be pushed, and follow the task."""
    async with open_session(config) as session:
        await _decide(session, task, "approve", digest, "", as_json=as_json)


async def reject(
    task: TaskArgument,
    comment: Annotated[
        str,
        typer.Option("--comment", "-m", help="What to change. Without it, the task is skipped."),
    ] = "",
    digest: DigestOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Send a diff back to the agent with a comment, or end the task."""
    async with open_session(config) as session:
        await _decide(session, task, "reject", digest, comment, as_json=as_json)


async def cancel(
    task: TaskArgument, as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Stop a task. What it has not pushed is kept as a patch."""
    async with open_session(config) as session:
        status = await find_task(session, task)
        if not status.status.ended:
            handle = session.client.get_workflow_handle(status.id)
            await handle.cancel()
            await session.ensure_worker()
            status = await follow(handle, show=lambda _: None)
        text = f"{status.id} is {status.status}: {status.reason}. {status.next_step}"
        output.report(await present.document(status, session.store), text, as_json=as_json)


async def retry(
    task: TaskArgument,
    allow_high_risk: HighRiskOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Run an ended task again, with today's settings. An open task is taken up where it is."""
    async with open_session(config) as session:
        status = await find_task(session, task)
        request = await request_of(session.client, status.id)
        if not await session.has_worker():
            require_credentials(request, session.environment)
        fresh = {
            "settings": session.settings,
            "allow_high_risk": allow_high_risk,
            "key": request.label,
        }
        if request.repository and request.repository.path and request.base_name:
            checkout = find_checkout(Path(request.repository.path))
            fresh["base"] = resolve_commit(checkout, request.base_name)
        await run_task(session, request.model_copy(update=fresh), wait=False, as_json=as_json)


async def _decide(
    session: Session, task: str, signal: str, digest: str | None, comment: str, *, as_json: bool
) -> None:
    status = await find_task(session, task)
    if status.approval is None:
        raise BadInput(
            f"{status.id} is not waiting for approval: it is {status.status} ({status.phase})"
        )
    decision = Decision(
        digest=_digest_read(session, status, status.approval, digest),
        comment=redact(comment),
        by=getpass.getuser(),
    )
    if not await session.has_worker() and (signal == "approve" or comment):
        require_credentials(await request_of(session.client, status.id), session.environment)
    handle = session.client.get_workflow_handle(status.id)
    await handle.signal(signal, decision)
    await see_through(session, handle, wait=False, as_json=as_json, decided=status)


def _digest_read(
    session: Session, status: TaskStatus, request: ApprovalRequest, given: str | None
) -> str:
    """As with a bare signal, a decision that names no diff holds for the first request alone."""
    read = given.strip().lower() if given else last_shown(session.environment.toban_home, status)
    if read == request.digest or (read is None and request.number == 1):
        return request.digest
    raise BadInput(
        f"the diff that waits ({request.digest}) is not the one that you read; "
        f"see it with `{command_for('show', status)}`"
    )
