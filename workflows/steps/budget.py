"""A task's side of the budgets."""

from datetime import datetime, timedelta

from temporalio import workflow

from activities.contracts.budget import Budgets
from domain.budget import Cap, Payer, PushAsk, Refusal
from domain.repository import PullRequestRef
from domain.task import Phase
from workflows.steps.notify import post_to_slack
from workflows.task import Skip, Task

# The worker that said when the day ends may have a slower clock than the server.
_SHORTEST_WAIT = timedelta(seconds=1)
_TOLD = {
    "en": "Today's cap of {cap} is used up. Work waits, and goes on by itself at {until}.",
    "ja": "本日の上限 {cap} に達しました。作業は待機し、{until} に自動で再開します。",
}


class CapReached(Skip):
    def __init__(self, cap: str, whose: str = "the task") -> None:
        super().__init__(f"{whose} reached its cap of {cap}", "Raise the cap, and retry the task.")


async def reserve_push(task: Task, ref: PullRequestRef) -> None:
    """Call before each push to a pull request. Raises `CapReached`."""
    cap = task.settings.budget.pr_pushes
    ask = PushAsk(id=workflow.uuid4().hex, pull_request=str(ref), cap=cap)
    if not await task.call(Budgets.reserve_push, ask, f"Count a push to {ref}"):
        raise CapReached(f"{cap} push{'es' if cap > 1 else ''} (budget.pr_pushes)", str(ref))


def payer_of(task: Task) -> Payer:
    ref = task.request.pull_request
    if not ref and task.status.pr_url:
        ref = PullRequestRef.parse(task.status.pr_url)
    return Payer(
        caps=task.settings.budget, pull_request=str(ref) if ref else None, spent=task.used.dollars
    )


async def heed(task: Task, refusal: Refusal) -> None:
    """End the task, or at the daily cap set it aside until the next day."""
    cap = refusal.cap.describe(task.settings.budget)
    if refusal.until is None:
        if refusal.cap is Cap.DAY:
            raise Skip(
                f"one call could cost more than the daily cap of {cap}",
                "Raise the cap, and retry the task.",
            )
        raise CapReached(cap, "the task" if refusal.cap is Cap.TASK else "the pull request")
    until = f"{refusal.until:%Y-%m-%d %H:%M %z}"
    if refusal.first:
        text = _TOLD[task.settings.language].format(cap=cap, until=until)
        await post_to_slack(task.settings, f"daily-cap/{refusal.until:%Y-%m-%d}", text)
    if not task.used.paused_until:
        await _pause(
            task, refusal.until, f"Waiting until {until}: the daily cap of {cap} is used up"
        )


async def wait_while_paused(task: Task) -> None:
    """While one conversation waits for the next day, the others must not take the slot again."""
    if task.used.paused_until:
        await workflow.wait_condition(lambda: not task.used.paused_until)


async def _pause(task: Task, until: datetime, note: str) -> None:
    phase = task.status.phase
    task.used = task.used.model_copy(update={"paused_until": until})
    try:
        await task.leases.release_slot()
        task.enter(Phase.QUEUED, note)
        await workflow.sleep(max(until - workflow.now(), _SHORTEST_WAIT), summary="The next day")
        await task.take_slot()
    finally:
        task.used = task.used.model_copy(update={"paused_until": None})
    task.enter(phase, "A new day has begun")
