"""Where a worker's log goes, and in what form."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from temporalio import activity, workflow

from activities.secrets import redact
from starter.output import defuse


def _context(record: logging.LogRecord) -> dict[str, object]:
    """What Temporal's loggers attach. A child workflow's id begins with its task's."""
    given = getattr(record, "temporal_activity", None) or getattr(record, "temporal_workflow", {})
    fields = {
        "task": given.get("workflow_id"),
        "activity": given.get("activity_type"),
        "attempt": given.get("attempt"),
    }
    return {name: value for name, value in fields.items() if value}


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        where = (
            " ".join(f"{name}={value}" for name, value in _context(record).items()) or record.name
        )
        return defuse(
            redact(
                f"{self.formatTime(record)} {record.levelname} {where}: {super().format(record)}"
            )
        )


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
            "message": redact(super().format(record)),
        }
        return json.dumps(line | _context(record))


@contextmanager
def logging_to(handler: logging.Handler, log_format: str = "text") -> Iterator[None]:
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    activity.logger.activity_info_on_message = workflow.logger.workflow_info_on_message = False
    logging.getLogger("temporalio").setLevel(logging.INFO)
    logging.getLogger().addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.getLogger().removeHandler(handler)
        handler.close()
