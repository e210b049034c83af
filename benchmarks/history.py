"""Where a task's time went, from Temporal's history."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """An activity or a child workflow. Times are seconds since the epoch."""

    name: str
    scheduled: float
    started: float
    ended: float


async def steps_of(handle):
    """Those that completed, in the order in which they were scheduled."""
    events = {event.event_id: event async for event in handle.fetch_history_events()}

    def time_of(event_id):
        return events[event_id].event_time.ToNanoseconds() / 1e9

    steps = []
    for end, event in events.items():
        activity = event.activity_task_completed_event_attributes
        child = event.child_workflow_execution_completed_event_attributes
        if first := activity.scheduled_event_id:
            name = events[first].activity_task_scheduled_event_attributes.activity_type.name
            steps.append(Step(name, *map(time_of, (first, activity.started_event_id, end))))
        elif first := child.initiated_event_id:
            name = child.workflow_type.name
            steps.append(Step(name, *map(time_of, (first, child.started_event_id, end))))
    return sorted(steps, key=lambda step: step.scheduled)


def first_step(steps, name):
    return next(step for step in steps if step.name == name)


def account_for(steps, began, ended):
    """Lines of seconds that add up to the whole. Steps that overlap share nothing twice."""
    seconds, counts, reached = defaultdict(float), defaultdict(int), began
    for step in (step for step in steps if step.scheduled < ended):
        counts[step.name] += 1
        for name, end in (
            ("between steps (workflow tasks)", step.scheduled),
            ("until a worker took a step", step.started),
            (step.name, min(step.ended, ended)),
        ):
            seconds[name] += max(0, end - reached)
            reached = max(reached, end)
    return [
        f"{seconds[name]:7.2f} s  {name}" + (f" × {counts[name]}" if counts[name] else "")
        for name in sorted(seconds, key=seconds.get, reverse=True)
    ]
