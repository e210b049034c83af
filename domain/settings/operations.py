"""Settings for running a standing worker as a service."""

import re
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator

from domain.settings.section import Section
from domain.timing.duration import Duration

_HIGHEST_PORT = 65535


def _with_a_host(written: str) -> str:
    found = re.fullmatch(
        r"(?:(\d+\.\d+\.\d+\.\d+|\[[\da-f:]+\]|localhost)?:)?(\d{1,5})", written.strip()
    )
    if not found or not 0 < int(found[2]) <= _HIGHEST_PORT:
        raise ValueError('write an address like "127.0.0.1:8790"')
    return f"{'127.0.0.1' if found[1] in (None, 'localhost') else found[1]}:{found[2]}"


Address = Annotated[str, AfterValidator(_with_a_host)]


class OperationsSettings(Section):
    """The worker of `toban up` and `toban worker`. An address with no host is on loopback."""

    listen: Address | None = None
    """Where to serve `/healthz` and, if `GITHUB_WEBHOOK_SECRET` is set, `/webhooks/github`."""
    metrics: Address | None = None
    """Where to serve Prometheus metrics, at `/metrics`."""
    log_format: Literal["text", "json"] = "text"
    """`json` writes one object a line, with the task's id."""
    shutdown_grace: Duration = timedelta(seconds=20)
    """How long running steps may finish when the worker is stopped. The rest are done again."""
