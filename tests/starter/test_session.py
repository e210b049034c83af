import asyncio
import logging
import sys
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from starter.service.standing import StandingWorker, announced
from starter.session import open_session


@pytest.fixture(autouse=True)
def own_worker(temporal_address, monkeypatch):
    """Records when the session runs a worker, which would hold a model key."""
    events = asyncio.Queue()

    @asynccontextmanager
    async def serve(client, settings, environment, *_):
        logging.getLogger("temporalio.activity").warning("failed with ghp_%s", "a" * 36)
        events.put_nowait("started")
        try:
            yield
        finally:
            events.put_nowait("stopped")

    monkeypatch.setitem(
        sys.modules, "worker", SimpleNamespace(serve=serve, SettingsFile=lambda *_: None)
    )
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    monkeypatch.setenv("TEMPORAL_ADDRESS", f" {temporal_address} ")
    return events


def standing(session, **changes):
    needs = {"core", "disk", "model", "github"}
    facts = {"pid": 1, "serves": session.serves, "needs": needs, "fingerprint": ""}
    return announced(session.environment.toban_home, StandingWorker(**facts | changes))


async def test_a_session_uses_the_cluster_that_the_environment_names(temporal_address, own_worker):
    async with open_session(None) as session:
        assert (session.address, session.ui_url) == (temporal_address, None)
        assert not (session.environment.toban_home / "temporal").exists()
    assert own_worker.empty()


async def test_work_runs_one_quiet_worker_until_the_session_closes(own_worker, capsys):
    async with open_session(None, work=True) as session:
        await session.ensure_worker()
        assert not await session.has_worker()
        assert (own_worker.get_nowait(), own_worker.empty()) == ("started", True)
    assert own_worker.get_nowait() == "stopped"
    assert capsys.readouterr() == ("", "")
    log = session.environment.toban_home / "workers/commands.log"
    assert log.read_text().endswith("failed with [redacted]\n")


@pytest.mark.parametrize("changes", [{"needs": {"core", "disk"}}, {"serves": "another scope"}])
async def test_a_standing_worker_that_cannot_do_the_work_does_not_count(own_worker, changes):
    async with open_session(None) as session:
        with standing(session, **changes):
            await session.ensure_worker()
            assert own_worker.get_nowait() == "started"


async def test_the_session_steps_in_only_once_the_standing_worker_is_gone(own_worker):
    async with open_session(None) as session:
        with standing(session):
            await session.ensure_worker()
            await asyncio.sleep(0)
            assert await session.has_worker()
            assert own_worker.empty()
        assert await own_worker.get() == "started"
    assert own_worker.get_nowait() == "stopped"


async def test_the_notice_of_a_killed_worker_does_not_count():
    async with open_session(None) as session:
        with standing(session):
            (notice,) = session.environment.toban_home.glob("workers/*.json")
            left_behind = notice.read_bytes()
        notice.write_bytes(left_behind)
        assert not await session.has_worker()
