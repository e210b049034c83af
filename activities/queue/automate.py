"""The effects of an `automate` run."""

from dataclasses import dataclass

from temporalio import activity
from temporalio.client import Client

from activities.contracts.automate import Automating, Launch, Launching
from activities.queue.memory import QueueMemory
from activities.queue.messages import execute
from activities.store import Store
from activities.tasks import describe, start_task, status_of


@dataclass
class AutomateActivities(Automating):
    client: Client
    store: Store

    @activity.defn
    async def launch_task(self, launching: Launching) -> bool:
        launch, order = launching.launch, launching.order
        if not await self._has_begun(launching) and (launch.mark or not launch.ticket_id):
            await start_task(self.client, launch.request, ticket=launch.mark)
        if launch.ticket_id:
            await execute(self.client, order.model_copy(update={"only": (launch.ticket_id,)}))
            if not await self._has_begun(launching):
                return False
        await QueueMemory(self.store, order.settings.scope).note_tries(launch.keys)
        await self.store.put(launch.record, b"")
        return True

    @activity.defn
    async def record_outcome(self, launch: Launch) -> bool:
        status = await status_of(self.client, launch.request.task_id)
        if status and (status.status.ended or status.approval):
            await self.store.put(launch.record, status.status.encode())
        return not status or status.status.ended or bool(status.approval)

    async def _has_begun(self, launching: Launching) -> bool:
        run = await describe(self.client, launching.launch.request.task_id)
        return bool(run and (run.close_time is None or run.start_time >= launching.since))
