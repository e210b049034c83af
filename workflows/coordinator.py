"""One per installation: hands out parallel slots and branch leases."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import FailureError

from activities.contracts.coordinator import COORDINATOR, CoordinatorState, Leases
from domain.tasks.leases import Claim, grantable

# A lease that somebody waits for lasts this long, and is renewed only while its holder runs.
_LEASE_TERM = timedelta(seconds=30)


# `toban status` reads the history to learn of a pause.
_SHORT_HISTORY = 600


async def abandoned(claims: list[Claim]) -> list[str]:
    """When that cannot be known, none is: whoever waits goes on waiting until the next look."""
    try:
        return await workflow.execute_activity_method(
            Leases.find_abandoned_leases,
            claims,
            start_to_close_timeout=_LEASE_TERM,
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
    except FailureError:
        if workflow.cancellation_reason() is not None:
            raise asyncio.CancelledError from None
        return []


def _is_long() -> bool:
    info = workflow.info()
    return info.is_continue_as_new_suggested() or (
        info.get_current_history_length() > _SHORT_HISTORY and workflow.patched("short-history")
    )


@workflow.defn(name=COORDINATOR)
class Coordinator:
    @workflow.init
    def __init__(self, state: CoordinatorState) -> None:
        self._held = {claim.id: claim for claim in state.held}
        self._waiting = {claim.id: claim for claim in state.waiting}
        self._paused = state.paused
        self._stirred = False

    @workflow.run
    async def run(self, state: CoordinatorState) -> None:
        review_at = workflow.now()
        while not _is_long():
            self._stirred = False
            for claim in grantable(
                self._held.values(), self._waiting.values(), paused=self._paused
            ):
                await self._grant(claim)
            if self._contested() and workflow.now() >= review_at:
                self.release(await abandoned(self._contested()))
                review_at = workflow.now() + _LEASE_TERM
            with suppress(TimeoutError):
                await workflow.wait_condition(
                    lambda: self._stirred, timeout=_LEASE_TERM if self._contested() else None
                )
        workflow.continue_as_new(self.state())

    @workflow.signal
    def claim(self, claim: Claim) -> None:
        if claim.id not in self._held:
            self._waiting[claim.id] = claim
            self._stirred = True

    @workflow.signal
    def release(self, claim_ids: list[str]) -> None:
        for claim_id in claim_ids:
            self._held.pop(claim_id, None)
            self._waiting.pop(claim_id, None)
            self._stirred = True

    @workflow.signal
    def set_paused(self, paused: bool) -> None:
        self._paused = paused
        self._stirred = True

    @workflow.query
    def state(self) -> CoordinatorState:
        return CoordinatorState(
            held=tuple(self._held.values()),
            waiting=tuple(self._waiting.values()),
            paused=self._paused,
        )

    async def _grant(self, claim: Claim) -> None:
        if not self._waiting.pop(claim.id, None):
            return  # Released while an earlier grant was under way.
        self._held[claim.id] = claim
        claimant = workflow.get_external_workflow_handle(claim.workflow_id, run_id=claim.run_id)
        try:
            await claimant.signal("lease_granted", claim.id)
        except FailureError:
            self.release([claim.id])

    def _contested(self) -> list[Claim]:
        wanted = {claim.resource for claim in self._waiting.values()}
        return [claim for claim in self._held.values() if claim.resource in wanted]
