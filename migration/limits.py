"""The pause and the spend. Formats 1 and 2 kept them in two workflows, coordinator and ledger."""

from temporalio.common import WorkflowIDConflictPolicy

from activities.contracts.limits import LIMITS, limits_id
from activities.tasks import describe
from domain.agent.turns import LONGEST_CALL
from domain.tasks.budget import PushAsk, Reset, Settlement, SpendRequest
from domain.tasks.limits import LimitsState
from migration.history import Installation, OldRun, Restart, read_run

OLD_WORKFLOWS = ("coordinator", "ledger")


def state_of(runs: list[OldRun]) -> LimitsState:
    """Without leases and tasks' accounts: every open task claims anew, and knows what it spent.

    A reservation stays. Its task settles it from a stored reply, or else it is charged in full.
    """
    inputs = {name: value for run in runs for name, value in run.input.items()}
    state = LimitsState.model_validate(inputs | {"held": {}, "waiting": {}})
    for event in (event for run in runs for event in run.events):
        # The old ledger expired calls by itself. They must not be charged to a later day.
        for late in [each for each in state.reserved.values() if event.at - each.at > LONGEST_CALL]:
            state.settle(Settlement(id=late.id, dollars=None))
        match event.name, event.inputs:
            case "set_paused", [paused]:
                state.set_paused(paused)
            case "reserve", [ask]:
                state.reserve(SpendRequest.model_validate(ask))
            case "settle", [settlement]:
                state.settle(Settlement.model_validate(settlement))
            case "reserve_push", [ask]:
                state.reserve_push(PushAsk.model_validate(ask))
            case "reset", [what]:
                state.reset(Reset.model_validate(what))
    return state.model_copy(update={"by_task": {}})


async def restart_limits(run: OldRun, installation: Installation) -> Restart:
    """Either old workflow gives the whole state, so it does not matter which is read first."""
    runs = [run] if run.workflow == LIMITS else await _old_runs(installation)
    return Restart(LIMITS, limits_id(installation.settings.scope), state_of(runs))


async def recover_terminated_limits(installation: Installation) -> None:
    """If somebody had terminated both old workflows, no open run leads to their state."""
    client, settings = installation.client, installation.settings
    name = limits_id(settings.scope)
    old = [await describe(client, f"{each}/{settings.scope}") for each in OLD_WORKFLOWS]
    if any(old) and all(run.close_time for run in old if run) and not await describe(client, name):
        await client.start_workflow(
            LIMITS,
            state_of(await _old_runs(installation)),
            id=name,
            task_queue=settings.task_queue,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )


async def _old_runs(installation: Installation) -> list[OldRun]:
    client = installation.client
    ids = (f"{name}/{installation.settings.scope}" for name in OLD_WORKFLOWS)
    return [await read_run(client, each) for each in ids if await describe(client, each)]
