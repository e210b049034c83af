"""Which exceptions are a user's to fix, and the line that each becomes."""

import typer
from obstore.exceptions import BaseError as StoreError
from temporalio.service import RPCError

from activities.errors import Stop, TryAgain
from activities.git.runner import GitError
from activities.secrets import redact
from domain.value import BadInput


def explain(error: BaseException) -> str | None:
    """One line that names the cause. None for a fault in Toban, which deserves its traceback."""
    cause = _cause(error)
    return None if cause is None else " ".join(redact(cause).split())


def _cause(error: BaseException) -> str | None:
    match error:
        case BaseExceptionGroup():
            return next(filter(None, map(_cause, error.exceptions)), None)
        case Stop() | TryAgain():
            return error.message
        case BadInput() | GitError():
            return str(error)
        case typer.TyperException():
            return error.format_message()
        case RPCError():
            return f"Temporal answered {error.status.name}: {error.message}; try `toban doctor`"
        case StoreError():
            return f"the store failed: {str(error).partition(chr(10))[0]}"
        case OSError(filename=str() as name, strerror=str() as reason):
            return f"{name}: {reason}"
        case OSError():
            return str(error) or type(error).__name__
    return None
