"""Two workers with separate disks share a store, and one dies for good."""

import asyncio
import os
import shutil
import subprocess

import pytest
from cryptography.fernet import Fernet
from temporalio.client import Client

from activities.encryption import data_converter
from activities.tasks import start_task
from domain.tasks.task import Status
from tests.chaos.bucket import serving_a_bucket
from tests.chaos.workers import Host, KillPlan
from tests.support.world import FIX_LOGIC, FIX_TYPO, answered


@pytest.fixture
def bucket(tmp_path):
    with serving_a_bucket(tmp_path) as address:
        yield address


async def test_one_host_dies_for_good_mid_edit_and_the_other_finishes(world, bucket, tmp_path):
    os.environ["TOBAN_ENCRYPTION_KEYS"] = Fernet.generate_key().decode()
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"], data_converter=data_converter())
    world.configure(worker={"store": bucket, "heartbeat_timeout": "3s"})
    world.configure_repo(
        setup=["touch installed"], setup_network=False, checks={"unit": "ls installed"}
    )
    pull = world.pull("Confidential remark.")
    first, second = (Host(tmp_path / name, KillPlan(tmp_path)) for name in ("first", "second"))
    world.script(FIX_TYPO, FIX_LOGIC, answered())
    mid_edit = world.model.before("POST", where=lambda call: b"edited app.py" in call.body).hold()
    try:
        first.keep_alive()
        handle = await start_task(client, world.request(pull))
        await asyncio.to_thread(mid_edit.wait, 120)
        first.kill()
        shutil.rmtree(first.home)
        mid_edit.drop()
        second.keep_alive()
        await world.asked(handle)
        signal = ["temporal", "workflow", "signal", "--workflow-id", handle.id, "--name", "approve"]
        subprocess.run([*signal, "--input", '{"by": "mika"}'], check=True, capture_output=True)
        status = await handle.result()
    finally:
        first.kill()
        second.stop()

    assert status.status is Status.COMPLETED, status.reason
    assert pull.read("app.py").endswith("# Add up the prices.\n    return round(sum(prices))\n")
    assert (len(world.pushes()), len(pull.threads[0].replies)) == (1, 1)
    assert not world.model.repeated()
    assert not (second.home / "store").exists()
    history = b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)
    assert b"Address the feedback" not in history
    assert b"app.py" not in history
