"""Telling the owner what needs them."""

from temporalio import workflow

from workflows.task import Task


async def tell_owner(task: Task) -> None:
    """Called when a task asks for approval, reminds, hears the verdict, and when it has ended."""
    status = task.status
    workflow.logger.info("%s: %s. %s", status.id, status.steps[-1].note, status.next_step)
