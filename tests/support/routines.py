"""Scripting a routine's agent, and waiting for what a schedule does by itself."""

from datetime import UTC, datetime, timedelta

from temporalio.client import ScheduleIntervalSpec, ScheduleUpdate

from simulator.model import call

ROUTINE = "one run of a routine"


def said(text):
    return call("report", worth_telling=True, text=text)


def silent():
    return call("report", worth_telling=False, text="")


async def hasten(handle, seconds, after=0):
    """Make a schedule fire every few seconds, with the policies that Toban gave it."""

    def faster(current):
        schedule = current.description.schedule
        schedule.spec.intervals = [ScheduleIntervalSpec(timedelta(seconds=seconds))]
        schedule.spec.start_at = datetime.now(UTC) + timedelta(seconds=after)
        schedule.spec.jitter = None
        return ScheduleUpdate(schedule)

    await handle.update(faster)
