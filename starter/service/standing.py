"""The standing workers of a home: those of `toban up` and `toban worker`."""

import fcntl
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from domain.value import Value
from starter.server.daemon import is_held, private_folder


class StandingWorker(Value):
    pid: int
    serves: str
    """The server, namespace and scope."""
    needs: frozenset[str]
    """What its credentials let it do."""
    fingerprint: str
    """A digest of all that it read when it started."""
    inbox_url: str | None = None


def workers_folder(home: Path) -> Path:
    return home / "workers"


@contextmanager
def announced(home: Path, worker: StandingWorker) -> Iterator[None]:
    """The notice counts only while its lock is held, so a killed worker leaves no false one."""
    draft = private_folder(workers_folder(home)) / f"{uuid.uuid4().hex}.draft"
    with draft.open("w") as notice:
        fcntl.flock(notice, fcntl.LOCK_EX)
        notice.write(worker.model_dump_json())
        notice.flush()
        posted = draft.replace(draft.with_suffix(".json"))
        try:
            yield
        finally:
            posted.unlink(missing_ok=True)


def standing_workers(home: Path) -> list[StandingWorker]:
    alive = []
    for notice in workers_folder(home).glob("*.json"):
        with suppress(FileNotFoundError):
            if is_held(notice):
                alive.append(StandingWorker.model_validate_json(notice.read_bytes()))
            else:
                notice.unlink()
    return alive
