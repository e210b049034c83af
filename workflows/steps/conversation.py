"""Talking to an agent until it hands in a report."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pydantic import ValidationError
from temporalio.exceptions import ActivityError

from activities.contracts.agent import ClaudeCodeRun, Model, Position, ToolRun, Tools, Turn, Turned
from activities.contracts.records import Records, TranscriptCopy
from domain.agent.diff_judge import REQUEST_TAGS
from domain.agent.reports import Report, flaws_in, schema_of
from domain.agent.turns import (
    LONGEST_CALL,
    Access,
    Material,
    Next,
    Part,
    Prompt,
    Role,
    why_given_up,
)
from domain.settings.tasks import Effort
from domain.stored import Stored
from domain.tasks.carried import LastTurn
from domain.tasks.reason import Code
from workflows.calls import BRIEF, USUAL, RetrySettings
from workflows.steps.budget import CapReached as CapReached
from workflows.steps.budget import apply_refusal, payer_of, wait_while_paused
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip, Task

ReportT = TypeVar("ReportT", bound=Report)

# Claude Code comes back this often, so that the task can show its cost and its change.
_RUN_TURNS = 25
_RUN_SECONDS = 600
_SLIPS_FORGIVEN = 2
# On the way to one report. An agent that fills its window more often is going round in circles.
_MOST_RECAPS = 10
_WENT_BACK = Prompt(name="went_back")


class AgentFailed(Skip):
    """The model gave no usable report."""


class Conversation(Generic[ReportT]):
    """The seam between tasks and the agent: `tell` it things, then `ask` for its report."""

    def __init__(
        self,
        task: Task,
        name: str,
        system: str,
        report_type: type[ReportT],
        *,
        worktree: TaskWorktree | None = None,
        access: Access = Access.NONE,
        model: str | None = None,
        follows: "Conversation[Any] | None" = None,
        effort: Effort | None = None,
        listens: bool = False,
        schema: dict[str, Any] | None = None,
    ) -> None:
        """`follows` is asked at the same time, and writes the cached prefix that this one reads.

        One that `listens` gets what the owner tells the task. A `schema` narrows the report's own.
        """
        self._listens = listens
        self._settings = task.settings.agent.but(effort=effort or task.settings.agent.effort)
        self._after = follows._position.transcript if follows else None
        self._task = task
        self._name = name
        self._report_type = report_type
        self._worktree = worktree
        # A conversation without files has no use for the program, whatever the engine.
        self._by_claude_code = self._settings.engine == "claude-code" and access is not Access.NONE
        self._role = Role(
            system=Prompt(name=system),
            access=access,
            model=model or task.settings.agent.model,
            report_schema=schema or schema_of(report_type),
        )
        self._position: Position = Position(transcript=task.new_transcript(name))
        self._unsent: list[Part] = []
        self._is_behind = False
        """The transcript may go on past its position, with work that was given up."""

    @property
    def has_news(self) -> bool:
        return bool(self._unsent or (self._listens and self._task.status.unheard))

    async def go_on_from(self, store_prefix: str) -> None:
        copy = TranscriptCopy(
            from_prefix=store_prefix,
            to=self._position.transcript,
            report_schema=self._role.report_schema,
        )
        length = await self._task.call(Records.copy_transcript, copy, "Take up the transcript")
        self._position = self._position.but(length=length)

    def tell(self, *parts: Part) -> None:
        self._unsent.extend(parts)
        if self._worktree and self._role.access is Access.WRITE:
            materials = (each for each in parts if isinstance(each, Material))
            self._worktree.requests += (each for each in materials if each.tag in REQUEST_TAGS)

    def forget_unsent(self) -> None:
        """Its first message stays, since nothing makes sense without that."""
        if self._position.length:
            self._unsent = []

    def way_back(self) -> Callable[[], None]:
        """Calling the result takes out of an unsent first message all that is added from now on."""
        brief = list(self._unsent)

        def go_back() -> None:
            if not self._position.length:
                self._unsent = brief

        return go_back

    async def ask(self, find_flaw: Callable[[ReportT], str | None] = lambda _: None) -> ReportT:
        """A report that is malformed, or that `find_flaw` objects to, goes back to the agent."""
        await wait_while_paused(self._task)
        await self._task.take_slot()
        for _ in range(_SLIPS_FORGIVEN + 1):
            try:
                report = self._report_type.model_validate(await self._work())
            except ActivityError:
                self._is_behind = True
                raise
            except ValidationError as error:
                flaw: str | None = "; ".join(flaws_in(error))
            else:
                if not (flaw := find_flaw(report)):
                    return report
            self.tell(Material(tag="flaw", content=flaw or ""), Prompt(name="report_flawed"))
        raise AgentFailed(Code.REPORT_UNUSABLE, detail=(flaw or "")[:1500])

    async def _work(self) -> dict[str, Any] | None:
        slips = recaps = 0
        while (turned := await self._take_turn()).next is not Next.READ_REPORT:
            if turned.turns > 1:  # Tools ran in between.
                slips = 0
            if turned.refusal:
                await apply_refusal(self._task, turned.refusal)
            elif turned.next is Next.GO_ON:
                continue
            elif turned.next is Next.START_OVER:
                recaps += 1
                if recaps > _MOST_RECAPS:
                    raise AgentFailed(why_given_up(turned.stop_reason))
            elif turned.next is Next.RUN_TOOLS and self._worktree:
                if not self._by_claude_code:
                    await self._run_tools(self._worktree, turned.doing)
                slips = 0
            elif turned.next is Next.GIVE_UP or slips == _SLIPS_FORGIVEN:
                raise AgentFailed(why_given_up(turned.stop_reason))
            else:
                slips += 1
                unusable = turned.next is Next.ASK_AGAIN
                self.tell(Prompt(name="reply_unusable" if unusable else "report_missing"))
        return turned.report

    async def _take_turn(self) -> Turned:
        task = self._task
        await wait_while_paused(task)
        if cap := task.used.cap_reached(task.settings):
            raise CapReached(cap)
        if self._is_behind:
            await self._move_to_the_end()
        earlier = None if self._position.length else self._go_back_to_the_last_turn()
        if self._listens and not earlier:
            self.tell(*task.pass_on_told())
            task.approvals.outdate_carried()
        turn = Turn(
            position=self._position,
            role=None if self._position.length else self._role,
            message=tuple(self._unsent),
            settings=self._settings,
            payer=payer_of(task),
            after=None if self._position.length else self._after,
            patch=self._patch,
        )
        if self._worktree and self._by_claude_code:
            turned = await self._run_claude_code(self._worktree, turn)
        else:
            attempts = (BRIEF if task.can_do_without_model else USUAL).attempts
            retries = RetrySettings(attempts, timeout=LONGEST_CALL)
            turned = await task.call(Model.take_turn, turn, f"{self._name}: think", retries)
        self._position, self._unsent = turned.position, []
        if not (earlier and earlier.paid):
            task.used = task.used.plus(
                turns=turned.turns, seconds=turned.seconds, dollars=turned.cost
            )
        task.update(cost=round(task.used.dollars, 6))
        if turned.cancelled:
            raise asyncio.CancelledError
        return turned

    @property
    def _patch(self) -> Stored | None:
        if not self._worktree or self._role.access is not Access.WRITE:
            return None
        checkpoint = self._worktree.workspace.checkpoint
        return checkpoint.patch if checkpoint else None

    async def _move_to_the_end(self) -> None:
        """An entry is written once, so a new message in the place of a stored one would be lost."""
        transcript, self._is_behind = self._position.transcript, False
        if not self._position.length:
            self._position = Position(transcript=self._task.new_transcript(self._name))
            return
        length = await self._task.call(Records.count_entries, transcript, "Find the last entry")
        self._position = self._position.but(length=length)
        if _WENT_BACK not in self._unsent:
            self._unsent.insert(0, _WENT_BACK)

    def _go_back_to_the_last_turn(self) -> LastTurn | None:
        """After a migration. A turn that is taken again returns its stored reply."""
        if turn := self._task.last_turn_of(self._name, self._unsent):
            self._position = Position(transcript=turn.transcript, length=turn.length)
            self._unsent, self._after = list(turn.message), None
            self._is_behind = turn.is_behind
            if turn.files and self._worktree:
                self._worktree.restore(turn.files)
        return turn

    async def _run_claude_code(self, worktree: TaskWorktree, turn: Turn) -> Turned:
        used, limits = self._task.used, turn.settings
        instruction = self._task.request.instruction
        is_command = instruction.startswith("/") and self._role.system.name in ("editor", "routine")
        job = ClaudeCodeRun(
            command=instruction if is_command and turn.role else "",
            turn=turn,
            workspace=worktree.workspace,
            access=self._role.access,
            model=self._role.model,
            turns=min(_RUN_TURNS, limits.max_turns - used.turns),
            seconds=min(_RUN_SECONDS, limits.max_time.total_seconds() - used.seconds),
        )
        turned = await worktree.call(Tools.run_claude_code, job, f"{self._name}: Claude Code")
        if self._role.access is Access.WRITE:
            worktree.save(turned.checkpoint)
        return turned

    async def _run_tools(self, worktree: TaskWorktree, doing: str) -> None:
        run = ToolRun(position=self._position, workspace=worktree.workspace)
        ran = await worktree.call(Tools.run_tools, run, f"{self._name}: {doing}")
        self._position = ran.position
        self._task.used = self._task.used.plus(seconds=ran.seconds)
        if self._role.access is Access.WRITE:
            worktree.save(ran.checkpoint)
