"""A routine's memory and its schedule, and Toban's own part of the digest."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from temporalio import activity
from temporalio.client import Client

from activities.contracts.routines import DayQuery, DigestJob, MemoryUpdate, PauseOrder, Routines
from activities.schedules import describe_schedule, schedule_handle
from activities.store import Store
from activities.tasks import read_status
from domain.routines import digest
from domain.routines.routine import Memory, routine_prefix
from domain.tasks.search_attributes import Attribute
from domain.tasks.task import Phase, TaskStatus

OWNER = "routine/"
"""In front of a routine's name, among the scope's schedules."""


async def recall(store: Store, scope: str, name: str) -> Memory:
    stored = await store.get(_memory_key(scope, name))
    return Memory.model_validate_json(stored) if stored else Memory()


async def forget(store: Store, scope: str, name: str) -> None:
    await store.delete(_memory_key(scope, name))


def _memory_key(scope: str, name: str) -> str:
    return f"{routine_prefix(scope, name)}/memory"


@dataclass
class RoutineActivities(Routines):
    client: Client
    store: Store
    scope: str

    @activity.defn
    async def recall_routine(self, name: str) -> Memory:
        return await recall(self.store, self.scope, name)

    @activity.defn
    async def remember_routine(self, update: MemoryUpdate) -> None:
        before = await recall(self.store, self.scope, update.name)
        key = _memory_key(self.scope, update.name)
        await self.store.put(key, update.memory.model_dump_json().encode())
        # Nothing else sweeps a routine's folder.
        for dropped in before.stored_keys() - update.memory.stored_keys():
            await self.store.delete(dropped)

    @activity.defn
    async def pause_routine(self, order: PauseOrder) -> bool:
        schedule = (self.client, self.scope, OWNER + order.name)
        if not await describe_schedule(*schedule):
            return False
        await schedule_handle(*schedule).pause(note=order.note)
        return True

    @activity.defn
    async def find_yesterday(self, query: DayQuery) -> digest.DigestDay:
        return digest.yesterday(query.now, ZoneInfo(query.time_zone))

    @activity.defn
    async def write_digest(self, job: DigestJob) -> str | None:
        start, end = job.day.start.isoformat(), job.day.end.isoformat()
        ended = await self._tasks(f"CloseTime >= '{start}' AND CloseTime < '{end}'")
        waiting = await self._tasks(
            f"ExecutionStatus = 'Running' AND {Attribute.PHASE} = '{Phase.AWAITING_APPROVAL}'"
        )
        return digest.write(job.day.day, job.news, ended, waiting, job.language)

    async def _tasks(self, condition: str) -> list[TaskStatus]:
        """Every run counts, also one that was retried later: it was paid for."""
        runs = self.client.list_workflows(f"{Attribute.SCOPE} = '{self.scope}' AND {condition}")
        return [status async for run in runs if (status := await read_status(run))]
