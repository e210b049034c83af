"""One per installation: holds the tickets, starts their tasks, and keeps the board up to date.

Its chores run side by side, so that an outage of the board or GitHub holds up no task.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.contracts.github import FeedbackQuery, GitHub
from activities.contracts.queue import (
    QUEUE,
    Cancellation,
    Dispatch,
    Executed,
    Order,
    QueueState,
    Started,
    Starting,
)
from domain.queue.ledger import BEHIND, Tickets
from domain.queue.plan import LeftRow, plan_pass, still_waiting
from domain.queue.ticket import Arrival, Progress, Stage, Ticket
from domain.queue.trigger import feedback_keys
from domain.settings import Settings
from domain.slack.notices import ending_notice
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from workflows.calls import BRIEF, call, until_it_works
from workflows.queue.admission import BATCH, Admission
from workflows.queue.board import BoardKeeper
from workflows.steps.notify import post_to_slack

_MOST_CARRIED = 500
_MOST_SHOWN = 2000


@workflow.defn(name=QUEUE)
class Queue:
    @workflow.init
    def __init__(self, state: QueueState) -> None:
        self._ledger = Tickets(state.settings, state.tickets)
        self._board = BoardKeeper(self._ledger, state.ui_url)
        self._admission = Admission(self._ledger, state.arrivals)
        self._pass_wanted = state.pass_wanted
        self._gives_way = False
        self._passes = 0
        self._busy = 0
        self._starting = False
        self._endings = 0
        self._begun: list[list[Started]] = []

    @workflow.run
    async def run(self, state: QueueState) -> None:
        chores = [
            self._keep_at(self._admission.has_work, self._admission.work),
            self._keep_at(self._due, self._start),
            self._keep_at(self._to_cancel, self._cancel),
            self._keep_at(
                lambda: not self._is_long() and self._to_check(), self._look_for_more_feedback
            ),
            self._keep_at(self._untold, self._tell_owner),
            self._keep_at(self._board.has_work, self._board.work),
            self._keep_at(lambda: self._pass_wanted and not self._is_long(), self._wanted_pass),
            self._board.wake_after_failures(),
            self._renew(),
        ]
        self._gives_way = workflow.patched("renew-under-load")
        if state.bounded:
            self._admission.bound()
        await asyncio.gather(*chores)

    @workflow.signal
    def arrive(self, settings: Settings, arrivals: list[Arrival]) -> None:
        self._ledger.settings = settings
        self._admission.arrivals += arrivals

    @workflow.signal
    def progress(self, progress: Progress) -> None:
        self._endings += progress.task.status.ended
        self._ledger.note(progress, workflow.now())

    @workflow.signal
    def execute_soon(self, order: Order) -> None:
        self._obey(order)
        self._pass_wanted = True

    @workflow.update
    async def execute(self, order: Order) -> Executed:
        self._obey(order)
        executed = await self._pass(order.only)
        await self._board.catch_up(unless=self._is_long)
        return executed.model_copy(update={"board_trouble": self._board.trouble})

    @workflow.update
    async def catch_up(self) -> None:
        """Returns once all that has arrived is taken in, and all that is due is started."""
        await workflow.wait_condition(
            lambda: not (self._admission.has_work() or self._due() or self._starting)
        )

    @workflow.query
    def state(self) -> QueueState:
        """Of a flood that is still being taken in, only as much as a reply can hold."""
        return self._state(self._admission.arrivals[:_MOST_SHOWN])

    def _state(self, arrivals: list[Arrival]) -> QueueState:
        return QueueState(
            settings=self._ledger.settings,
            ui_url=self._board.ui_url,
            arrivals=tuple(arrivals),
            tickets=tuple(self._ledger),
            pass_wanted=self._pass_wanted,
            bounded=self._ledger.bounded,
        )

    def _obey(self, order: Order) -> None:
        self._ledger.settings = order.settings
        self._board.ui_url = order.ui_url or self._board.ui_url
        for repair in order.repairs:
            repair.apply(self._ledger, workflow.now())

    def _is_long(self) -> bool:
        """Passes then give way. While they overlapped, the history would grow without end."""
        return self._gives_way and workflow.info().is_continue_as_new_suggested()

    def _is_renewing(self) -> bool:
        return (
            workflow.info().is_continue_as_new_suggested()
            and workflow.all_handlers_finished()
            and not self._passes
            # A flood is taken in or shelved first: it would not fit into the next run's input.
            and not (self._gives_way and len(self._admission.arrivals) > _MOST_CARRIED)
        )

    async def _renew(self) -> None:
        while self._busy or not self._is_renewing():
            await workflow.wait_condition(lambda: not self._busy and self._is_renewing())
        workflow.continue_as_new(self._state(self._admission.arrivals))

    async def _keep_at(
        self, has_work: Callable[[], object], step: Callable[[], Awaitable[None]]
    ) -> None:
        while True:
            await workflow.wait_condition(lambda: bool(has_work()) and not self._is_renewing())
            if has_work():  # Another chore may have run since the condition held.
                self._busy += 1
                await step()
                self._ledger.drop_finished(workflow.now())
                self._busy -= 1

    async def _wanted_pass(self) -> None:
        self._pass_wanted = False
        await self._pass(None)

    async def _pass(self, only: tuple[str, ...] | None) -> Executed:
        ledger, begun = self._ledger, list[Started]()
        self._passes += 1
        self._begun.append(begun)
        self._admission.bound()
        await workflow.wait_condition(lambda: not self._admission.has_work())
        await self._note_silent_endings()
        reading = await self._board.read()
        for ticket, obstacle in plan_pass(ledger, only):
            ledger.let_start(ticket, unless=obstacle)
        await workflow.wait_condition(lambda: not self._due() and not self._starting)
        left, ready = still_waiting(ledger, only, reading.left)
        if self._admission.has_backlog and ledger.is_full:
            full = Reason(code=Code.QUEUE_FULL, count=len(ledger.tickets))
            left += (LeftRow(title="The backlog", why=say(full)),)
        ledger.drop_finished(workflow.now())
        self._begun = [each for each in self._begun if each is not begun]
        self._passes -= 1
        return Executed(started=tuple(begun), left=left, ready=ready)

    async def _note_silent_endings(self) -> None:
        """A workflow that was terminated could not report."""
        if running := [t for t in self._ledger if t.stage is Stage.RUNNING and t.run_id]:
            runs = await until_it_works(Dispatch.look_up_runs, running, self._ledger.settings)
            for run in runs.values():
                if run.task.status.ended and any(t.run_id == run.run_id for t in self._ledger):
                    self.progress(run)

    def _due(self) -> list[Ticket]:
        return [ticket for ticket in self._ledger if ticket.due]

    async def _start(self) -> None:
        ledger, batch, endings = self._ledger, self._due()[:BATCH], self._endings
        for ticket in batch:
            ledger.begin(ticket)
        self._starting = True
        starting = Starting(settings=ledger.settings, tickets=tuple(batch))
        starts = await until_it_works(Dispatch.ensure_started, starting, ledger.settings)
        self._starting = False
        for ticket, start in zip(batch, starts, strict=True):
            work = ticket.work
            if start.run_id:
                ledger.started(ticket.id, start.run_id)
                line = Started(
                    title=work.title,
                    task_id=work.task_id,
                    run_id=start.run_id,
                    page_id=ticket.page_id,
                )
                for begun in self._begun:
                    begun.append(line)
            elif start.needless:
                ledger.needless(ticket, start.needless)
            elif start.why:
                ledger.not_started(ticket.id, start.why)
                if start.why.code is BEHIND.code and endings != self._endings:
                    ledger.start_those_behind(work.task_id)  # That task may have ended meanwhile.

    def _to_cancel(self) -> list[Ticket]:
        running = (t for t in self._ledger if t.stage is Stage.RUNNING and t.run_id)
        return [ticket for ticket in running if ticket.closing and not ticket.cancel_sent]

    async def _cancel(self) -> None:
        ticket = self._to_cancel()[0]
        self._ledger.put(ticket.but(cancel_sent=True))
        if ticket.run_id and ticket.closing:
            why = ticket.closing.why
            given = why.code if why.code is Code.ALERT_RECOVERED else ticket.closing.reason
            order = Cancellation(task_id=ticket.work.task_id, run_id=ticket.run_id, reason=given)
            await until_it_works(Dispatch.cancel_run, order, self._ledger.settings)

    def _untold(self) -> list[Ticket]:
        return [ticket for ticket in self._ledger if ticket.owner_to_be_told]

    async def _tell_owner(self) -> None:
        ticket, settings = self._untold()[0], self._ledger.settings
        self._ledger.put(ticket.but(owner_to_be_told=False))
        if notice := ending_notice(ticket.ending(), settings.language):
            await post_to_slack(settings, f"ended/{ticket.mark}", notice)

    def _to_check(self) -> list[Ticket]:
        return [ticket for ticket in self._ledger if ticket.stage is Stage.CHECKING]

    async def _look_for_more_feedback(self) -> None:
        """What came mid-task, or did not fit into it, is a new round."""
        batch = self._to_check()[:BATCH]
        if lag := self._ledger.settings.worker.write_lag:
            await workflow.sleep(lag, summary="Let the replies show")
        rests = await asyncio.gather(*map(self._still_open, batch))
        for ticket, rest in zip(batch, rests, strict=True):
            if arrival := ticket.follow_up(rest, workflow.uuid4().hex):
                self._admission.arrivals.append(arrival)
            self._ledger.checked(ticket.id)

    async def _still_open(self, ticket: Ticket) -> tuple[str, ...] | None:
        settings, pull = self._ledger.settings, ticket.pull_request
        if pull and ticket.progress:
            query = FeedbackQuery(
                pull_request=pull,
                allow=settings.of(pull.repository).allow_feedback_from,
                store_prefix=ticket.progress.task.store_prefix,
            )
            with suppress(FailureError):
                feedback = await call(GitHub.read_feedback, query, settings, retries=BRIEF)
                return feedback_keys(pull, feedback.items)
        return None
