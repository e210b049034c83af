"""What the queue's workflows need: Temporal, the store and the disk, and the board."""

from abc import ABC, abstractmethod
from typing import Any

from pydantic import AliasChoices, Field, model_validator
from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.queue.plan import LeftRow
from domain.queue.reconcile import Mismatch, Repair
from domain.queue.ticket import Arrival, Closing, Progress, Terms, Ticket, Work
from domain.risk.level import Risk
from domain.settings import Settings
from domain.settings.queue import BoardSettings
from domain.tasks.reason import Reason
from domain.tasks.task import Status
from domain.tasks.v1 import with_why
from domain.value import Value

QUEUE = "queue"
EXECUTE = "execute"
RECONCILE = "reconcile"
TICKET_MEMO = "ticket"


def queue_id(scope: str) -> str:
    return f"{QUEUE}/{scope}"


class Order(Value):
    """Asks for an execute pass. The queue goes on with these settings."""

    settings: Settings
    ui_url: str | None = None
    only: tuple[str, ...] | None = None
    """The ids of the tickets that may start. Default: all."""
    repairs: tuple[Repair, ...] = ()


class QueueState(Value):
    settings: Settings
    ui_url: str | None = None
    arrivals: tuple[Arrival, ...] = ()
    tickets: tuple[Ticket, ...] = ()
    pass_wanted: bool = False
    bounded: bool = False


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
    board_trouble: str | None = None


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


class Start(Value):
    run_id: str | None = None
    why: Reason | None = None
    """Why it was not started."""
    needless: Closing | None = None
    """An earlier task has worked on all its feedback, and this is how that ended."""

    @model_validator(mode="before")
    @classmethod
    def _from_v1(cls, stored: Any) -> Any:
        return with_why(stored, "why_not")


class Shelf(Value):
    """The oldest batch of the backlog."""

    key: str
    arrivals: tuple[Arrival, ...]


class Cancellation(Value):
    task_id: str
    run_id: str
    reason: str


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
    async def cancel_run(self, cancellation: Cancellation) -> None: ...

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


class Watched(Value):
    page_id: str
    shown: Status | None
    waiting: bool
    terms: Terms | None = None


class BoardQuery(Value):
    settings: Settings
    watched: tuple[Watched, ...]
    """The rows of open tickets."""
    in_progress_too: bool = False


class BoardReading(Value):
    rows: tuple[Ticket, ...] = ()
    """This installation's. A bad row is an ended ticket with its reason."""
    edits: dict[str, Status | None] = {}  # noqa: RUF012
    """The status of each watched page where it has changed. One in the trash is skipped."""
    new_terms: dict[str, Terms] = {}  # noqa: RUF012
    """By page, where a person has changed those of a running task."""
    left: tuple[LeftRow, ...] = ()


class RowUpdate(Value):
    board: BoardSettings = Field(validation_alias=AliasChoices("board", "notion"))
    scope: str
    ticket: Ticket
    workflow_url: str | None


class Written(Value):
    page_id: str
    status: Status | None
    edited: bool = False
    """Somebody changed the status, so nothing was written."""
    new_terms: Terms | None = None
    """Somebody changed those of the running task, so nothing was written."""
    risk_written: Risk | None = None


class Board(Contract, ABC):
    needs = Needs.NOTION

    @activity.defn
    @abstractmethod
    async def read_board(self, query: BoardQuery) -> BoardReading: ...

    @activity.defn
    @abstractmethod
    async def ensure_row(self, update: RowUpdate) -> Written: ...
