"""What the queue's workflows need: Temporal, the store and the disk, and the board."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.queue.mirror import BoardQuery, BoardReading, Written
from domain.queue.plan import LeftRow
from domain.queue.progress import Progress
from domain.queue.reconcile import Mismatch, Repair
from domain.queue.ticket import Stage, Start, Ticket
from domain.queue.work import Arrival, Work
from domain.settings import Settings
from domain.settings.queue import BoardSettings
from domain.tasks.reason import Reason
from domain.value import Value
from domain.words import Language

QUEUE = "queue"
EXECUTE = "execute"
RECONCILE = "reconcile"


def queue_id(scope: str) -> str:
    return f"{QUEUE}/{scope}"


class Order(Value):
    """Asks for an execute pass. The queue goes on with these settings."""

    settings: Settings
    ui_url: str | None = None
    only: tuple[str, ...] | None = None
    """The ids of the tickets that may start. Default: all."""
    repairs: tuple[Repair, ...] = ()
    sets_board: bool = False
    """It comes from the installation that runs. Any other sender's board may be out of date."""


class QueueState(Value):
    settings: Settings
    ui_url: str | None = None
    arrivals: tuple[Arrival, ...] = ()
    tickets: tuple[Ticket, ...] = ()
    pass_wanted: bool = False

    def is_yet_to_start(self, task_id: str) -> bool:
        """Also true of work that has only just arrived, and has no ticket yet."""
        waiting = [
            ticket.work
            for ticket in self.tickets
            if ticket.stage is Stage.WAITING or (ticket.is_open and not ticket.progress)
        ]
        arriving = [arrival.work for arrival in self.arrivals]
        return any(work.task_id == task_id for work in waiting + arriving)


class Started(Value):
    title: str
    task_id: str
    run_id: str
    page_id: str | None = None


class Executed(Value):
    started: tuple[Started, ...] = ()
    left: tuple[LeftRow, ...] = ()
    ready: tuple[Ticket, ...] = ()
    """Those that only the order's `only` held back."""
    board_trouble: Reason | None = None


class Comparison(Value):
    order: Order
    fix: bool


class Reconciled(Value):
    findings: tuple[Mismatch, ...]
    fixed: bool
    unchecked: tuple[str, ...]
    """What could not be compared or repaired, and why."""


class Starting(Value):
    settings: Settings
    tickets: tuple[Ticket, ...]


class Shelf(Value):
    """The oldest batch of the backlog."""

    key: str
    arrivals: tuple[Arrival, ...]


class Sweep(Value):
    settings: Settings
    remove: bool


class Dispatch(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def claim_arrivals(self, arrivals: list[Arrival]) -> list[str | None]:
        """Remember their keys. For each that is new, its ticket's id."""

    @activity.defn
    @abstractmethod
    async def ensure_started(self, starting: Starting) -> list[Start]: ...

    @activity.defn
    @abstractmethod
    async def cancel_runs(self, tickets: list[Ticket]) -> None:
        """Each task is given the reason of its ticket's closing, as JSON."""

    @activity.defn
    @abstractmethod
    async def look_up_runs(self, tickets: list[Ticket]) -> dict[str, Progress]:
        """By ticket id. Those that Temporal does not know are left out."""

    @activity.defn
    @abstractmethod
    async def read_tickets(self, settings: Settings) -> list[Ticket]:
        """The queue's, and one for each open task that the queue does not know."""

    @activity.defn
    @abstractmethod
    async def run_pass(self, order: Order) -> Executed: ...


class Backlog(Contract, ABC):
    """What the queue keeps in the store, so that its own state stays small."""

    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def shelve_arrivals(self, arrivals: list[Arrival]) -> None: ...

    @activity.defn
    @abstractmethod
    async def take_shelf(self, done: str) -> Shelf | None:
        """Drop the batch of the key `done`, if one is given, and return the oldest that is left."""

    @activity.defn
    @abstractmethod
    async def keep_alerts(self, tickets: list[Ticket]) -> None: ...

    @activity.defn
    @abstractmethod
    async def recall_alerts(self, works: list[Work]) -> list[Ticket]:
        """The latest ended ticket of each of these alerts."""


class Leftovers(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def sweep_leftovers(self, sweep: Sweep) -> list[Mismatch]:
        """In the store, and on the disk of whichever worker answers."""


class RowUpdate(Value):
    board: BoardSettings
    scope: str
    ticket: Ticket
    workflow_url: str | None
    language: Language = "en"


class Board(Contract, ABC):
    needs = Needs.NOTION

    @activity.defn
    @abstractmethod
    async def read_board(self, query: BoardQuery) -> BoardReading: ...

    @activity.defn
    @abstractmethod
    async def ensure_row(self, update: RowUpdate) -> Written: ...
