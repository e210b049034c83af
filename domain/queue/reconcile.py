"""Where the board, Temporal and GitHub disagree, and what puts it right."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from typing import Self

from domain.queue.ticket import Progress, Stage, Ticket
from domain.queue.tickets import Tickets
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, Status
from domain.value import Value


class Problem(StrEnum):
    STUCK_ROW = "stuck_row"
    STALE_ROW = "stale_row"
    DUPLICATE = "duplicate"
    CLOSED_PULL_REQUEST = "closed_pull_request"
    LEFTOVER_WORKTREE = "leftover_worktree"
    LEFTOVER_FILES = "leftover_files"


class Mismatch(Value):
    problem: Problem
    subject: str
    detail: str


class Repair(Value):
    """The ticket ends as its task did, or else is skipped for the finding's reason."""

    problem: Problem
    ticket: Ticket
    detail: str
    why: Reason | None = None
    ending: Progress | None = None

    @classmethod
    def skipping(cls, problem: Problem, ticket: Ticket, code: Code, name: object = "") -> Self:
        why = Reason(code=code, name=str(name))
        return cls(problem=problem, ticket=ticket, detail=say(why), why=why)

    @property
    def finding(self) -> Mismatch:
        work = self.ticket.work
        return Mismatch(
            problem=self.problem, subject=work.task_id or work.title, detail=self.detail
        )

    def apply(self, tickets: Tickets, now: datetime) -> None:
        known = tickets.setdefault(self.ticket.id, self.ticket)
        moved_on = (known.attempt, known.run_id) != (self.ticket.attempt, self.ticket.run_id)
        if moved_on or not known.is_open:
            return  # Every pass tries to write the row of one that has ended.
        if self.ending:
            tickets.put(replace(known, run_id=self.ending.run_id))
            tickets.note(self.ending, now)
        elif self.why:
            tickets.close(known.id, self.why)
            # A task that is cancelled tells its owner itself.
            if self.problem is Problem.STUCK_ROW or known.stage is Stage.WAITING:
                tickets.put(replace(tickets[known.id], stage=Stage.ENDED, owner_to_be_told=True))


def should_have_a_workflow(ticket: Ticket) -> bool:
    """Not one that is being started this moment."""
    begun = ticket.run_id is not None or ticket.row.shown is Status.IN_PROGRESS
    return ticket.stage is Stage.RUNNING and begun


def needs_its_pull_request(ticket: Ticket) -> bool:
    """A person may well ask for a review of one that is merged."""
    return ticket.is_open and not (ticket.origin == "hand" and ticket.work.kind is Kind.PR_REVIEW)


def compare(
    tickets: Sequence[Ticket], runs: Mapping[str, Progress], closed: Mapping[str, str]
) -> Iterator[Repair]:
    """`runs` is by ticket id, and `closed` has the state of each pull request that is not open."""
    sound = defaultdict[str, list[Ticket]](list)
    for ticket in sorted(tickets, key=lambda each: (each.stage is Stage.WAITING, each.created_at)):
        run, state = runs.get(ticket.id), closed.get(str(ticket.pull_request))
        running = should_have_a_workflow(ticket)
        if ticket.row.discard:
            yield Repair.skipping(Problem.DUPLICATE, ticket, Code.SECOND_ROW)
        elif not ticket.is_open:
            if ticket.row.dirty and ticket.row.failure:
                detail = f"its row does not show its ending: {ticket.row.failure.cause}"
                yield Repair(problem=Problem.STALE_ROW, ticket=ticket, detail=detail)
        elif running and run and run.task.status.ended:
            detail = f"its workflow has ended as {run.task.status}"
            yield Repair(problem=Problem.STALE_ROW, ticket=ticket, detail=detail, ending=run)
        elif running and not run:
            yield Repair.skipping(Problem.STUCK_ROW, ticket, Code.NO_WORKFLOW)
        elif state and needs_its_pull_request(ticket):
            code = Code.MERGED if state == "merged" else Code.CLOSED
            to_cancel = replace(ticket, run_id=run.run_id) if run else ticket
            yield Repair.skipping(Problem.CLOSED_PULL_REQUEST, to_cancel, code, ticket.pull_request)
        elif _is_second(ticket, sound[ticket.work.task_id]):
            yield Repair.skipping(Problem.DUPLICATE, ticket, Code.DUPLICATE, ticket.work.task_id)
        else:
            sound[ticket.work.task_id].append(ticket)


def _is_second(ticket: Ticket, earlier: Sequence[Ticket]) -> bool:
    """A trigger that waits behind a running task is a new round, and no duplicate."""
    return ticket.stage is Stage.WAITING and any(
        each.work.repeats(ticket.work) and (each.stage is Stage.WAITING or ticket.origin == "row")
        for each in earlier
    )
