"""A pass over the queue, worked out before anything is started."""

from collections.abc import Collection, Sequence

from domain.queue.ledger import Tickets
from domain.queue.ticket import Stage, Ticket
from domain.tasks.catalogue import say
from domain.tasks.reason import Reason
from domain.value import Value


class LeftRow(Value):
    """A pending row that a pass did not start."""

    title: str
    why: str
    page_id: str | None = None


def plan_pass(tickets: Tickets, only: Collection[str] | None) -> list[tuple[Ticket, Reason | None]]:
    """Each waiting ticket that the pass is for, with what keeps it from starting, if anything."""
    busy, plan = tickets.busy(), []
    for ticket in tickets:
        if ticket.stage is Stage.WAITING and (only is None or ticket.id in only):
            plan.append((ticket, obstacle := tickets.obstacle(ticket, busy)))
            if not obstacle:
                busy.add(ticket.work.task_id)
    return plan


def still_waiting(
    tickets: Tickets, only: Collection[str] | None, rows: Sequence[LeftRow]
) -> tuple[tuple[LeftRow, ...], tuple[Ticket, ...]]:
    """After a pass: what was left and why, and what only `only` held back."""
    left, ready, busy = list(rows), [], tickets.busy()
    told = {each.page_id for each in rows if each.page_id}
    for ticket in (each for each in tickets if each.stage is Stage.WAITING):
        held_back = only is not None and ticket.id not in only
        why = tickets.obstacle(ticket, busy) or (None if held_back else ticket.why)
        if not why:
            ready.append(ticket)
        elif ticket.page_id not in told:
            left.append(LeftRow(title=ticket.work.title, why=say(why), page_id=ticket.page_id))
    return tuple(left), tuple(ready)
