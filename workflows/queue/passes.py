"""What the queue's schedules run, besides collecting."""

from temporalio import workflow
from temporalio.exceptions import FailureError

from activities.contracts.github import GitHub
from activities.contracts.queue import (
    EXECUTE,
    RECONCILE,
    Board,
    Comparison,
    Dispatch,
    Executed,
    Leftovers,
    Order,
    Reconciled,
    Sweep,
)
from domain.github.repository import Repository
from domain.queue.mirror import BoardQuery
from domain.queue.reconcile import compare, needs_its_pull_request, should_have_a_workflow
from domain.queue.ticket import Ticket
from domain.settings import Settings
from workflows.calls import BRIEF, call, cause_of
from workflows.steps.trust import look_for_reverts

_MOST_GITHUB_FAILURES = 3


@workflow.defn(name=EXECUTE)
class Execute:
    @workflow.run
    async def run(self, order: Order) -> Executed:
        return await call(Dispatch.run_pass, order, order.settings)


@workflow.defn(name=RECONCILE)
class Reconcile:
    def __init__(self) -> None:
        self._unchecked: list[str] = []

    @workflow.run
    async def run(self, comparison: Comparison) -> Reconciled:
        settings = comparison.order.settings
        tickets = await call(Dispatch.read_tickets, settings, settings)
        tickets = [each for each in tickets if each.work.scope == settings.scope]
        tickets += await self._rows_besides(tickets, settings)
        running = [ticket for ticket in tickets if should_have_a_workflow(ticket)]
        runs = await call(Dispatch.look_up_runs, running, settings) if running else {}
        repairs = tuple(compare(tickets, runs, await self._closed(tickets, settings)))
        if comparison.fix and repairs:
            order = comparison.order.model_copy(update={"only": (), "repairs": repairs})
            if trouble := (await call(Dispatch.run_pass, order, settings)).board_trouble:
                self._unchecked.append(f"the board will show the repairs later: {trouble}")
        await self._look_for_reverts(settings)
        sweep = Sweep(settings=settings, remove=comparison.fix)
        leftovers = await call(Leftovers.sweep_leftovers, sweep, settings)
        return Reconciled(
            findings=(*(repair.finding for repair in repairs), *leftovers),
            fixed=comparison.fix,
            unchecked=tuple(self._unchecked),
        )

    async def _look_for_reverts(self, settings: Settings) -> None:
        for slug in (key for key in settings.repos if not key.startswith("/")):
            try:
                await look_for_reverts(Repository(slug=slug), settings)
            except FailureError as failure:
                self._unchecked.append(f"reverts in {slug}: {cause_of(failure, 'GitHub')}")

    async def _rows_besides(self, tickets: list[Ticket], settings: Settings) -> list[Ticket]:
        if not settings.notion.database:
            return []
        query = BoardQuery.of(settings, tickets, in_progress_too=True)
        try:
            reading = await call(Board.read_board, query, settings, retries=BRIEF)
        except FailureError as failure:
            self._unchecked.append(f"the board: {cause_of(failure, 'the board')}")
            return []
        known = {ticket.id for ticket in tickets}
        return [row for row in reading.rows if row.id not in known]

    async def _closed(self, tickets: list[Ticket], settings: Settings) -> dict[str, str]:
        pulls = dict.fromkeys(each.pull_request for each in tickets if needs_its_pull_request(each))
        closed, failures_in_a_row = dict[str, str](), 0
        for pull in filter(None, pulls):
            try:
                state = (await call(GitHub.read_pull_request, pull, settings, retries=BRIEF)).state
            except FailureError as failure:
                self._unchecked.append(f"{pull}: {cause_of(failure, 'GitHub')}")
                if (failures_in_a_row := failures_in_a_row + 1) == _MOST_GITHUB_FAILURES:
                    self._unchecked.append("any other pull requests")
                    break
            else:
                failures_in_a_row = 0
                if state != "open":
                    closed[str(pull)] = state
        return closed
