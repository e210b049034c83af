"""Migrates a world with one task from today's format to the next number."""

from activities.tasks import describe
from domain.tasks.task import Kind
from migration import mark, migrate
from migration.history import Installation
from tests.support.waiting import eventually


async def to_the_next_format(world, monkeypatch):
    await eventually(lambda: _is_the_task_listed(world))
    for module in (mark, migrate):
        monkeypatch.setattr(module, "FORMAT", module.FORMAT + 1)
    assert await migrate.migrate(Installation(world.client, world.store, world.settings))


async def _is_the_task_listed(world):
    """A migration finds runs in the listing, which trails their start."""
    [pull] = world.repo.pulls
    ids = (world.request(pull, kind=kind).task_id for kind in (Kind.REVIEW_FIX, Kind.PR_REVIEW))
    [latest] = filter(None, [await describe(world.client, each) for each in ids])
    listed = world.client.list_workflows(f"WorkflowId = '{latest.id}'")
    return latest.run_id in [each.run_id async for each in listed]
