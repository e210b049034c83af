"""CI's verdict on a commit, from one look."""

import hashlib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from domain.ci import CiLook, Verdict
from domain.ci.facts import CiCheckRun, CiFacts, CommitStatus, RequiredCheck, WorkflowRun
from domain.tasks.reason import Code, Reason
from domain.text.excerpt import clip
from domain.value import Value

_PASSING = ("success", "neutral", "skipped")
_NAMES_IN_A_REASON = 5
_TESTS_THE_COMMIT = ("push", "pull_request", "pull_request_target", "merge_group")
_MOST_FAILED = 20
_LONGEST_NAME = 120


class Check(Value):
    """One thing that counts towards the verdict."""

    name: str
    state: Verdict
    """Passed, failed or pending."""
    detail: str
    """GitHub's own word, such as `timed_out`."""
    url: str = ""
    source: CiCheckRun | CommitStatus | WorkflowRun | RequiredCheck


def judge(facts: CiFacts) -> CiLook:
    checks = current_checks(facts)
    # While the head trails, what GitHub says of conflicts is about another commit.
    mergeable = facts.mergeable if facts.head_sha == facts.sha and not facts.closed else True
    verdict, decisive, reason = _decide(checks, conflict=mergeable is False)
    identities = sorted((check.name, getattr(check.source, "id", 0)) for check in decisive)
    failed = [short_name(check) for check in checks if check.state is Verdict.FAILED]
    return CiLook(
        verdict=verdict,
        why=reason,
        failed=tuple(dict.fromkeys(failed))[:_MOST_FAILED],
        fingerprint=hashlib.sha256(ascii((verdict.value, identities)).encode()).hexdigest()[:16],
        closed=facts.closed,
        conflict_unknown=mergeable is None,
        awaits_approval=any(
            isinstance(check.source, WorkflowRun) and check.source.conclusion == "action_required"
            for check in checks
        ),
    )


def current_checks(facts: CiFacts) -> list[Check]:
    """Everything that counts: nothing superseded or ignored, and required checks yet to report."""
    runs = _current_workflow_runs(facts.workflow_runs)
    check_runs = _current_check_runs(facts, runs)
    missing = {
        required.name: required
        for required in facts.required
        if not _has_reported(required, check_runs, facts.statuses)
    }
    left_out = {run.suite_id for run in runs if run.suite_id and _is_ignored(run.name, facts)}
    # A run that is at work on an ignored job may yet start one that counts.
    at_work = {run.suite_id for run in runs if run.status == "in_progress"}
    telling = [
        job for job in check_runs if not (job.suite_id in at_work and _is_ignored(job.name, facts))
    ]
    checks = [
        *(_of_run(job) for job in check_runs if job.suite_id not in left_out),
        *map(_of_status, facts.statuses),
        *_of_workflow_runs(runs, telling),
        *(
            Check(
                name=name, state=Verdict.PENDING, detail="required, not reported", source=required
            )
            for name, required in missing.items()
        ),
    ]
    return [check for check in checks if not _is_ignored(check.name, facts)]


def shows_ci(facts: CiFacts) -> bool:
    """A scheduled job or a bot's run is also listed under a commit, which did not start it."""
    others = {run.suite_id for run in facts.workflow_runs if run.event not in _TESTS_THE_COMMIT}
    return any(
        isinstance(check.source, CommitStatus)
        or (isinstance(check.source, CiCheckRun) and check.source.suite_id not in others)
        for check in current_checks(facts)
    )


def short_name(check: Check) -> str:
    return clip(check.name, _LONGEST_NAME)


def _is_ignored(name: str, facts: CiFacts) -> bool:
    """A name may hold brackets of its own, so each entry is also taken literally."""
    name, entries = name.strip().casefold(), (each.strip().casefold() for each in facts.ignored)
    return any(name == entry or fnmatchcase(name, entry) for entry in entries)


def _decide(checks: list[Check], *, conflict: bool) -> tuple[Verdict, list[Check], Reason]:
    if conflict:
        # Even if all is green: no `pull_request` workflow has run.
        return Verdict.CONFLICT, [], Code.CONFLICTS_WITH_BASE.of()
    if failed := [check for check in checks if check.state is Verdict.FAILED]:
        return Verdict.FAILED, failed, Code.CHECKS_NOT_PASSED.of(checks=_listed(failed))
    if pending := [check for check in checks if check.state is Verdict.PENDING]:
        return Verdict.PENDING, pending, Code.CHECKS_PENDING.of(checks=_listed(pending))
    if not checks:
        return Verdict.ABSENT, [], Code.NO_CHECK_REPORTED.of()
    return Verdict.PASSED, checks, Code.CHECKS_PASSED.of(count=len(checks))


def _listed(checks: list[Check]) -> Reason | str:
    named, more = checks[:_NAMES_IN_A_REASON], len(checks) - _NAMES_IN_A_REASON
    listed = ", ".join(f"{short_name(check)} ({check.detail})" for check in named)
    return Code.SOME_AND_MORE.of(name=listed, count=more) if more > 0 else listed


def _current_workflow_runs(runs: Sequence[WorkflowRun]) -> list[WorkflowRun]:
    """The newest of each workflow and event. A skipped run tested nothing, so it replaces none."""
    ranked = sorted(runs, key=lambda run: (run.conclusion != "skipped", run.id))
    return list({(run.workflow_id, run.event): run for run in ranked}.values())


def _current_check_runs(facts: CiFacts, runs: list[WorkflowRun]) -> list[CiCheckRun]:
    run_of_suite = {run.suite_id: run for run in runs if run.suite_id}
    superseded = {run.suite_id for run in facts.workflow_runs if run.suite_id} - set(run_of_suite)
    # Workflows can share job names, so a name identifies a check only within its suite.
    newest = {
        (check.suite_id, check.name): check
        for check in sorted(facts.check_runs, key=lambda check: check.id)
    }
    return [
        check
        for check in newest.values()
        if check.suite_id not in superseded
        and not _is_being_rerun(check, run_of_suite.get(check.suite_id or 0))
    ]


def _is_being_rerun(check: CiCheckRun, run: WorkflowRun | None) -> bool:
    """An earlier attempt's failure stays listed until the new attempt reaches that job."""
    if not run or run.attempt == 1 or run.status == "completed" or _state(check) is Verdict.PASSED:
        return False
    return bool(check.completed_at and run.started_at and check.completed_at <= run.started_at)


def _has_reported(
    required: RequiredCheck, check_runs: list[CiCheckRun], statuses: Sequence[CommitStatus]
) -> bool:
    name = required.name.strip().casefold()
    return any(status.context.casefold() == name for status in statuses) or any(
        check.name.casefold() == name and required.app_id in (None, check.app_id)
        for check in check_runs
    )


def _state(run: CiCheckRun | WorkflowRun) -> Verdict:
    if run.status != "completed":
        return Verdict.PENDING
    return Verdict.PASSED if run.conclusion in _PASSING else Verdict.FAILED


def _of_run(run: CiCheckRun | WorkflowRun) -> Check:
    detail = (run.conclusion or "no conclusion") if run.status == "completed" else run.status
    return Check(name=run.name, state=_state(run), detail=detail, url=run.url, source=run)


def _of_status(status: CommitStatus) -> Check:
    state = {"success": Verdict.PASSED, "pending": Verdict.PENDING}.get(
        status.state, Verdict.FAILED
    )
    return Check(
        name=status.context, state=state, detail=status.state, url=status.url, source=status
    )


def _of_workflow_runs(runs: list[WorkflowRun], check_runs: list[CiCheckRun]) -> Iterator[Check]:
    """The runs that say more than their jobs do: jobs may be yet to come, or never have started."""
    for run in runs:
        check = _of_run(run)
        jobs = {_state(job) for job in check_runs if job.suite_id == run.suite_id}
        if run.conclusion == "action_required" and not jobs:
            awaiting = {"state": Verdict.PENDING, "detail": "a maintainer must approve the run"}
            # Copilot's review leaves such runs, which test nothing and which nobody approves.
            if run.event in _TESTS_THE_COMMIT:
                yield check.model_copy(update=awaiting)
        elif check.state not in jobs and not (check.state is Verdict.PASSED and jobs):
            yield check
