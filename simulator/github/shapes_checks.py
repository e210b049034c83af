"""The JSON of check runs, suites, statuses, workflow runs and jobs."""

import re
import zlib

from simulator.github import shapes
from simulator.github.api import Json
from simulator.github.checks import ACTIONS, FAILING, CheckRun, Progress, Status, Suite, WorkflowRun
from simulator.github.clock import stamp
from simulator.github.repository import Repository
from simulator.github.shapes import node_id, repository_url

ACTIONS_APP_ID = 15368


def app_id(slug: str) -> int:
    return ACTIONS_APP_ID if slug == ACTIONS else zlib.crc32(slug.encode())


def check_run(api: str, repo: Repository, item: CheckRun) -> Json:
    url, run = f"{repository_url(api, repo)}/check-runs/{item.id}", repo.checks.run_of(item.suite)
    page = _job_page(repo, run, item) if run else f"{repo.url}/runs/{item.id}"
    return _progress(item, "CR") | {
        "name": item.name,
        "head_sha": item.suite.sha,
        "external_id": "",
        "url": url,
        "html_url": page,
        "details_url": page,
        "started_at": stamp(item.created_at),
        "completed_at": stamp(item.completed_at),
        "output": {
            "title": item.title,
            "summary": item.summary,
            "text": item.text,
            "annotations_count": len(item.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": {"id": item.suite.id},
        "app": _app(api, repo, item.suite.app),
        "pull_requests": _pull_requests(api, repo, item.suite.sha),
    }


def check_suite(api: str, repo: Repository, suite: Suite) -> Json:
    url, run = f"{repository_url(api, repo)}/check-suites/{suite.id}", repo.checks.run_of(suite)
    runs = [item for item in repo.checks.latest_check_runs(suite.sha) if item.suite is suite]
    deciding = run or min(
        runs, key=lambda r: (r.status == "completed", r.state not in FAILING), default=None
    )
    return {
        "id": suite.id,
        "node_id": node_id("CS", suite.id),
        "status": deciding.status if deciding else "queued",
        "conclusion": deciding.conclusion if deciding else None,
        "head_branch": run.branch if run else None,
        "head_sha": suite.sha,
        "head_commit": _head_commit(repo, suite.sha),
        "before": None,
        "after": suite.sha,
        "url": url,
        "check_runs_url": f"{url}/check-runs",
        "latest_check_runs_count": len(runs),
        "app": _app(api, repo, suite.app),
        "repository": shapes.repository(api, repo),
        "pull_requests": _pull_requests(api, repo, suite.sha),
        "created_at": stamp(suite.created_at),
        "updated_at": stamp(deciding.updated_at if deciding else suite.created_at),
    }


def status(api: str, repo: Repository, item: Status) -> Json:
    return {
        "id": item.id,
        "node_id": node_id("SC", item.id),
        "url": f"{repository_url(api, repo)}/statuses/{item.sha}",
        "avatar_url": None,
        "state": item.state,
        "context": item.context,
        "description": item.description,
        "target_url": item.target_url,
        **dict.fromkeys(("created_at", "updated_at"), stamp(item.created_at)),
    }


def workflow_run(api: str, repo: Repository, run: WorkflowRun) -> Json:
    base, workflow_id = repository_url(api, repo), zlib.crc32(run.name.encode())
    url, head_commit = f"{base}/actions/runs/{run.id}", _head_commit(repo, run.sha)
    siblings = [other for other in repo.checks.workflow_runs if other.name == run.name]
    return _progress(run, "WFR") | {
        "name": run.name,
        "display_title": head_commit["message"].partition("\n")[0],
        "path": f".github/workflows/{re.sub(r'[^a-z0-9]+', '-', run.name.lower())}.yml",
        "workflow_id": workflow_id,
        "workflow_url": f"{base}/actions/workflows/{workflow_id}",
        "run_number": siblings.index(run) + 1,
        "run_attempt": run.attempt,
        "event": run.event,
        "head_branch": run.branch,
        "head_sha": run.sha,
        "head_commit": head_commit,
        "check_suite_id": run.suite.id,
        "check_suite_url": f"{base}/check-suites/{run.suite.id}",
        "url": url,
        "html_url": f"{repo.url}/actions/runs/{run.id}",
        **{f"{n}_url": f"{url}/{n}" for n in ("jobs", "logs", "artifacts", "cancel", "rerun")},
        **dict.fromkeys(("repository", "head_repository"), shapes.repository(api, repo)),
        **dict.fromkeys(("created_at", "run_started_at"), stamp(run.created_at)),
        "updated_at": stamp(run.updated_at),
        "pull_requests": _pull_requests(api, repo, run.sha),
    }


def job(api: str, repo: Repository, run: WorkflowRun, item: CheckRun) -> Json:
    base = repository_url(api, repo)
    step = {"name": item.name, "number": 1, "status": item.status, "conclusion": item.conclusion}
    return _progress(item, "CR") | {
        "name": item.name,
        "workflow_name": run.name,
        "run_id": run.id,
        "run_attempt": item.attempt,
        "head_sha": run.sha,
        "head_branch": run.branch,
        "url": f"{base}/actions/jobs/{item.id}",
        "run_url": f"{base}/actions/runs/{run.id}",
        "check_run_url": f"{base}/check-runs/{item.id}",
        "html_url": _job_page(repo, run, item),
        "steps": [step] if item.status in ("in_progress", "completed") else [],
        "labels": ["ubuntu-latest"],
        **dict.fromkeys(("created_at", "started_at"), stamp(item.created_at)),
        "completed_at": stamp(item.completed_at),
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
    }


def _progress(item: Progress, prefix: str) -> Json:
    return {
        "id": item.id,
        "node_id": node_id(prefix, item.id),
        "status": item.status,
        "conclusion": item.conclusion,
    }


def _job_page(repo: Repository, run: WorkflowRun, item: CheckRun) -> str:
    return f"{repo.url}/actions/runs/{run.id}/job/{item.id}"


def _app(api: str, repo: Repository, slug: str) -> Json:
    return {
        "id": app_id(slug),
        "node_id": node_id("A", app_id(slug)),
        "slug": slug,
        "name": "GitHub Actions" if slug == ACTIONS else slug,
        "description": None,
        "owner": shapes.account(api, repo, repo.owner),
        "permissions": {"checks": "write"},
        "events": [],
        **dict.fromkeys(("html_url", "external_url"), f"{repo.world.url}/apps/{slug}"),
        **dict.fromkeys(("created_at", "updated_at"), stamp(repo.created_at)),
    }


def _head_commit(repo: Repository, sha: str) -> Json:
    commit = repo.git.commit(sha)
    return {
        "id": sha,
        "tree_id": commit.tree,
        "message": commit.message,
        "timestamp": stamp(commit.committer.date),
        "author": {"name": commit.author.name, "email": commit.author.email},
        "committer": {"name": commit.committer.name, "email": commit.committer.email},
    }


def _pull_requests(api: str, repo: Repository, sha: str) -> list[Json]:
    """Those from forks are never named."""
    home = {"id": repo.id, "url": repository_url(api, repo), "name": repo.name}
    return [
        {
            "id": pull.id,
            "number": pull.number,
            "url": f"{home['url']}/pulls/{pull.number}",
            "head": {"ref": pull.branch, "sha": sha, "repo": home},
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": home},
        }
        for pull in repo.pulls
        if (pull.head_sha, pull.head_repo, pull.state) == (sha, repo, "open")
    ]
