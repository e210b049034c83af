"""REST: check runs, check suites, commit statuses and Actions."""

import secrets
import time

from aiohttp import web

from simulator.github import shapes_checks as shapes
from simulator.github.api import Call, Endpoints, Json
from simulator.github.checks import PASSING, CheckRun, WorkflowRun
from simulator.github.errors import Refusal, found, not_found
from simulator.github.shapes import repository, repository_url

endpoints = Endpoints()


@endpoints.route("GET ~/commits/{ref:.+}/check-runs", "checks")
def list_check_runs(call: Call) -> Json:
    checks, sha = call.repo.checks, call.repo.sha(call.path["ref"])
    runs = checks.latest_check_runs(sha)
    if call.query.get("filter") == "all":
        runs = [run for run in reversed(checks.check_runs) if run.suite.sha == sha]
    runs = [
        run
        for run in runs
        if _wanted(call, check_name=run.name, status=run.status)
        and _wanted(call, app_id=str(shapes.app_id(run.suite.app)))
    ]
    page = [shapes.check_run(call.api, call.repo, run) for run in call.page(runs)]
    return {"total_count": len(runs), "check_runs": page}


@endpoints.route("GET ~/check-runs/{#id}", "checks")
def get_check_run(call: Call) -> Json:
    return shapes.check_run(call.api, call.repo, _check_run(call))


@endpoints.route("GET ~/check-runs/{#id}/annotations", "checks")
def list_annotations(call: Call) -> list[Json]:
    run = _check_run(call)
    return [
        {
            "path": note.path,
            "start_line": note.line,
            "end_line": note.line,
            "annotation_level": note.level,
            "message": note.message,
            "blob_href": f"{call.repo.url}/blob/{run.suite.sha}/{note.path}",
            **dict.fromkeys(("start_column", "end_column", "title", "raw_details")),
        }
        for note in call.page(run.annotations)
    ]


@endpoints.route("GET ~/commits/{ref:.+}/check-suites", "checks")
def list_check_suites(call: Call) -> Json:
    sha = call.repo.sha(call.path["ref"])
    suites = [suite for suite in call.repo.checks.suites if suite.sha == sha]
    page = [shapes.check_suite(call.api, call.repo, suite) for suite in call.page(suites)]
    return {"total_count": len(suites), "check_suites": page}


@endpoints.route("GET ~/commits/{ref:.+}/status", "statuses")
def get_combined_status(call: Call) -> Json:
    sha = call.repo.sha(call.path["ref"])
    statuses = call.repo.checks.latest_statuses(sha)
    states = {status.state for status in statuses}
    passing = "success" if states == {"success"} else "pending"
    commit_url = f"{repository_url(call.api, call.repo)}/commits/{sha}"
    return {
        "state": "failure" if states & {"error", "failure"} else passing,
        "sha": sha,
        "total_count": len(statuses),
        "statuses": [shapes.status(call.api, call.repo, item) for item in call.page(statuses)],
        "repository": repository(call.api, call.repo),
        "commit_url": commit_url,
        "url": f"{commit_url}/status",
    }


@endpoints.route("GET ~/commits/{ref:.+}/statuses", "statuses")
def list_statuses(call: Call) -> list[Json]:
    sha = call.repo.sha(call.path["ref"])
    history = [status for status in reversed(call.repo.checks.statuses) if status.sha == sha]
    return [shapes.status(call.api, call.repo, s) | {"creator": None} for s in call.page(history)]


@endpoints.route("GET ~/actions/runs", "actions")
def list_workflow_runs(call: Call) -> Json:
    runs = [
        run
        for run in reversed(call.repo.checks.workflow_runs)
        if _wanted(call, head_sha=run.sha, branch=run.branch, event=run.event)
        and _wanted(call, check_suite_id=str(run.suite.id))
        and call.query.get("status") in (None, run.status, run.state)
    ]
    page = [shapes.workflow_run(call.api, call.repo, run) for run in call.page(runs)]
    return {"total_count": len(runs), "workflow_runs": page}


@endpoints.route("GET ~/actions/runs/{#id}", "actions")
def get_workflow_run(call: Call) -> Json:
    return shapes.workflow_run(call.api, call.repo, _workflow_run(call))


@endpoints.route("GET ~/actions/runs/{#id}/jobs", "actions")
def list_jobs(call: Call) -> Json:
    checks, run = call.repo.checks, _workflow_run(call)
    jobs = checks.jobs(run)
    if call.query.get("filter") == "all":
        jobs = [job for job in checks.check_runs if job.suite is run.suite]
    page = [shapes.job(call.api, call.repo, run, job) for job in call.page(jobs)]
    return {"total_count": len(jobs), "jobs": page}


@endpoints.route("POST ~/actions/runs/{#id}/rerun-failed-jobs", "actions", status=201)
def rerun_failed_jobs(call: Call) -> Json:
    run = _workflow_run(call)
    if not call.repo.is_writable_with(call.token):
        raise Refusal(403, "Must have admin rights to Repository.")
    if run.status != "completed":
        raise Refusal(403, "This workflow is already running")
    if all(job.state in PASSING for job in call.repo.checks.jobs(run)):
        raise Refusal(403, "This workflow run cannot be retried")
    call.world.runner.rerun_failed(call.repo, run)
    return {}


@endpoints.route("GET ~/actions/jobs/{#id}", "actions")
def get_job(call: Call) -> Json:
    job = _check_run(call)
    return shapes.job(call.api, call.repo, found(call.repo.checks.run_of(job.suite)), job)


@endpoints.route("GET ~/actions/jobs/{#id}/logs", "actions")
def redirect_to_log(call: Call) -> web.Response:
    job = _check_run(call)
    if call.repo.checks.run_of(job.suite) is None or job.status != "completed":
        raise not_found()
    if job.log is None:
        raise Refusal(410, "Gone")
    signature = secrets.token_hex()
    call.world.downloads[signature] = (job.log, time.time() + call.world.download_seconds)
    return web.Response(status=302, headers={"Location": f"{call.api}/_logs?sig={signature}"})


@endpoints.route("GET /_logs", quota=None)
def download_log(call: Call) -> web.Response:
    """Stands for the blob store, where the signature is the only credential."""
    log, expires_at = call.world.downloads.get(call.query.get("sig", ""), ("", 0))
    if time.time() >= expires_at:
        return web.Response(status=403, text="Signature not valid in the specified time frame")
    return web.Response(text=log)


def _wanted(call: Call, **actual: str | None) -> bool:
    return all(call.query.get(name, value) == value for name, value in actual.items())


def _check_run(call: Call) -> CheckRun:
    return found(next((r for r in call.repo.checks.check_runs if r.id == call.number("id")), None))


def _workflow_run(call: Call) -> WorkflowRun:
    runs = call.repo.checks.workflow_runs
    return found(next((run for run in runs if run.id == call.number("id")), None))
