"""Keeping an installation small: histories that say nothing, and caches."""

import os
import shutil
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout
from temporalio.api.common.v1 import WorkflowExecution as ExecutionName
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus
from temporalio.service import RPCStatusCode

from activities.errors import ignore_rpc_error
from activities.git.disk import work_folder
from activities.git.worktree import remove_folder
from activities.schedules import schedule_id
from activities.store import Store
from domain.settings import Settings

KEEP_PASSES_FOR = timedelta(hours=6)
# A home of format v1 can hold a year of them. The next sweep goes on.
_MOST_IN_A_SWEEP = 5000
# The last two are what older formats called a look.
_PASSES = ("look", "execute", "reconcile", "collect", "watch")
_UNUSED_CACHE_SECONDS = timedelta(days=30).total_seconds()
_LARGEST_DOWNLOADS = 5 * 2**30


async def drop_idle_passes(
    client: Client, store: Store, settings: Settings, before: datetime | None = None
) -> int:
    """Also the earlier runs of schedules and of the queue, whose state the next run took over."""
    before = before or datetime.now(UTC) - KEEP_PASSES_FOR
    closed, mark = f"CloseTime < '{before.isoformat()}'", f"pruned/{settings.scope}"
    since = (await store.get(mark) or b"2000-01-01T00:00:00+00:00").decode()
    own, passes = f"TaskQueue = '{settings.task_queue}'", ", ".join(map(repr, _PASSES))
    queries = (
        f"{own} AND WorkflowType IN ({passes}) AND CloseTime >= '{since}'",
        f"{own} AND WorkflowType = 'queue' AND ExecutionStatus = 'ContinuedAsNew'",
        "TemporalNamespaceDivision = 'TemporalScheduler' AND WorkflowId STARTS_WITH "
        f"'temporal-sys-scheduler:{schedule_id(settings.scope, '')}'",
    )
    dropped = 0
    # A shared cluster may not let us, and has a retention of its own.
    with ignore_rpc_error(RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.INVALID_ARGUMENT):
        for query in queries:
            async for run in client.list_workflows(f"{query} AND {closed}"):
                dropped += await _drop_if_idle(client, run)
                if dropped == _MOST_IN_A_SWEEP:
                    return dropped
        await store.put(mark, before.isoformat().encode())
    return dropped


async def _drop_if_idle(client: Client, run: WorkflowExecution) -> bool:
    with ignore_rpc_error(RPCStatusCode.NOT_FOUND):
        if run.workflow_type in _PASSES and await _did_something(client, run):
            return False
        name = ExecutionName(workflow_id=run.id, run_id=run.run_id)
        await client.workflow_service.delete_workflow_execution(
            DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=name)
        )
    return True


async def _did_something(client: Client, run: WorkflowExecution) -> bool:
    if run.status is not WorkflowExecutionStatus.COMPLETED:
        return False
    result = await client.get_workflow_handle(run.id, run_id=run.run_id).result() or {}
    repaired = result.get("findings") and result.get("fixed")
    return bool(result.get("found") or result.get("started") or repaired)


def trim_caches(home: Path) -> None:
    """All of it is made again on demand."""
    work, stale = work_folder(home), time.time() - _UNUSED_CACHE_SECONDS
    for record in work.glob("setups/*/*/saved.json"):
        with (
            suppress(Timeout, FileNotFoundError),
            FileLock(record.parent.with_suffix(".lock"), blocking=False),
        ):
            if record.stat().st_mtime < stale:
                record.unlink()
                remove_folder(record.parent)
    for downloads in work.glob("downloads/*"):
        setups = work / "setups" / downloads.name
        with suppress(Timeout), ExitStack() as idle:
            for lock in setups.glob("*.lock"):
                idle.enter_context(FileLock(lock, blocking=False))
            if not any(setups.glob("*/saved.json")) or size_of(downloads) > _LARGEST_DOWNLOADS:
                remove_folder(downloads)
    for left in home.glob("claude-code/*"):
        if left.stat().st_mtime < stale:
            shutil.rmtree(left, ignore_errors=True)


def size_of(folder: Path) -> int:
    total = folder.stat().st_size if folder.is_file() else 0
    for top, _, files in os.walk(folder):
        for name in files:
            with suppress(OSError):
                total += Path(top, name).lstat().st_size
    return total
