"""A task of two conversations that read one worktree at the same time."""

import asyncio

from temporalio import workflow

from domain.agent.reports import RiskReport
from domain.agent.turns import Access, Material
from domain.tasks.reason import Code, Reason
from domain.tasks.task import TaskRequest, TaskStatus
from workflows.lifecycle import TaskWorkflow
from workflows.steps.base_branch import open_worktree_at_base, read_base
from workflows.steps.conversation import Conversation


@workflow.defn(sandboxed=False)
class Readers(TaskWorkflow):
    @workflow.run
    async def run(self, request: TaskRequest) -> TaskStatus:
        return await self.run_to_end(_read)


async def _read(task):
    worktree = await open_worktree_at_base(task, await read_base(task))
    readers = []
    for name in ("one", "two"):
        readers.append(
            Conversation(task, name, "risk", RiskReport, worktree=worktree, access=Access.READ)
        )
        readers[-1].tell(Material(tag="reader", content=name))
    await asyncio.gather(*(reader.ask() for reader in readers))
    return Reason(code=Code.DRY_RUN_NO_CHANGE)
