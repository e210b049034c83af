"""Whose fault a failed check is."""

import pytest

from domain.ci.blame import Blame, blame, failed_checks, is_still_running
from domain.ci.facts import CiCheckRun, CiFacts, WorkflowRun


def commit(*conclusions, name="test", workflows=(1, 1), status="completed"):
    """A run of one job for each conclusion. None is still running."""
    jobs, runs = [], []
    for n, (conclusion, workflow) in enumerate(zip(conclusions, workflows, strict=False), 1):
        state = {"id": n, "suite_id": n, "conclusion": conclusion}
        jobs.append(CiCheckRun(name=name, status="completed" if conclusion else "queued", **state))
        ran = status if conclusion else "queued"
        runs.append(WorkflowRun(workflow_id=workflow, name="CI", event=str(n), status=ran, **state))
    return CiFacts(sha="a", head_sha="a", check_runs=jobs, workflow_runs=runs)


RED = commit("failure")


@pytest.mark.parametrize(
    ("facts", "log", "base", "expected"),
    [
        (RED, "AssertionError: 1 != 2", [commit("success")], Blame.CHANGE),
        (RED, "test_timeout.py:503: assert retries == 3", [], Blame.CHANGE),
        (RED, "npm error code ECONNRESET", [], Blame.CHANCE),
        (RED, "fatal: Could not resolve host: example.com", [], Blame.CHANCE),
        (commit("timed_out"), "", [], Blame.CHANCE),
        (commit("failure", "success"), "", [], Blame.CHANCE),
        (commit("failure", "success", workflows=(1, 2)), "", [], Blame.CHANGE),
        (commit("cancelled"), "", [RED], Blame.NOT_RUN),
        (RED, "ECONNRESET", [RED], Blame.BASE),
        (RED, "", [commit(None), commit("skipped"), RED], Blame.BASE),
        (RED, "", [commit("success"), RED], Blame.CHANGE),
        (RED, "", [commit("cancelled")], Blame.CHANGE),
        (RED, "", [commit("failure", name="deploy")], Blame.CHANGE),
    ],
)
def test_a_failure_is_blamed_by_its_log_and_the_base_branch(facts, log, base, expected):
    assert blame(failed_checks(facts)[0], log, facts, base).blame is expected


def test_only_the_failed_jobs_own_run_is_waited_for():
    assert is_still_running(commit("failure", status="in_progress"))
    assert not is_still_running(commit("failure", None))
