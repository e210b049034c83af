"""A standing worker as a service: health, metrics, logs and webhooks."""

import asyncio
import hashlib
import hmac
import json
import socket
from contextlib import suppress

import aiohttp

from activities.tasks import status_of
from domain.tasks.task import Phase
from tests.support.world import FIX_TYPO, answered

SECRET = "the-webhooks-secret"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


async def eventually(probe):
    async with asyncio.timeout(120):
        while True:
            with suppress(aiohttp.ClientConnectionError):
                if found := await probe():
                    return found
            await asyncio.sleep(0.1)


async def test_webhooks_start_a_fix_and_wake_its_ci_wait_while_polling_sleeps(world):
    port, metrics = free_port(), free_port()
    world.configure(
        ci={"poll": "1h", "grace": "1h"},
        operations={"listen": str(port), "metrics": f":{metrics}", "log_format": "json"},
    )
    world.configure_repo(ci=True)
    pull = world.pull()
    world.script(FIX_TYPO, answered())
    worker = world.spawn_worker(GITHUB_WEBHOOK_SECRET=SECRET)
    task_id = world.request(pull).task_id

    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:

        async def deliver(event, payload, secret=SECRET):
            body = json.dumps(payload).encode()
            signature = f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"
            headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}
            return (await http.post("/webhooks/github", data=body, headers=headers)).status

        async def has_looked_at_ci():
            return world.pushes() and world.github.calls("GET", f"{pull.head_sha}/check-runs")

        async def ends_once_woken():
            await deliver(
                "check_run", {"action": "completed", "check_run": {"head_sha": pull.head_sha}}
            )
            return (await status_of(world.client, task_id)).phase is Phase.DONE

        assert (await eventually(lambda: http.get("/healthz"))).status == 200
        comment = {"action": "created", "pull_request": {"html_url": pull.url}}
        assert await deliver("pull_request_review_comment", comment, "a guess") == 401
        assert await deliver("pull_request_review_comment", ["no object"]) == 400
        assert await deliver("ping", {"zen": "Hello."}) == 202
        for _ in range(2):
            assert await deliver("pull_request_review_comment", comment) == 202

        await eventually(has_looked_at_ci)
        world.repo.checks.add_check_run(pull.head_sha, "tests", "success")
        await eventually(ends_once_woken)

    async with aiohttp.ClientSession() as http:
        page = await (await http.get(f"http://127.0.0.1:{metrics}/metrics")).text()
    assert 'toban_tasks_ended{kind="review_fix"' in page
    assert len(pull.threads[0].replies) == 1
    worker.terminate()
    assert await asyncio.to_thread(worker.wait) == 0
    lines = (world.root / "worker.log").read_text().splitlines()
    assert task_id in {json.loads(line).get("task") for line in lines if line.startswith("{")}
