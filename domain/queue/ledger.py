"""The open tickets, and what each event does to them."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta

from domain.queue.belonging import is_allowed, is_same_scope
from domain.queue.ticket import (
    FLOOD,
    MOST_OPEN_ALERTS,
    Arrival,
    Closing,
    Progress,
    Stage,
    Terms,
    Ticket,
    Work,
)
from domain.settings import Settings
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, Status, TaskStatus

BEHIND = Reason(code=Code.BEHIND_OPEN_TASK)
MOST_OPEN = 400
"""The queue's state travels as one payload, so further work waits in the store."""

# An ending that the board refuses for good must not stay in the queue's state for good.
_WORTH_WRITING = timedelta(days=14)


class Tickets:
    def __init__(self, settings: Settings, tickets: Iterable[Ticket] = ()) -> None:
        self.settings = settings
        self.tickets = {ticket.id: ticket for ticket in tickets}
        self.bounded = False
        """Floods are folded and ended alerts go to the store. Runs of format v1 did neither."""

    def __iter__(self) -> Iterator[Ticket]:
        return iter(list(self.tickets.values()))

    @property
    def has_board(self) -> bool:
        return self.settings.board.database is not None

    def is_mine(self, ticket: Ticket) -> bool:
        return is_same_scope(ticket.work.scope, self.settings.scope)

    def put(self, ticket: Ticket) -> None:
        before = self.tickets.get(ticket.id)
        if before and not ticket.dirty and before.view() != ticket.view():
            # Another installation's row is written once, and after that only to withdraw it.
            ticket = ticket.but(dirty=self.is_mine(ticket) or not ticket.is_open)
        self.tickets[ticket.id] = ticket

    @property
    def is_full(self) -> bool:
        return len(self.tickets) >= MOST_OPEN

    def finished(self, now: datetime) -> Iterator[Ticket]:
        """Those with nothing left to do or to write."""
        for ticket in self:
            over = ticket.stage is Stage.ENDED or (
                ticket.stage is Stage.WAITING and not self.is_mine(ticket)
            )
            failure = None if ticket.is_open else ticket.write_failure
            given_up = failure and now - failure.since > _WORTH_WRITING
            unwritten = ticket.dirty and self.has_board and not given_up
            if over and not (unwritten or ticket.owner_to_be_told):
                yield ticket

    def drop_finished(self, now: datetime) -> None:
        """An alert is kept to know its repeats: here until it is put in the store."""
        for ticket in list(self.finished(now)):
            firing = ticket.firing_until is not None and ticket.firing_until > now
            if not (firing or (self.bounded and ticket.work.kind is Kind.ALERT_TRIAGE)):
                del self.tickets[ticket.id]

    def admit(self, ticket_id: str, arrival: Arrival, now: datetime) -> None:
        """Take in a cause that is new."""
        work = arrival.work
        ticket = Ticket(
            id=ticket_id, work=work, origin="trigger", created_at=now, keys=arrival.keys
        )
        if arrival.request:
            self._admit_command(ticket.but(request=arrival.request))
            return
        if work.kind is Kind.ALERT_TRIAGE:
            self._admit_alert(ticket, now, recovery=arrival.recovery)
            return
        same = [
            each
            for each in self
            if (each.work.task_id, each.work.scope) == (work.task_id, work.scope)
            and each.is_open
            and not each.closing
            and each.origin != "hand"
        ]
        if waiting := next((each for each in same if each.stage is Stage.WAITING), None):
            self.put(_with_keys(waiting, arrival.keys))
            return
        if same and work.kind is Kind.REVIEW_FIX:
            # The task may yet read it. GitHub is asked once it has ended.
            self.put(_with_keys(same[0], arrival.keys).but(more_feedback=True))
            return
        self.put(ticket)
        if arrival.due:
            self.clear_to_start(ticket)

    def _admit_command(self, ticket: Ticket) -> None:
        """It starts the waiting ticket that asks the same, or else one like a task started by hand."""
        twins = (t for t in self if t.stage is Stage.WAITING and self.is_mine(t))
        if twin := next((each for each in twins if each.work.repeats(ticket.work)), None):
            self.clear_to_start(_with_keys(twin, ticket.keys).but(request=ticket.request))
        else:
            self.clear_to_start(ticket.model_copy(update={"origin": "hand"}))

    def _admit_alert(self, ticket: Ticket, now: datetime, *, recovery: bool) -> None:
        until = now + self.settings.queue.fold_alerts_for
        place = ticket.work.repository
        alerts = [each for each in self.tickets.values() if each.work.kind is Kind.ALERT_TRIAGE]
        firing = _firing(alerts, ticket.work, now)
        crowd = sum(each.is_open and each.work.repository == place for each in alerts)
        if self.bounded and crowd >= MOST_OPEN_ALERTS and not (firing or recovery):
            ticket = ticket.but(work=ticket.work.as_flood(self.settings))
            firing = _firing(alerts, ticket.work, now)
        if recovery:
            for each in firing:
                self.put(each.but(recovered=True, firing_until=None))
                self.close(each.id, Closing.of(Reason(code=Code.ALERT_RECOVERED), Status.COMPLETED))
        elif firing:
            self.put(firing[-1].but(repeats=firing[-1].repeats + 1, firing_until=until))
        else:
            self.put(ticket.but(firing_until=until))

    def take_row(self, row: Ticket) -> None:
        """Take in a pending row, as the board has it now."""
        known = self.tickets.get(row.id)
        if known and known.page_id is None:
            self.put(known.but(page_id=row.page_id, dirty=True))
        elif known and known.stage is Stage.WAITING:
            if row.origin == known.origin:  # Or else the row says less than its trigger did.
                self.put(known.but(work=row.work, stage=row.stage, closing=row.closing))
        elif known and known.shown is Status.PENDING:
            return
        elif known and known.stage is not Stage.ENDED:
            self.apply_refusal(known.id, Status.PENDING)
        elif row.is_open and any(
            each.is_open and not each.closing and each.work.repeats(row.work) for each in self
        ):
            closing = Closing.of(Reason(code=Code.DUPLICATE, name=row.work.task_id))
            self.put(row.but(stage=Stage.ENDED, closing=closing))
        else:
            self.put(row)

    def apply_refusal(self, ticket_id: str, status: Status | None) -> None:
        """The row's status is not the one that Toban left there. None is one that it does not know."""
        ticket = self.tickets[ticket_id].but(shown=status, edited=True)
        if not self.is_mine(ticket) or (
            ticket.stage is Stage.WAITING and status in (None, Status.IN_PROGRESS)
        ):
            # Somebody else has taken it on.
            self.tickets[ticket_id] = ticket.but(stage=Stage.ENDED, due=False, dirty=False)
        elif status is Status.IN_PROGRESS:
            # This may be Toban's own write, whose answer was lost.
            self.put(ticket.but(edited=False, dirty=True))
        elif status is Status.PENDING and ticket.stage is Stage.ENDED:
            self.put(ticket.reopened())
        else:
            self.put(ticket)
            if status and status.ended:
                self.close(
                    ticket_id, Closing.of(Reason(code=Code.SET_ON_BOARD, name=status), status)
                )

    def close(self, ticket_id: str, closing: Closing) -> None:
        """A running task is cancelled first."""
        ticket = self.tickets[ticket_id]
        if ticket.is_open and (ticket.new_terms or not ticket.closing):
            stage = Stage.ENDED if ticket.stage is Stage.WAITING else ticket.stage
            self.put(ticket.but(closing=closing, stage=stage, due=False, new_terms=None))

    def amend(self, ticket_id: str, terms: Terms) -> None:
        """A task's input is frozen, so it is cancelled and started again."""
        ticket = self.tickets[ticket_id]
        if ticket.terms and (change := terms.change_from(ticket.terms)):
            self.put(ticket.but(closing=Closing.of(change), new_terms=terms))

    def obstacle(self, ticket: Ticket, busy: Collection[str]) -> Reason | None:
        """Why a waiting ticket cannot start, if it cannot. `busy` are the ids of tasks ahead of it."""
        work = ticket.work
        if not self.is_mine(ticket):
            return Reason(code=Code.OTHER_SCOPE, name=work.scope, detail=self.settings.scope)
        if work.repository and not (ticket.request or is_allowed(self.settings, work.repository)):
            return Reason(code=Code.NOT_ALLOWED, name=work.repository.name)
        return BEHIND if work.task_id in busy and not ticket.due else None

    def busy(self) -> set[str]:
        ahead = (each for each in self.tickets.values() if each.stage is Stage.RUNNING or each.due)
        return {each.work.task_id for each in ahead}

    def clear_to_start(self, ticket: Ticket) -> None:
        self.let_start(ticket, self.obstacle(ticket, self.busy()))

    def let_start(self, ticket: Ticket, unless: Reason | None) -> None:
        if not unless:
            self.put(ticket.but(due=True))
        elif self.is_mine(ticket):
            self.put(ticket.but(due=False).waiting_for(unless))

    def begin(self, ticket: Ticket) -> None:
        """Before the start is known to have worked, so that a closing meanwhile cancels it."""
        self.put(ticket.but(stage=Stage.RUNNING, due=False))

    def started(self, ticket_id: str, run_id: str) -> None:
        if (ticket := self.tickets.get(ticket_id)) and ticket.stage is Stage.RUNNING:
            self.put(ticket.but(run_id=run_id).waiting_for(None))

    def not_started(self, ticket_id: str, why: Reason) -> None:
        if (ticket := self.tickets.get(ticket_id)) and ticket.stage is Stage.RUNNING:
            waiting = ticket.but(stage=Stage.WAITING, more_feedback=False).waiting_for(why)
            self.put(_ended_or_retried(ticket) if ticket.closing else waiting)

    def needless(self, asked: Ticket, closing: Closing) -> None:
        """Its task was not started, because an earlier one had read all its feedback."""
        self.not_started(asked.id, BEHIND)
        if (ticket := self.tickets.get(asked.id)) and ticket.keys == asked.keys:
            self.close(ticket.id, closing)
        self.start_those_behind(asked.work.task_id)

    def note(self, progress: Progress, now: datetime) -> None:
        """Hear how a task stands. One that was started by hand gets a row too."""
        ticket = next(
            (t for t in self if progress.run_id == t.run_id or progress.mark == t.mark), None
        )
        ended = progress.task.status.ended
        if ticket is None:
            if self.has_board and not progress.mark and progress.deserves_a_row:
                self.put(Ticket.by_hand(progress, now))
        elif ticket.is_open and (
            ended or not ticket.progress or ticket.progress.sequence < progress.sequence
        ):
            # A waiting ticket's task may have been started for it, by a client that gave its mark.
            ticket = ticket.but(stage=Stage.RUNNING, due=False).waiting_for(None)
            ticket = ticket.but(
                progress=progress, run_id=progress.run_id, owner_to_be_told=progress.silent
            )
            self.put(_after_its_task(ticket, progress.task) if ended else ticket)
        if ended:
            self.start_those_behind(progress.task.id)

    def checked(self, ticket_id: str) -> None:
        if (ticket := self.tickets.get(ticket_id)) and ticket.stage is Stage.CHECKING:
            self.put(_ended_or_retried(ticket))
            self.start_those_behind(ticket.work.task_id)

    def let_go(self, page_id: str | None) -> None:
        """The row was given to another scope before it started."""
        for ticket in self:
            if ticket.page_id == page_id and ticket.stage is Stage.WAITING and self.is_mine(ticket):
                self.apply_refusal(ticket.id, None)

    def start_those_behind(self, task_id: str) -> None:
        for ticket in self:
            behind = ticket.stage is Stage.WAITING and ticket.why and ticket.why.code is BEHIND.code
            if behind and ticket.work.task_id == task_id:
                self.clear_to_start(ticket)


def _firing(alerts: Iterable[Ticket], work: Work, now: datetime) -> list[Ticket]:
    return [
        each
        for each in alerts
        if each.work.key == work.key
        and (work.key != FLOOD or each.work.repository == work.repository)
        and not each.recovered
        and (each.is_open or (each.firing_until and each.firing_until > now))
    ]


def _with_keys(ticket: Ticket, keys: Iterable[str]) -> Ticket:
    return ticket.but(keys=tuple(dict.fromkeys((*ticket.keys, *keys))))


def _after_its_task(ticket: Ticket, task: TaskStatus) -> Ticket:
    after = _ended_or_retried(ticket)
    from_queue = (
        ticket.work.kind is Kind.REVIEW_FIX and ticket.origin != "hand" and not ticket.work.asked_in
    )
    completed = task.status is Status.COMPLETED and not ticket.closing
    # What joined a task before it began is cancelled with it.
    called_off = not task.worked_on and task.code in (Code.CANCELLED, Code.CALLED_OFF)
    check = from_queue and (completed or (ticket.more_feedback and not called_off))
    return after.but(stage=Stage.CHECKING) if check and not after.is_open else after


def _ended_or_retried(ticket: Ticket) -> Ticket:
    """A row that was set to pending while its task ran is run again, as is one with new terms."""
    again, why = ticket.edited and ticket.shown is Status.PENDING, BEHIND
    if terms := ticket.new_terms:
        again = again or not (ticket.edited or ticket.view().status is Status.COMPLETED)
        if ticket.closing and not is_same_scope(terms.scope, ticket.work.scope):
            why = ticket.closing.why
        work = ticket.work.model_copy(update={"scope": terms.scope, "min_risk": terms.risk})
        ticket = ticket.but(work=work, new_terms=None)
    if again:
        return ticket.reopened().but(shown=ticket.shown).waiting_for(why)
    return ticket.but(stage=Stage.ENDED)
