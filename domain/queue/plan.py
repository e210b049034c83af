"""What a pass over the queue leaves waiting, and why."""

from collections.abc import Collection, Sequence

from domain.queue.ticket import Stage, Ticket
from domain.queue.tickets import Tickets
from domain.tasks.catalogue import say
from domain.value import Value


class LeftRow(Value):
    """A pending row that a pass did not start."""

    title: str
    why: str
    page_id: str | None = None


def still_waiting(
    tickets: Tickets, only: Collection[str] | None, rows: Sequence[LeftRow]
) -> tuple[tuple[LeftRow, ...], tuple[Ticket, ...]]:
    """After a pass: what was left and why, and what only `only` held back."""
    left, ready = list(rows), []
    told = {each.page_id for each in rows if each.page_id}
    for ticket in tickets.at(Stage.WAITING):
        held_back = only is not None and ticket.id not in only
        why = tickets.obstacle(ticket) or (None if held_back else ticket.why)
        if not why:
            ready.append(ticket)
        elif ticket.row.page_id not in told:
            left.append(LeftRow(title=ticket.work.title, why=say(why), page_id=ticket.row.page_id))
    return tuple(left), tuple(ready)
