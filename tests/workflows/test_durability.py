"""Kill the worker or take its worktree away: nothing is lost or done twice."""

import asyncio
import shutil

import psutil
import pytest

from domain.tasks.reason import Code
from domain.tasks.task import Status
from simulator.model import call
from tests.support.world import APP, FIX_TYPO, answered, edit


@pytest.mark.restarts
async def test_a_worker_killed_during_the_edit_and_after_the_push_does_nothing_twice(world):
    world.configure(worker={"heartbeat_timeout": "4s"})
    world.create_repo(ci="true")
    pull = world.pull()
    slow_edit = call("run", command="echo '# Once.' >> app.py; sleep 2")
    world.script(FIX_TYPO, slow_edit, answered())
    after_push = world.github.after("POST", "git-receive-pack$").hold()
    worker = world.spawn_worker()
    handle = await world.start(pull)

    async with asyncio.timeout(120):
        while not any("Once" in file.read_text() for file in world.home.glob("worktrees/*/app.py")):
            await asyncio.sleep(0.05)
    worker.kill()
    worker = world.spawn_worker()
    await asyncio.to_thread(after_push.wait, 120)
    worker.kill()
    after_push.drop()
    world.spawn_worker()

    assert (await handle.result()).status is Status.COMPLETED
    assert pull.read("app.py") == APP.replace("prcies", "prices") + "# Once.\n"
    assert len(pull.commits()) == 2
    assert len(world.pushes()) == 1
    assert len(pull.threads[0].replies) == 1
    assert not world.model.repeated()


async def test_a_worktree_and_clone_deleted_between_two_turns_are_rebuilt_and_set_up_again(world):
    world.configure_repo(
        setup=["touch installed"], setup_network=False, checks={"unit": "ls installed"}
    )
    pull = world.pull()

    def delete_then_edit(_):
        shutil.rmtree(world.home / "worktrees")
        shutil.rmtree(world.home / "clones")
        return edit("Add up", "Sum")

    world.script(FIX_TYPO, delete_then_edit, answered())

    assert (await world.finish(pull)).status is Status.COMPLETED
    assert "# Sum the prices." in pull.read("app.py")
    assert len(pull.commits()) == 2
    assert len(pull.threads[0].replies) == 1
    assert not world.model.repeated()


async def test_cancelling_ends_a_long_command_before_the_worktree_goes_and_keeps_the_work(world):
    world.script(FIX_TYPO, call("run", command="setsid sleep 987 & sleep 987"))
    handle = await world.start(world.pull())
    async with asyncio.timeout(60):
        while (
            len(sleeping := [p for p in psutil.Process().children(recursive=True) if _sleeps(p)])
            < 2
        ):
            await asyncio.sleep(0.1)

    await handle.cancel()

    status = await handle.result()
    assert (status.status, status.code) == (Status.SKIPPED, Code.CANCELLED)
    assert not any(map(_sleeps, sleeping))
    assert not list((world.home / "worktrees").iterdir())
    assert "up the prices" in await world.store.read_text(status.patch)


def _sleeps(process):
    try:
        return process.cmdline() == ["sleep", "987"]
    except psutil.Error:
        return False
