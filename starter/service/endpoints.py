"""What a standing worker serves over HTTP: its health, and GitHub's webhooks."""

import hashlib
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial

from aiohttp import web
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from domain.github.webhook import Delivery, is_signed
from domain.intake.look import LOOK, LookRequest
from starter.session import Session

_LARGEST_DELIVERY = 25 * 2**20
_HEALTH_PATIENCE = timedelta(seconds=3)


@asynccontextmanager
async def serving_endpoints(session: Session) -> AsyncIterator[None]:
    if not (address := session.settings.operations.listen):
        yield
        return
    app = web.Application(client_max_size=_LARGEST_DELIVERY)
    app.add_routes(
        [
            web.get("/healthz", partial(_health, session)),
            web.post("/webhooks/github", partial(_webhook, session)),
        ]
    )
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        host, _, port = address.rpartition(":")
        await web.TCPSite(runner, host.strip("[]"), int(port)).start()
        yield
    finally:
        await runner.cleanup()


async def _health(session: Session, _: web.Request) -> web.Response:
    with suppress(RPCError):
        if await session.client.service_client.check_health(timeout=_HEALTH_PATIENCE):
            return web.json_response({"healthy": True})
    return web.json_response({"healthy": False, "reason": "Temporal does not answer"}, status=503)


async def _webhook(session: Session, request: web.Request) -> web.Response:
    if not (secret := session.environment.github_webhook_secret):
        raise web.HTTPNotFound(text="GITHUB_WEBHOOK_SECRET is not set")
    body = await request.read()
    if not is_signed(
        body, request.headers.get("X-Hub-Signature-256", ""), secret.get_secret_value()
    ):
        raise web.HTTPUnauthorized(text="the signature does not match")
    try:
        delivery = Delivery.model_validate_json(body)
        hint = delivery.hint(request.headers.get("X-GitHub-Event", ""), time.time())
    except ValueError:
        raise web.HTTPBadRequest(
            text="not GitHub's JSON; set the content type to application/json"
        ) from None
    if delivery.commit:
        await _wake_ci_waits(session, delivery.commit)
    if hint or delivery.is_a_command:
        settings = session.settings
        await session.client.start_workflow(
            LOOK,
            LookRequest(settings=settings, at="webhook", hints=(hint,) if hint else ()),
            id=f"toban/{settings.scope}/webhook/{hashlib.sha256(body).hexdigest()[:16]}",
            task_queue=settings.task_queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
    return web.Response(status=202)


async def _wake_ci_waits(session: Session, commit: str) -> None:
    client, queue = session.client, session.settings.task_queue
    query = f"WorkflowType = 'ci_wait' AND ExecutionStatus = 'Running' AND TaskQueue = '{queue}'"
    async for wait in client.list_workflows(query):
        if commit[:10] in wait.id:
            with suppress(RPCError):  # It has just ended.
                await client.get_workflow_handle(wait.id).signal("wake")
