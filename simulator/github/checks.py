"""Check runs, commit statuses and workflow runs: a repository's records, and setters for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from simulator.github.clock import now

if TYPE_CHECKING:
    from simulator.github.repository import Repository

ACTIONS = "github-actions"
UNFINISHED = ("queued", "in_progress", "waiting", "requested", "pending")
PASSING = ("success", "neutral", "skipped")
FAILING = ("failure", "cancelled", "timed_out", "action_required", "stale", "startup_failure")


@dataclass(eq=False, kw_only=True)
class Progress:
    """GitHub's `status` and `conclusion` as one `state`: "queued", "success" and so on."""

    id: int
    state: str
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)

    def __post_init__(self) -> None:
        self.set(self.state)

    def set(self, state: str) -> None:
        if state not in UNFINISHED + PASSING + FAILING:
            raise ValueError(f"GitHub has no status or conclusion {state!r}")
        self.state, self.updated_at = state, now()

    @property
    def status(self) -> str:
        return self.state if self.state in UNFINISHED else "completed"

    @property
    def conclusion(self) -> str | None:
        return None if self.state in UNFINISHED else self.state

    @property
    def completed_at(self) -> datetime | None:
        return self.updated_at if self.conclusion else None


@dataclass(eq=False)
class Suite:
    id: int
    sha: str
    app: str
    created_at: datetime = field(default_factory=now)


@dataclass(frozen=True)
class Annotation:
    path: str
    line: int
    message: str
    level: str


@dataclass(eq=False, kw_only=True)
class CheckRun(Progress):
    """A job too, if its suite belongs to a workflow run. The two share their id."""

    suite: Suite
    name: str
    attempt: int = 1
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    log: str | None = ""
    """None once it has expired."""
    annotations: list[Annotation] = field(default_factory=list)

    def annotate(self, path: str, line: int, message: str, level: str = "failure") -> None:
        """`level` is "notice", "warning" or "failure"."""
        self.annotations.append(Annotation(path, line, message, level))


@dataclass(eq=False, kw_only=True)
class WorkflowRun(Progress):
    suite: Suite
    name: str
    event: str
    branch: str | None
    attempt: int = 1

    @property
    def sha(self) -> str:
        return self.suite.sha


@dataclass(eq=False)
class Status:
    id: int
    sha: str
    context: str
    state: str
    description: str | None
    target_url: str | None
    created_at: datetime = field(default_factory=now)


class Checks:
    """Setters take a branch or a commit, and return a record that `.set(state)` moves on."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._world = repo.world
        self.suites: list[Suite] = []
        self.check_runs: list[CheckRun] = []
        self.workflow_runs: list[WorkflowRun] = []
        self.statuses: list[Status] = []

    def add_suite(self, ref: str, app: str) -> Suite:
        """With no run added to it, it stays queued for ever."""
        with self._world.lock:
            self.suites.append(Suite(self._world.next_id(), self._repo.sha(ref), app))
            return self.suites[-1]

    def add_check_run(
        self,
        ref: str,
        name: str,
        state: str = "success",
        *,
        app: str = "external-ci",
        title: str | None = None,
        summary: str | None = None,
        text: str | None = None,
    ) -> CheckRun:
        """As an app other than Actions reports: all its runs on a commit share one suite."""
        with self._world.lock:
            sha = self._repo.sha(ref)
            suites = (suite for suite in self.suites if (suite.sha, suite.app) == (sha, app))
            run = self._add(next(suites, None) or self.add_suite(sha, app), name, state)
            run.title, run.summary, run.text = title, summary, text
            return run

    def add_workflow_run(
        self,
        ref: str,
        name: str = "CI",
        state: str = "success",
        *,
        event: str = "push",
        jobs: Mapping[str, str] | None = None,
        log: str = "",
    ) -> WorkflowRun:
        """`jobs` gives each job's state by its name. They all get `log`."""
        with self._world.lock:
            suite = self.add_suite(ref, ACTIONS)
            branches = (name for name, sha in self._repo.branches.items() if sha == suite.sha)
            run = WorkflowRun(
                id=self._world.next_id(),
                state=state,
                suite=suite,
                name=name,
                event=event,
                branch=next(branches, None),
            )
            self.workflow_runs.append(run)
            for job, job_state in (jobs or {}).items():
                self.add_job(run, job, job_state, log=log)
            return run

    def add_job(
        self, run: WorkflowRun, name: str, state: str = "success", *, log: str | None = ""
    ) -> CheckRun:
        with self._world.lock:
            job = self._add(run.suite, name, state)
            job.attempt, job.log = run.attempt, log
            return job

    def add_status(
        self,
        ref: str,
        context: str,
        state: str = "success",
        *,
        description: str | None = None,
        target_url: str | None = None,
    ) -> Status:
        """A later status with the same context supersedes this one."""
        if state not in ("error", "failure", "pending", "success"):
            raise ValueError(f"A commit status cannot be {state!r}")
        with self._world.lock:
            sha = self._repo.sha(ref)
            status = Status(self._world.next_id(), sha, context, state, description, target_url)
            self.statuses.append(status)
            return status

    def latest_check_runs(self, sha: str) -> list[CheckRun]:
        """Newest first. A name supersedes itself within a suite only."""
        latest = {(r.suite, r.name): r for r in self.check_runs if r.suite.sha == sha}
        return sorted(latest.values(), key=lambda run: -run.id)

    def latest_statuses(self, sha: str) -> list[Status]:
        return list({s.context.lower(): s for s in self.statuses if s.sha == sha}.values())

    def jobs(self, run: WorkflowRun) -> list[CheckRun]:
        """Of the latest attempt."""
        return [j for j in self.check_runs if j.suite is run.suite and j.attempt == run.attempt]

    def run_of(self, suite: Suite) -> WorkflowRun | None:
        return next((run for run in self.workflow_runs if run.suite is suite), None)

    def passed(self, sha: str) -> dict[str, bool]:
        """By check name or status context."""
        runs = {run.name: run.state in PASSING for run in self.latest_check_runs(sha)[::-1]}
        return runs | {s.context: s.state == "success" for s in self.latest_statuses(sha)}

    def _add(self, suite: Suite, name: str, state: str) -> CheckRun:
        run = CheckRun(id=self._world.next_id(), state=state, suite=suite, name=name)
        self.check_runs.append(run)
        return run
