"""What GitHub reports about one commit. States stay text, since GitHub adds new ones."""

from datetime import datetime

from domain.value import Value


class CiCheckRun(Value):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    suite_id: int | None = None
    app_id: int | None = None
    is_actions_job: bool = False
    completed_at: datetime | None = None
    url: str = ""
    output: str = ""


class CommitStatus(Value):
    context: str
    state: str
    description: str = ""
    url: str = ""


class WorkflowRun(Value):
    id: int
    workflow_id: int
    name: str
    event: str
    status: str
    conclusion: str | None = None
    suite_id: int | None = None
    attempt: int = 1
    started_at: datetime | None = None
    """Of the latest attempt."""
    url: str = ""


class RequiredCheck(Value):
    name: str
    app_id: int | None = None
    """Set when only this app's check counts."""


class CiFacts(Value):
    sha: str
    check_runs: tuple[CiCheckRun, ...] = ()
    statuses: tuple[CommitStatus, ...] = ()
    """The newest of each context."""
    workflow_runs: tuple[WorkflowRun, ...] = ()
    required: tuple[RequiredCheck, ...] = ()
    ignored: tuple[str, ...] = ()
    """Names or globs of the checks and workflows that do not count."""
    head_sha: str
    """The pull request's head, which can trail `sha`."""
    mergeable: bool | None = True
    """Of `head_sha`. None while GitHub works it out."""
    closed: bool = False
