"""A task's side of the leases."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow

from activities.contracts.limits import LimitsAccess
from domain.settings import Settings
from domain.tasks.limits import SLOT, Claim
from workflows.calls import call

# Claiming twice is harmless. It brings the claim back if someone terminated the limits workflow.
_CLAIM_AGAIN_AFTER = timedelta(hours=1)


class HeldLeases:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._claimed: dict[str, str] = {}
        self._granted: set[str] = set()
        self._claims_made = 0
        # Parallel steps share the task's one slot.
        self._taking = asyncio.Lock()

    def note_grant(self, claim_id: str) -> None:
        self._granted.add(claim_id)

    async def take_slot(self, *, new_work: bool) -> None:
        await self._take(SLOT, self._settings.worker.parallel, new_work=new_work)

    async def take_branch(self, repository: str, branch: str) -> None:
        # A slot held meanwhile could be the one that the branch's holder needs to finish.
        await self.release_slot()
        await self._take(f"branch/{repository}/{branch}", 1, new_work=False)

    async def release_slot(self) -> None:
        await self._release([SLOT])

    async def release_all(self) -> None:
        await self._release(list(self._claimed))

    async def _take(self, resource: str, capacity: int, *, new_work: bool) -> None:
        async with self._taking:
            info = workflow.info()
            if resource not in self._claimed:
                self._claims_made += 1
                self._claimed[resource] = f"{info.run_id}/{self._claims_made}"
            claim = Claim(
                id=self._claimed[resource],
                resource=resource,
                capacity=capacity,
                workflow_id=info.workflow_id,
                run_id=info.run_id,
                new_work=new_work,
            )
            while claim.id not in self._granted:
                await call(
                    LimitsAccess.claim_lease, claim, self._settings, summary=f"Claim {resource}"
                )
                if workflow.cancellation_reason() is not None:
                    raise asyncio.CancelledError
                with suppress(TimeoutError):
                    await workflow.wait_condition(
                        lambda: claim.id in self._granted,
                        timeout=_CLAIM_AGAIN_AFTER,
                        timeout_summary=f"Waiting for {resource}",
                    )

    async def _release(self, resources: list[str]) -> None:
        if held := [resource for resource in resources if resource in self._claimed]:
            claim_ids = [self._claimed.pop(resource) for resource in held]
            await call(
                LimitsAccess.release_leases, claim_ids, self._settings, summary=", ".join(held)
            )
