"""Builds the clients, registers workflows and activities, and runs the worker."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from datetime import timedelta
from importlib.metadata import version
from typing import Any

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.clients import Clients
from activities.contracts.base import Contract, Needs, disk_queue
from activities.coordinator import LeaseActivities
from activities.environment import Environment
from activities.git.activities import DiskActivities, WorktreeActivities
from activities.git.disk import disk_id
from activities.git.workshop import Workshop
from activities.github.ci import CiActivities
from activities.github.client import GitHubClient
from activities.github.pull_requests import GitHubActivities
from activities.interceptor import HEARTBEAT_EVERY, ActivityHabits
from activities.records import RecordActivities
from activities.store import Store
from domain.settings import Settings
from wiring import agent, collect, publish, queue, remote, review, routines, watch
from workflows.change import Change
from workflows.ci_wait import CiWait
from workflows.coordinator import Coordinator
from workflows.review_fix import ReviewFix

_FEATURES = (agent, collect, publish, queue, remote, review, routines, watch)
WORKFLOWS: list[type] = [Change, CiWait, Coordinator, ReviewFix]
WORKFLOWS += [each for feature in _FEATURES for each in feature.WORKFLOWS]

# These hold no state, so each run need not import them again.
WORKFLOW_RUNNER = SandboxedWorkflowRunner(
    SandboxRestrictions.default.with_passthrough_modules("activities", "domain", "pydantic_core")
)
_VERSION = version("toban")


@asynccontextmanager
async def serve(
    client: Client,
    settings: Settings,
    environment: Environment,
    grace: timedelta = timedelta(seconds=3),
) -> AsyncIterator[None]:
    """Do this installation's work until the block ends. Running steps then get `grace` to finish."""
    async with AsyncExitStack() as clients:
        implementations = await _implement(client, settings, environment, clients)
        queues = _by_queue(implementations, settings, environment)
        workers = [
            _worker(client, settings, queue, activities, grace)
            for queue, activities in queues.items()
        ]
        running = [asyncio.create_task(worker.run()) for worker in workers]
        try:
            async with _ending_with(running):
                yield
        finally:
            await asyncio.gather(
                *(w.shutdown() for w, run in zip(workers, running, strict=True) if not run.done())
            )
            await asyncio.gather(*running)


async def _implement(
    client: Client, settings: Settings, environment: Environment, clients: AsyncExitStack
) -> list[Contract]:
    home, needs = environment.toban_home, environment.held()
    store = Store(settings.worker.store, home)
    workshop = Workshop(home, store)
    implementations: list[Contract] = [
        LeaseActivities(client, settings),
        RecordActivities(store),
        WorktreeActivities(workshop),
    ]
    github = None
    if Needs.GITHUB in needs:
        github = await clients.enter_async_context(aclosing(GitHubClient(environment)))
        workshop.github_token = github.token
        implementations += [
            DiskActivities(disk_id(home)),
            GitHubActivities(github, store, settings.worker.write_lag),
            CiActivities(github, store),
        ]
    shared = Clients(client, settings, environment, store, workshop, github, clients)
    for feature in _FEATURES:
        implementations += await feature.implement(shared)
    return implementations


def _by_queue(
    implementations: list[Contract], settings: Settings, environment: Environment
) -> dict[str, list[Callable[..., Any]]]:
    disk = disk_id(environment.toban_home)
    disk_queues = [disk_queue(settings.task_queue, disk, github=False)]
    if Needs.GITHUB in environment.held():
        disk_queues.append(disk_queue(settings.task_queue, disk, github=True))
    queues = defaultdict[str, list[Callable[..., Any]]](list)
    for implementation in implementations:
        needs = implementation.needs
        for name in disk_queues if needs is Needs.DISK else [needs.queue(settings.task_queue)]:
            queues[name] += [
                method
                for _, method in inspect.getmembers(implementation, inspect.ismethod)
                if hasattr(method, "__temporal_activity_definition")
            ]
    return queues


def _worker(
    client: Client,
    settings: Settings,
    queue: str,
    activities: list[Callable[..., Any]],
    grace: timedelta,
) -> Worker:
    return Worker(
        client,
        task_queue=queue,
        activities=activities,
        workflows=WORKFLOWS if queue == settings.task_queue else [],
        workflow_runner=WORKFLOW_RUNNER,
        # The default is a hash of every loaded module, which takes most of a second.
        build_id=_VERSION,
        interceptors=[ActivityHabits()],
        max_heartbeat_throttle_interval=HEARTBEAT_EVERY,
        # How long a workflow waits for the worker that had it cached, which may be dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        graceful_shutdown_timeout=grace,
    )


@asynccontextmanager
async def _ending_with(running: list[asyncio.Task[None]]) -> AsyncIterator[None]:
    """A worker's fatal error interrupts the block, which would otherwise wait for ever."""
    block = asyncio.current_task()

    def interrupt(_: object) -> None:
        if block:
            block.cancel()

    await asyncio.sleep(0)
    for run in running:
        run.add_done_callback(interrupt)
    try:
        yield
    finally:
        for run in running:
            run.remove_done_callback(interrupt)
