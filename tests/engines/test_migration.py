"""Claude Code's run is many entries long, so it must know where a stored one has ended."""

from domain.tasks.task import Status
from tests.support.world import answered
from tests.workflows.test_evidence import CHECKS, FILES, SUMS


async def test_a_migrated_task_does_not_take_up_work_that_it_took_back(world, engine, upgrade):
    world.configure_repo(trust=["verified"], checks=CHECKS)
    untested = engine.edit("max(prices)", "max(prices, default=0)", "sums.py")
    more_than_a_test = engine.edit("sum(prices)", "sum(prices, start=0)", "sums.py")
    read = engine.call("read", file_path="sums.py")
    world.script(read, untested, answered(), read, more_than_a_test, answered())
    await world.asked(first := await world.start(pull := world.pull(files=FILES)))

    await upgrade()

    await world.approve(handle := world.client.get_workflow_handle(first.id))
    status = await world.until(handle, lambda now: now.approval and now.approval.number > 1)
    assert status.status is Status.COMPLETED
    assert pull.read("sums.py") == SUMS.replace("max(prices)", "max(prices, default=0)")
