"""A task's side of the budgets."""

from temporalio import workflow

from activities.contracts.budget import Budgets
from domain.budget import PushAsk
from domain.repository import PullRequestRef
from workflows.task import Skip, Task


class CapReached(Skip):
    def __init__(self, cap: str, whose: str = "the task") -> None:
        super().__init__(f"{whose} reached its cap of {cap}", "Raise the cap, and retry the task.")


async def reserve_push(task: Task, ref: PullRequestRef) -> None:
    """Call before each push to a pull request. Raises `CapReached`."""
    cap = task.settings.budget.pr_pushes
    ask = PushAsk(id=workflow.uuid4().hex, pull_request=str(ref), cap=cap)
    if not await task.call(Budgets.reserve_push, ask, f"Count a push to {ref}"):
        raise CapReached(f"{cap} push{'es' if cap > 1 else ''} (budget.pr_pushes)", str(ref))
