"""What a person does to a task, from the terminal or from the page."""

import getpass
import hashlib
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from temporalio.service import RPCError, RPCStatusCode

from activities.decision_view import read_decision
from activities.limits import LimitsClient
from activities.queue.messages import signal_queue
from activities.secrets import redact
from activities.tasks import TaskHandle, request_of, start_task, status_of
from domain.tasks.steering import Resume, Told
from domain.tasks.task import Decision, Kind, TaskRequest, TaskStatus
from domain.tasks.task_text import command_for
from domain.value import BadInput
from starter.checkout.base import resolve_commit
from starter.checkout.find import find_checkout
from starter.queue import order_of
from starter.session import Session
from starter.tasks.credentials import require_credentials

_LONGEST_TEXT = 50_000


class Stale(BadInput):
    """What waits is not what was read."""


def typed(text: str, what: str) -> str:
    if not 0 < len(text.strip()) <= _LONGEST_TEXT:
        raise BadInput(f"{what} must have 1 to {_LONGEST_TEXT:,} characters")
    return redact(text.strip()).encode(errors="replace").decode()


async def decide(
    session: Session, status: TaskStatus, signal: Literal["approve", "reject"], decision: Decision
) -> TaskHandle:
    if (request := status.approval) is None:
        raise Stale(
            f"{status.id} is not waiting for approval: it is {status.status} ({status.phase})"
        )
    see = f"see it with `{command_for('show', status)}`"
    if decision.digest not in [each.digest for each in request.versions]:
        raise Stale(f"the diff that waits ({request.digest}) is not the one that you read; {see}")
    if not request.version_meant(decision, approved=signal == "approve"):
        raise Stale(f"the replies that wait are not those that you read; {see}")
    if decision.replies or decision.drop:
        view = await read_decision(session.store, status, request)
        _require_known("reply", decision.replies, [each.id for each in view.exchanges])
        _require_known("finding", decision.drop, [each.id for each in view.findings])
    if signal == "approve" or decision.comment:
        await _require_a_worker_that_can(session, await request_of(session.client, status.id))
    signed = {
        "by": getpass.getuser(),
        "comment": redact(decision.comment),
        "replies": {name: typed(text, "a reply") for name, text in decision.replies.items()},
    }
    handle = session.client.get_workflow_handle(status.id)
    await handle.signal(signal, decision.model_copy(update=signed))
    return handle


async def tell(session: Session, status: TaskStatus, text: str) -> TaskHandle:
    """An ended task starts a new run from its transcript and patch."""
    told = Told(text=typed(text, "the text"), id=uuid.uuid4().hex, by=getpass.getuser())
    request = await request_of(session.client, status.id)
    only_reads = request.kind is Kind.ALERT_TRIAGE or (
        request.kind is Kind.PR_REVIEW and not (request.review and request.review.fix)
    )
    if only_reads or (request.routine and not request.routine.settings.allow_changes):
        raise BadInput(f"{status.id} only reads, so it has no agent that could be told anything")
    await _require_a_worker_that_can(session, request)
    handle = session.client.get_workflow_handle(status.id)
    if not status.status.ended and await _signal_if_open(handle, told):
        return handle
    ended = await status_of(session.client, status.id) or status
    again = await request_again(
        session, ended, allow_high_risk=request.allow_high_risk, go_on=True, told=told.text
    )
    return await start_or_tell(session, again, told.text)


async def request_again(
    session: Session,
    status: TaskStatus,
    *,
    allow_high_risk: bool = False,
    go_on: bool = False,
    told: str = "",
) -> TaskRequest:
    """The task's request, with today's settings."""
    request = await request_of(session.client, status.id)
    await _require_a_worker_that_can(session, request)
    resume = None
    if go_on or told:
        if status.patch and await session.store.text_if_kept(status.patch) is None:
            raise BadInput(
                f"the stored files of {status.id} were deleted; "
                f"`{command_for('retry', status)}` starts afresh"
            )
        resume = Resume(
            store_prefix=status.store_prefix,
            unpushed=status.unpushed,
            patch=None if status.unpushed or status.commits else status.patch,
            risk=status.risk,
            read_outsiders=status.read_outsiders is not False,
            told="\n\n".join(filter(None, (*(each.text for each in status.unheard), told))),
        )
    fresh = {
        "settings": session.settings,
        "allow_high_risk": allow_high_risk,
        "key": request.label,
        "resume": resume,
    }
    if request.repository and request.repository.path and request.base_name and not go_on:
        checkout = find_checkout(Path(request.repository.path))
        fresh["base"] = resolve_commit(checkout, request.base_name)
    return request.model_copy(update=fresh)


async def start_or_tell(session: Session, request: TaskRequest, words: str) -> TaskHandle:
    """A task that is open already would not see the request's words, so it is told them."""
    handle = await start_task(session.client, request)
    if words:
        running = await request_of(session.client, handle.id)
        if words not in f"{running.instruction}\n{running.resume.told if running.resume else ''}":
            # Named by its text, so that running an interrupted command again tells nothing twice.
            told = Told(text=words, id=hashlib.sha256(words.encode()).hexdigest())
            if not await _signal_if_open(handle, told):
                return await start_or_tell(session, request, words)
    return handle


async def set_paused(session: Session, *, paused: bool) -> None:
    await LimitsClient(session.client, session.settings).signal("set_paused", paused)
    if not paused:
        await signal_queue(session.client, session.settings, "execute_soon", order_of(session))


async def _signal_if_open(handle: TaskHandle, told: Told) -> bool:
    try:
        await handle.signal("tell", told)
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise
        return False
    return True


async def _require_a_worker_that_can(session: Session, request: TaskRequest) -> None:
    if not await session.has_worker():
        require_credentials(request, session.environment)


def _require_known(what: str, named: Iterable[str], known: list[str]) -> None:
    if unknown := [name for name in named if name not in known]:
        raise BadInput(f"there is no {what} {unknown[0]}; it has {', '.join(known) or 'none'}")
