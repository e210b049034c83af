"""What a repository's checks say about a change."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from domain.stored import Stored
from domain.value import Value

AUTOFIX = "lint_fix"
MERGE = "merge"
"""Toban's own check of a resolution. It also makes changelogs and generated files."""

_NO_VERDICT = (None, 126, 127)  # Out of time, or not started.
_DID_NOT_RUN = re.compile(
    r"command not found|: No module named|Missing script|No rule to make target"
    r"|errors? during collection|ImportError while loading conftest"
)
_FAILURE = re.compile(r"fail|error|not ok|panic|[✗✕×●]|^E\s|^\s*\S{1,300}:\d+[:,]", re.IGNORECASE)
_ERROR = re.compile(r"\s*(?:npm )?(?:error\b|ERR_)", re.IGNORECASE)
_FOOTER = re.compile(
    r"\s*(?:cause:|caused by|hint:|npm error a complete log|info visit)", re.IGNORECASE
)
_NO_HOST = re.compile(
    r"(?i)could not (?:resolve|reach) host|no such host|failed to lookup address|getaddrinfo E"
)
_NO_HOST_CURE = (
    "a host is out of reach, so look at the network settings, the proxy or a mirror in env"
)
_TALLY = re.compile(r"\b\d+ (?:failed|failing|failures?|passed|errors?|problems?)\b|failures=\d")
_PASSING = re.compile(r"\bPASS(?:ED)?\b|^\s*(?:ok|[✓✔])\s|\.\.\. ok$")
_SOME_PASSED = re.compile(r"\b[1-9]\d* (?:tests? )?pass(?:ed|ing)\b|\b(?:Ran|Tests run:) [1-9]")
# What differs between two runs of one failure: colours, addresses, temporary paths and numbers.
_INCIDENTAL = re.compile(r"\x1b\[[\d;]*m|0x[\da-f]+|/tmp/\S+|\b\d[\d.]*(?:m?s)?\b|[\s=_-]{2,}")


class CheckOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    FAILED_BEFORE = "failed_before"
    """It fails without the change too, and the change adds no failure."""
    COULD_NOT_RUN = "could_not_run"


class Execution(Value):
    """One run of a command."""

    exit_code: int | None
    """None when it ran out of time."""
    output: str

    @property
    def ran(self) -> bool:
        if self.exit_code == 0:
            return True
        return self.exit_code not in _NO_VERDICT and not _DID_NOT_RUN.search(self.output)

    @property
    def passed_in_part(self) -> bool:
        """A check that cannot reach Docker or a registry also fails the same way twice."""
        lines = self.output.splitlines()
        return any(_PASSING.search(line) or _SOME_PASSED.search(line) for line in lines)

    @property
    def ending(self) -> str:
        return "ran out of time" if self.exit_code is None else f"exit code {self.exit_code}"

    @property
    def last_words(self) -> str:
        lines = self.output.strip().split("\n")
        # Some programs end with a footer, or with the deepest of a chain of causes.
        errors = [line for line in lines if _ERROR.match(line) and not _FOOTER.match(line)]
        said = errors[0] if errors and _FOOTER.match(lines[-1]) else lines[-1]
        if self.exit_code and (host := next(filter(_NO_HOST.search, lines), None)):
            return f"{self.ending}: {host.strip()[:200]}; {_NO_HOST_CURE}"
        last_line = said.strip(" =")[:300]
        return f"{self.ending}: {last_line}" if last_line else self.ending


class CheckRun(Value):
    name: str
    command: str
    outcome: CheckOutcome
    detail: str = ""
    log: Stored | None = None
    passed_in_part: bool = False

    def __str__(self) -> str:
        detail = f" ({self.detail})" if self.detail else ""
        return f"{self.name}: {self.outcome.replace('_', ' ')}{detail}"


def blame(after: Execution, before: Execution) -> CheckOutcome:
    """Whose fault a failed check is, given how it fares without the change."""
    if after.exit_code in _NO_VERDICT:
        return CheckOutcome.FAILED if before.ran else CheckOutcome.COULD_NOT_RUN
    if before.exit_code != after.exit_code or new_failures(after, before):
        return CheckOutcome.FAILED
    return CheckOutcome.FAILED_BEFORE if after.ran else CheckOutcome.COULD_NOT_RUN


def new_failures(after: Execution, before: Execution) -> list[str]:
    """The lines that report a failure after the change and not before it."""
    known = Counter(_INCIDENTAL.sub("", line) for line in _failure_lines(before.output))
    new = []
    for line in _failure_lines(after.output):
        known[essence := _INCIDENTAL.sub("", line)] -= 1
        if known[essence] < 0:
            new.append(line)
    return new


def why_unverified(runs: Sequence[CheckRun]) -> str | None:
    if blocked := [str(run) for run in runs if run.outcome is CheckOutcome.COULD_NOT_RUN]:
        return f"unverified: {'; '.join(blocked)}"
    if not (checks := [run for run in runs if run.name not in (AUTOFIX, MERGE)]):
        return "unverified: the repository's settings name no checks"
    if not any(run.outcome is CheckOutcome.PASSED or run.passed_in_part for run in checks):
        return f"unverified: nothing passes. {'; '.join(map(str, checks))}"
    return None


def _failure_lines(output: str) -> list[str]:
    lines = [line[:500] for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if not _TALLY.search(line) and not _PASSING.search(line)]
    # Output in an unknown style counts whole, so that any difference is a new failure.
    return [line for line in telling if _FAILURE.search(line)] or lines
