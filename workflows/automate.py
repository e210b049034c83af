"""An `automate` run, which goes on when its terminal is gone."""

import asyncio
from contextlib import suppress

from temporalio import workflow

from activities.contracts.automate import AUTOMATE, AutomateRun, Automating, Launch, Launching
from domain.settings import Settings
from workflows.calls import call

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 600.0


@workflow.defn(name=AUTOMATE)
class Automate:
    def __init__(self) -> None:
        self._started: list[str] | None = None
        self._nudges = 0

    @workflow.run
    async def run(self, run: AutomateRun) -> None:
        settings, since = run.order.settings, workflow.info().workflow_start_time
        started = []
        for launch in run.launches:
            launching = Launching(order=run.order, launch=launch, since=since)
            if await call(Automating.launch_task, launching, settings, launch.request.task_id):
                started.append(launch)
        self._started = [each.request.task_id for each in started]
        await asyncio.gather(*(self._see_through(each, settings) for each in started))
        await workflow.wait_condition(workflow.all_handlers_finished)

    @workflow.update
    async def started(self) -> list[str]:
        await workflow.wait_condition(lambda: self._started is not None)
        return self._started or []

    @workflow.signal
    def look_now(self) -> None:
        self._nudges += 1

    async def _see_through(self, launch: Launch, settings: Settings) -> None:
        pause, seen = _FIRST_PAUSE, self._nudges

        def is_nudged() -> bool:
            return self._nudges > seen

        while not await call(Automating.record_outcome, launch, settings, launch.request.task_id):
            with suppress(TimeoutError):
                await workflow.wait_condition(is_nudged, timeout=pause)
            pause, seen = min(2 * pause, _LONGEST_PAUSE), self._nudges
