"""Starting the tasks of an `automate` run, and seeing them through."""

from abc import ABC, abstractmethod
from datetime import datetime

from temporalio import activity

from activities.contracts.base import Contract, Needs
from activities.contracts.queue import Order
from domain.tasks.task import TaskRequest
from domain.value import Value

AUTOMATE = "automate"


class Launch(Value):
    request: TaskRequest
    ticket_id: str | None = None
    """Set for a row of the queue, which the queue starts."""
    mark: str | None = None
    """Set if the request is not the row's own. The queue adopts a run that bears its mark."""
    keys: tuple[str, ...] = ()
    """For the record of tries."""
    record: str
    """Where the store notes how it went, since Temporal forgets a task in time."""


class AutomateRun(Value):
    order: Order
    launches: tuple[Launch, ...]


class Launching(Value):
    order: Order
    launch: Launch
    since: datetime
    """A run of the task that began after this is an earlier attempt's."""


class Automating(Contract, ABC):
    needs = Needs.NOTHING

    @activity.defn
    @abstractmethod
    async def launch_task(self, launching: Launching) -> bool:
        """False if the queue did not start it."""

    @activity.defn
    @abstractmethod
    async def record_outcome(self, launch: Launch) -> bool:
        """False while the task has neither ended nor asked for approval."""
