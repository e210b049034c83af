"""Why the runner stops, and the command that goes on from there."""

import re
import shlex
from enum import StrEnum

from domain.tasks.reason import Code
from domain.tasks.task import Phase, Status, TaskStatus
from domain.value import Value

_END_TO_END = re.compile(r"\b(?:integration|e2e|end.to.end|playwright|cypress)\b", re.IGNORECASE)


class Cause(StrEnum):
    NO_SUBJECT = "no_subject"
    NONE_MIXED = "none_mixed"
    DIRTY_TREE = "dirty_tree"
    DUPLICATE = "duplicate"
    NEEDS_AUTHOR = "needs_author"
    REFUSED = "refused"
    NOT_HERE = "not_here"
    VALIDATION_BLOCKED = "validation_blocked"
    REVIEW_BLOCKED = "review_blocked"
    E2E_BLOCKED = "e2e_blocked"
    PULL_REQUEST_BLOCKED = "pull_request_blocked"
    NEEDS_APPROVAL = "needs_approval"
    TASK_SKIPPED = "task_skipped"

    def halt(self, reason: str, command: str) -> "Halt":
        return Halt(cause=self, reason=reason, command=command)


class Halt(Value):
    cause: Cause
    reason: str
    command: str
    """What to run once the reason is dealt with."""


class Halted(Exception):
    """Stops the whole run, where a `Halt` on a candidate stops only that one."""

    def __init__(self, cause: Cause, reason: str, command: str) -> None:
        super().__init__(reason)
        self.halt = cause.halt(reason, command)


def toban_command(config: str | None, verb: str, *words: str) -> str:
    """Without the settings file, it would reach another installation."""
    return shlex.join(["toban", verb, *(("--config", config) if config else ()), *words])


def asks_its_author(status: TaskStatus) -> bool:
    return status.status is Status.SKIPPED and _cause(status) is Cause.NEEDS_AUTHOR


def halt_of(
    status: TaskStatus, again: str, config: str | None = None, where_to_answer: str = ""
) -> Halt | None:
    """For a task that was skipped or waits for a person. `again` takes it up from its source."""
    if approval := status.approval:
        return Cause.NEEDS_APPROVAL.halt(
            f"the diff needs approval: {'; '.join(approval.reasons)}",
            toban_command(config, "approve", status.id, "--digest", approval.digest),
        )
    if status.status is not Status.SKIPPED:
        return None
    if asks_its_author(status):  # A retry would ask the same question of the same words.
        where = f" ({where_to_answer})" if where_to_answer else ""
        return Cause.NEEDS_AUTHOR.halt(status.reason + where, again)
    options = ["--allow-high-risk"] if status.code is Code.HIGH_RISK else []
    return _cause(status).halt(status.reason, toban_command(config, "retry", status.id, *options))


_BY_CODE = {
    Code.HANDED_BACK: Cause.NEEDS_AUTHOR,
    Code.REVIEW_BLOCKS: Cause.REVIEW_BLOCKED,
    **dict.fromkeys((Code.HIGH_RISK, Code.REJECTED, Code.SECRET_ADDED), Cause.REFUSED),
    **dict.fromkeys((Code.CANCELLED, Code.CALLED_OFF), Cause.TASK_SKIPPED),
}


def _cause(status: TaskStatus) -> Cause:
    if status.code in _BY_CODE:
        return _BY_CODE[status.code]
    phases = [step.phase for step in status.steps if step.phase is not Phase.DONE]
    last = phases[-1] if phases else Phase.QUEUED
    if last in (Phase.VERIFYING, Phase.AWAITING_CI) or status.code is Code.CI_NOT_FIXED:
        checks = status.why.name if status.why else ""
        return Cause.E2E_BLOCKED if _END_TO_END.search(checks) else Cause.VALIDATION_BLOCKED
    by_phase = {Phase.REVIEWING: Cause.REVIEW_BLOCKED, Phase.PUSHING: Cause.PULL_REQUEST_BLOCKED}
    return by_phase.get(last, Cause.TASK_SKIPPED)
