"""A task of two conversations that read one worktree at the same time."""

import asyncio

from temporalio import workflow

from domain.agent import Access, Material
from domain.reports import RiskReport
from domain.task import TaskRequest, TaskStatus
from workflows.lifecycle import TaskWorkflow
from workflows.steps.base_branch import open_desk_at_base, read_base
from workflows.steps.conversation import Conversation


@workflow.defn(sandboxed=False)
class Readers(TaskWorkflow):
    @workflow.run
    async def run(self, request: TaskRequest) -> TaskStatus:
        return await self.live(_read)


async def _read(task):
    desk = await open_desk_at_base(task, await read_base(task))
    readers = []
    for name in ("one", "two"):
        readers.append(Conversation(task, name, "risk", RiskReport, desk=desk, access=Access.READ))
        readers[-1].tell(Material(tag="reader", content=name))
    await asyncio.gather(*(reader.ask() for reader in readers))
    return "read"
