"""Editing until the repository's checks have nothing new to say."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from activities.contracts.worktrees import CheckJob, Worktrees
from domain.agent.reports import WorkReport
from domain.agent.turns import Access, Material, Part, Prompt
from domain.automate.issue import issues_given
from domain.feedback.items import FeedbackItem, Reply
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import Resume
from domain.tasks.task import Phase
from domain.worktree.checks import AUTOFIX, MERGE, CheckOutcome, CheckRun
from domain.worktree.workspace import Checkpoint
from workflows.steps.conversation import Conversation
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip

WorkT = TypeVar("WorkT", bound=WorkReport)

_TRIES = 3


class ChecksFailed(Skip):
    def __init__(self, check: CheckRun) -> None:
        super().__init__(
            Reason(code=Code.CHECKS_FAILED, name=check.name, detail=str(check), count=_TRIES)
        )
        self.check = check


class Editor(Generic[WorkT]):
    """The agent that changes a worktree's files. It keeps its memory from one revision to the next."""

    report: WorkT

    def __init__(
        self,
        worktree: TaskWorktree,
        report_type: type[WorkT],
        *brief: Part,
        find_flaw: Callable[[WorkT], str | None] = lambda _: None,
        items: Sequence[FeedbackItem] = (),
    ) -> None:
        self.items = items
        approved = (each for each in worktree.task.earlier.replies if each.item in items)
        self.approved_replies = {(each.item.id, each.outcome): each for each in approved}
        self.on_report: Callable[[], Awaitable[None]] = _nothing
        self.by_code = self._adopted = False
        self.suggested: Checkpoint | None = None
        """The files as verified suggestions made them."""
        self.worktree = worktree
        self.checks: list[CheckRun] = []
        self._find_flaw = find_flaw
        self._conversation = Conversation(
            worktree.task,
            "editor",
            "editor",
            report_type,
            worktree=worktree,
            access=Access.WRITE,
            listens=True,
        )
        commands = "\n".join(
            f"{name}: {command}" for name, command in worktree.task.repo.checks.in_order()
        )
        self.tell(
            *worktree.rules, Material(tag="checks", content=commands or "None are configured.")
        )
        if failed := worktree.prepared.failed_setup:
            self.tell(Material(tag="failed_setup", content=failed.log or failed.detail))
        self.tell(*brief)

    def tell(self, *parts: Part) -> None:
        self.by_code = False
        self._conversation.tell(*parts)

    def adopt(self, report: WorkT) -> None:
        """Code has done the work. The agent is asked only if it comes back."""
        self.report, self.by_code, self._adopted = report, True, True

    @property
    def has_news(self) -> bool:
        unheard = bool(self.worktree.task.status.unheard)
        return unheard if self.by_code else self._conversation.has_news

    @property
    def replies(self) -> tuple[Reply, ...]:
        """As the owner approved them, where they did."""
        drafted = self.report.replies(self.items)
        return tuple(self.approved_replies.get((r.item.id, r.outcome), r) for r in drafted)

    async def work(self) -> None:
        """Act on all that it was told since it last worked, if anything."""
        task = self.worktree.task
        if resume := task.resume:
            task.resume = None
            await self._take_up(resume)
        if self._adopted:
            self._adopted = False
            await self._verify()
        if not self.has_news:
            return
        self.by_code = False
        task.read_outsiders |= task.described_by_outsider
        for attempt in range(1, _TRIES + 1):
            task.enter(
                Phase.EDITING,
                Code.EDITING if attempt == 1 else Code.EDITING_AGAIN.of(count=attempt),
            )
            report = await self._conversation.ask(self._find_flaw)
            self.report = report.without_orders(issues_given(task.request))
            await self.on_report()
            if await self._verify():
                return
        raise ChecksFailed(self.checks[-1])

    async def _verify(self) -> bool:
        if (earlier := self.worktree.task.earlier).checked == self.worktree.workspace.digest:
            self.checks = list(earlier.checks)
            return True
        self.checks = await verify(self.worktree)
        if not self.checks or (last := self.checks[-1]).outcome is not CheckOutcome.FAILED:
            return True
        failure = Material(tag="failed_check", content=last.log or last.detail)
        self.tell(failure, Prompt(name="checks_failed"))
        return False

    async def _take_up(self, resume: Resume) -> None:
        await self._conversation.go_on_from(resume.store_prefix)
        work, patch = resume.unpushed, resume.patch
        if work and work.commit == self.worktree.workspace.commit:
            self.worktree.save(work.checkpoint)
        elif patch := (work.checkpoint.patch if work and work.checkpoint else patch):
            self.tell(Material(tag="your_earlier_diff", content=patch), Prompt(name="branch_moved"))
        if resume.told:
            self.tell(Material(tag="owner_comment", content=resume.told))
        self.tell(Prompt(name="resumed"))


async def _nothing() -> None:
    pass


async def verify(worktree: TaskWorktree) -> list[CheckRun]:
    """Run the checks in order, up to the first that the change breaks."""
    task, runs = worktree.task, list[CheckRun]()
    if not worktree.workspace.has_change:
        return runs
    merge = worktree.workspace.merge
    # The resolution may be what set-up was missing.
    resolution = [(MERGE, "settle the conflicts")] if merge and merge.conflicts else []
    if worktree.prepared.failed_setup and not resolution:
        return [worktree.prepared.failed_setup]
    for name, command in (*resolution, *task.repo.checks.in_order()):
        await task.take_slot()
        task.enter(Phase.VERIFYING, Code.RUNNING_CHECK.of(name=name, command=command))
        job = CheckJob(workspace=worktree.workspace, name=name, command=command)
        checked = await worktree.call(Worktrees.run_check, job, f"{name}: {command}")
        if name in (AUTOFIX, MERGE):
            worktree.save(checked.checkpoint)
        runs.append(checked.run)
        if checked.run.outcome is not CheckOutcome.PASSED:
            task.enter(Phase.VERIFYING, checked.run.result)
        if checked.run.outcome is CheckOutcome.FAILED:
            break
    return runs
