"""Telling people things in Slack. Child workflows do it, so that no task waits for Slack."""

import asyncio
import hashlib
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from activities.contracts.slack import SlackPost
from domain.settings import Settings
from domain.slack_thread import SlackThread
from domain.stored import Stored
from workflows.remote.courier import Courier, Errand
from workflows.task import Task

_WORTH_DELIVERING = timedelta(days=14)


async def post_to_slack(
    settings: Settings, key: str, text: str | Stored, to: SlackThread | str | None = None
) -> None:
    """Send Markdown to a thread, a channel or, by default, the owner: once for each key and place.

    Returns as soon as the message is on its way. Does nothing if there is nowhere to send it.
    """
    if not (to := to or settings.slack.owner):
        return
    post = SlackPost(
        key=f"{settings.scope}/{key}",
        text=text,
        to=to,
        since=workflow.now(),
        language=settings.language,
    )
    unique = hashlib.sha256(f"{key} {to}".encode(errors="replace")).hexdigest()[:12]
    start = workflow.start_child_workflow(
        Courier.run,
        Errand(post=post, settings=settings),
        id=f"slack_post/{settings.scope}/{key[:150]}/{unique}",
        id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY,
        parent_close_policy=workflow.ParentClosePolicy.ABANDON,
        execution_timeout=_WORTH_DELIVERING,
    )
    with suppress(WorkflowAlreadyStartedError):
        await asyncio.shield(start)


async def tell_owner(task: Task) -> None:
    """Called when a task asks for approval, reminds, hears the verdict, and when it has ended."""
    status = task.status
    workflow.logger.info("%s: %s. %s", status.id, status.steps[-1].note, status.next_step)
