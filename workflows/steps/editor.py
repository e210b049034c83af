"""Editing until the repository's checks have nothing new to say."""

from collections.abc import Callable
from typing import Generic, TypeVar

from activities.contracts.worktrees import CheckJob, Worktrees
from domain.agent import Access, Material, Part, Prompt
from domain.checks import AUTOFIX, CheckOutcome, CheckRun
from domain.reports import WorkReport
from domain.task import Phase
from workflows.steps.conversation import Conversation
from workflows.steps.desk import Desk
from workflows.task import Skip

WorkT = TypeVar("WorkT", bound=WorkReport)

_TRIES = 3


class ChecksFailed(Skip):
    def __init__(self, check: CheckRun) -> None:
        super().__init__(f"the checks still fail after {_TRIES} tries. {check}")
        self.check = check


class Editor(Generic[WorkT]):
    """The agent that changes a desk's files. It keeps its memory from one revision to the next."""

    report: WorkT

    def __init__(
        self,
        desk: Desk,
        report_type: type[WorkT],
        *brief: Part,
        find_flaw: Callable[[WorkT], str | None] = lambda _: None,
    ) -> None:
        self.desk = desk
        self.checks: list[CheckRun] = []
        self._find_flaw = find_flaw
        self._conversation = Conversation(
            desk.task, "editor", "editor", report_type, desk=desk, access=Access.WRITE
        )
        commands = "\n".join(
            f"{name}: {command}" for name, command in desk.task.repo.checks.in_order()
        )
        self.tell(*desk.rules, Material(tag="checks", content=commands or "None are configured."))
        if failed := desk.prepared.failed_setup:
            self.tell(Material(tag="failed_setup", content=failed.log or failed.detail))
        self.tell(*brief)

    def tell(self, *parts: Part) -> None:
        self._conversation.tell(*parts)

    async def work(self) -> None:
        """Act on all that it was told since it last worked, if anything."""
        task = self.desk.task
        if not self._conversation.has_news:
            return
        for attempt in range(1, _TRIES + 1):
            task.enter(Phase.EDITING, "Editing" if attempt == 1 else f"Editing, try {attempt}")
            self.report = await self._conversation.ask(self._find_flaw)
            self.checks = await verify(self.desk)
            if not self.checks or (last := self.checks[-1]).outcome is not CheckOutcome.FAILED:
                return
            failure = Material(tag="failed_check", content=last.log or last.detail)
            self.tell(failure, Prompt(name="checks_failed"))
        raise ChecksFailed(last)


async def verify(desk: Desk) -> list[CheckRun]:
    """Run the checks in order, up to the first that the change breaks."""
    task, runs = desk.task, list[CheckRun]()
    if not desk.workspace.checkpoint:
        return runs
    if desk.prepared.failed_setup:
        return [desk.prepared.failed_setup]
    for name, command in task.repo.checks.in_order():
        await task.take_slot()
        task.enter(Phase.VERIFYING, f"Running {name}: {command}")
        job = CheckJob(workspace=desk.workspace, name=name, command=command)
        checked = await desk.call(Worktrees.run_check, job, f"{name}: {command}")
        if name == AUTOFIX:
            desk.save(checked.checkpoint)
        runs.append(checked.run)
        if checked.run.outcome is not CheckOutcome.PASSED:
            task.enter(Phase.VERIFYING, str(checked.run))
        if checked.run.outcome is CheckOutcome.FAILED:
            break
    return runs
