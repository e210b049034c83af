"""A query that reaches a new worker ahead of a workflow task must not spoil the history."""

import asyncio
import uuid
from datetime import timedelta

from temporalio.worker import Replayer, Worker

from activities.contracts.queue import QUEUE, QueueState
from domain.settings import Settings
from worker import WORKFLOW_RUNNER
from workflows.queue.queue import Queue

# Temporal decides whether the query or the task comes first, so several queues are tried.
QUEUES = 8
CODE = {"workflows": [Queue], "workflow_runner": WORKFLOW_RUNNER, "build_id": "test"}


async def test_queues_replay_after_a_query_has_overtaken_their_signals(temporal):
    name, settings = uuid.uuid4().hex, Settings()
    soon = {"sticky_queue_schedule_to_start_timeout": timedelta(seconds=1)}
    state, has_answered = QueueState(settings=settings), asyncio.Event()
    async with Worker(temporal, task_queue=name, **CODE, **soon):
        queues = [
            await temporal.start_workflow(QUEUE, state, id=f"{name}/{n}", task_queue=name)
            for n in range(QUEUES)
        ]
        await asyncio.gather(*(each.query("state") for each in queues))

    async def keep_signalling(queue):
        while not has_answered.is_set():
            await queue.signal("arrive", args=[settings, []])
            await asyncio.sleep(0.01)

    asking = asyncio.gather(*(each.query("state") for each in queues))
    await asyncio.sleep(1.5)  # Temporal gives up on the worker that has gone.
    signalling = asyncio.gather(*map(keep_signalling, queues))
    await asyncio.sleep(0.2)
    async with Worker(temporal, task_queue=name, **CODE, **soon):
        await asking
        has_answered.set()
        await signalling
        await asyncio.gather(*(each.query("state") for each in queues))

    replayer = Replayer(data_converter=temporal.data_converter, **CODE)
    for each in queues:
        history = await each.fetch_history()
        await each.terminate()
        replayed = await replayer.replay_workflow(history, raise_on_replay_failure=False)
        assert replayed.replay_failure is None
