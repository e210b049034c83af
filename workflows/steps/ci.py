"""Waiting for CI inside a task."""

from temporalio import workflow

from domain.ci import CiResult, CiWaitRequest
from domain.github.repository import PullRequestRef
from domain.tasks.task import Phase
from workflows.ci_wait import CiWait
from workflows.task import Task


async def wait_for_ci(task: Task, pull_request: PullRequestRef, commit: str) -> CiResult:
    await task.leases.release_slot()
    task.enter(Phase.AWAITING_CI, f"Waiting for CI on {commit[:10]}")
    request = CiWaitRequest(
        pull_request=pull_request,
        sha=commit,
        settings=task.settings,
        store_prefix=task.status.store_prefix,
    )
    result = await workflow.execute_child_workflow(
        CiWait.run,
        request,
        id=f"{task.status.id}/ci/{commit[:10]}",
        static_summary=f"CI on {commit[:10]}",
    )
    task.explain(None)
    task.enter(Phase.AWAITING_CI, f"CI {result.verdict}: {result.reason}")
    return result
