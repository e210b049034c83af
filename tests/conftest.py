"""What every test gets: an environment of its own, and on request Temporal and the CLI."""

import asyncio
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import hypothesis
import pytest

from tests.support.cli import Toban
from tests.support.environment import build_environment

hypothesis.settings.register_profile(
    "toban",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("toban")


def pytest_collection_finish():
    """The SDKs make a million objects on import, which no garbage collection need visit again."""
    gc.freeze()
    gc.set_threshold(50_000)  # As in the `toban` command.


def _wait_for(coroutine):
    """In a thread, which leaves pytest-asyncio's event loop alone."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


@pytest.fixture(scope="session", autouse=True)
def _session_environment(tmp_path_factory):
    """For fixtures that outlive a test."""
    with patch.dict(os.environ, build_environment(tmp_path_factory.mktemp("env")), clear=True):
        yield


@pytest.fixture(autouse=True)
def _test_environment(_session_environment, tmp_path_factory):
    built = build_environment(tmp_path_factory.mktemp("env"))
    with patch.dict(os.environ, built, clear=True):
        yield
    home = Path(built["TOBAN_HOME"])
    if (home / "temporal").exists() or (home / "workers").exists():
        _kill_daemons(home)


def _kill_daemons(home):
    from starter.server.daemon import Daemon

    for pid_file in [*home.glob("workers/*.pid"), *home.glob("temporal/*.pid")]:
        _wait_for(Daemon(pid_file.parent, pid_file.stem).stop(patience=0))


@pytest.fixture(scope="session")
def temporal_address(_session_environment, tmp_path_factory):
    """One real server for this pytest process. Set TEMPORAL_ADDRESS to it for the CLI."""
    from starter.server.embedded import ANY_PORTS, EmbeddedServer

    home = tmp_path_factory.mktemp("temporal")
    try:
        yield _wait_for(EmbeddedServer(home).ensure_running(prefer=ANY_PORTS)).address
    finally:
        _kill_daemons(home)


@pytest.fixture
async def temporal(temporal_address):
    from temporalio.client import Client
    from temporalio.contrib.pydantic import pydantic_data_converter

    return await Client.connect(temporal_address, data_converter=pydantic_data_converter)


@pytest.fixture
def toban():
    return Toban()


@pytest.fixture
def worker_is_gone(monkeypatch):
    """For decisions with no worker. One that ran in this process seems alive, and is waited for."""
    monkeypatch.setattr("starter.tasks.steering._TIME_TO_ANSWER", timedelta(seconds=1))


@pytest.fixture
async def world(tmp_path, temporal):
    from tests.support.world import open_world

    async with open_world(tmp_path, temporal) as built:
        yield built


@pytest.fixture
def upgrade(world, monkeypatch):
    from tests.support.next_format import to_the_next_format

    return lambda: to_the_next_format(world, monkeypatch)
