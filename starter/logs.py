"""Where a worker's log goes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from activities.secrets import redact
from starter.output import defuse


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return defuse(redact(super().format(record)))


@contextmanager
def logging_to(handler: logging.Handler) -> Iterator[None]:
    handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.getLogger("temporalio").setLevel(logging.INFO)
    logging.getLogger().addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.getLogger().removeHandler(handler)
        handler.close()
