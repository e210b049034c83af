"""One per installation: keeps the books that the caps are held against."""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ApplicationError

from activities.contracts.budget import DAY_MEMO, LEDGER, MUST_WAIT
from domain.agent.turns import LONGEST_CALL
from domain.tasks.budget import Allowance, Books, PushAsk, Reset, Settlement, SpendRequest
from domain.tasks.leases import Claim
from workflows.coordinator import abandoned

_REVIEW_EVERY = timedelta(seconds=30)


@workflow.defn(name=LEDGER)
class Ledger:
    """No handler waits: the server allows ten updates in flight, and callers can ask again."""

    @workflow.init
    def __init__(self, books: Books) -> None:
        self._books = books

    @workflow.run
    async def run(self, books: Books) -> None:
        self._show()
        is_long = workflow.info().is_continue_as_new_suggested
        while not is_long():
            await workflow.wait_condition(lambda: is_long() or bool(self._books.reserved))
            await self._expire_abandoned()
            with suppress(TimeoutError):
                await workflow.wait_condition(is_long, timeout=_REVIEW_EVERY)
        await workflow.wait_condition(workflow.all_handlers_finished)
        # A new run inherits no upserted memo, and would show nothing until a worker takes it up.
        workflow.continue_as_new(self._books, memo={DAY_MEMO: self._books.day})

    @workflow.update
    def reserve(self, ask: SpendRequest) -> Allowance:
        before = self._books.day
        answer = self._books.reserve(ask)
        if self._books.day != before:
            self._show()
        return answer

    @reserve.validator
    def _has_its_turn(self, ask: SpendRequest) -> None:
        """A rejection leaves no history, however often a waiting call asks."""
        if self._books.must_wait(ask):
            raise ApplicationError("other calls hold what is left", type=MUST_WAIT)

    @workflow.signal
    def settle(self, settlement: Settlement) -> None:
        self._books.settle(settlement)
        self._show()

    @workflow.update
    def reserve_push(self, ask: PushAsk) -> bool:
        return self._books.reserve_push(ask)

    @workflow.signal
    def reset(self, what: Reset) -> None:
        self._books.reset(what)
        self._show()

    @workflow.query
    def books(self) -> Books:
        return self._books

    def _show(self) -> None:
        # The memo can be read while no worker runs, which a query cannot.
        workflow.upsert_memo({DAY_MEMO: self._books.day})

    async def _expire_abandoned(self) -> None:
        """Nobody will say what these calls cost, so they are charged in full."""
        now = workflow.now()
        old = [each for each in self._books.reserved.values() if now - each.at >= _REVIEW_EVERY]
        if not old:
            return
        claims = [
            Claim(id=r.id, resource=LEDGER, capacity=1, workflow_id=r.workflow_id, run_id=r.run_id)
            for r in old
        ]
        dead = await abandoned(claims)
        for each in old:
            if each.id in dead or now - each.at > LONGEST_CALL:
                self.settle(Settlement(id=each.id, dollars=None))
