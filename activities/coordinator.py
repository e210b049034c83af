"""Messages to the coordinator workflow, which starts with the first of them."""

from dataclasses import dataclass

from temporalio import activity
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from activities.contracts.coordinator import COORDINATOR, Leases, coordinator_id
from activities.long_lived import coordinator_state, or_if_ended
from domain.settings import Settings
from domain.tasks.leases import Claim


async def signal_coordinator(
    client: Client, settings: Settings, signal: str, *args: object
) -> None:
    name = coordinator_id(settings.scope)

    async def start() -> None:
        await client.start_workflow(
            COORDINATOR,
            await coordinator_state(client, settings.scope),
            id=name,
            task_queue=settings.task_queue,
            start_signal=signal,
            start_signal_args=args,
            static_summary="Hands out parallel slots and branch leases",
        )

    await or_if_ended(client.get_workflow_handle(name).signal(signal, args=args), start)


@dataclass
class LeaseActivities(Leases):
    client: Client
    settings: Settings

    @activity.defn
    async def claim_lease(self, claim: Claim) -> None:
        await signal_coordinator(self.client, self.settings, "claim", claim)

    @activity.defn
    async def release_leases(self, claim_ids: list[str]) -> None:
        await signal_coordinator(self.client, self.settings, "release", claim_ids)

    @activity.defn
    async def find_abandoned_leases(self, claims: list[Claim]) -> list[str]:
        return [claim.id for claim in claims if not await self._is_running(claim)]

    async def _is_running(self, claim: Claim) -> bool:
        holder = self.client.get_workflow_handle(claim.workflow_id, run_id=claim.run_id)
        try:
            return (await holder.describe()).status is WorkflowExecutionStatus.RUNNING
        except RPCError as error:
            if error.status is RPCStatusCode.NOT_FOUND:
                return False
            raise
