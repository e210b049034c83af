import time

from simulator.github import Ci

SHOP = ("acme", "shop")


def test_ci_really_runs_on_the_pushed_commit(github, repo, kit, checkout, monkeypatch):
    monkeypatch.setenv("LEAK", "secret")
    repo.ci = Ci('echo "saw $(cat docs/a.md)$LEAK"; grep -q A docs/a.md')
    green = checkout.commit_on(repo, "main")
    assert checkout.push(repo, f"{green}:refs/heads/main") is None
    red = repo.open_pull("bad", {"docs/a.md": "B\n"}).head_sha
    github.wait_for_ci()
    actions = kit.rest.actions
    [check] = kit.rest.checks.list_for_ref(*SHOP, green).parsed_data.check_runs
    assert (check.name, check.conclusion, check.app.slug) == ("test", "success", "github-actions")
    [run] = actions.list_workflow_runs_for_repo(*SHOP, head_sha=red).parsed_data.workflow_runs
    assert (run.conclusion, run.head_branch, run.pull_requests[0].number) == ("failure", "bad", 1)
    [job] = actions.list_jobs_for_workflow_run(*SHOP, run.id).parsed_data.jobs
    log = actions.download_job_logs_for_workflow_run(*SHOP, job.id)
    assert "Z saw B\n" in log.text
    assert "##[error]Process completed with exit code 1." in log.text
    assert [call.status for call in github.requests[-2:]] == [302, 200]


def test_a_rerun_is_a_new_attempt_that_supersedes_the_failure(github, repo, kit, refusal):
    repo.ci = Ci('test "$GITHUB_RUN_ATTEMPT" = 2')
    sha = repo.commit("main", {"b": "b"})
    github.wait_for_ci()
    [run] = repo.checks.workflow_runs
    assert kit.rest.actions.re_run_workflow_failed_jobs(*SHOP, run.id).status_code == 201
    github.wait_for_ci()

    def conclusions(**options):
        listing = kit.rest.checks.list_for_ref(*SHOP, sha, **options).parsed_data
        return [check.conclusion for check in listing.check_runs]

    assert conclusions() == ["success"]
    assert conclusions(filter_="all") == ["success", "failure"]
    assert kit.rest.actions.get_workflow_run(*SHOP, run.id).parsed_data.run_attempt == 2
    assert refusal(kit.rest.actions.re_run_workflow_failed_jobs, *SHOP, run.id)[0] == 403


def test_ci_can_register_late_and_take_its_time(github, repo):
    repo.ci = Ci("true", delay=3600)
    repo.commit("main", {"b": "late"})
    repo.ci = Ci("true", duration=3600)
    slow = repo.commit("main", {"b": "slow"})
    repo.ci = Ci("sleep 3600", timeout=0)
    stuck = repo.commit("main", {"b": "stuck"})
    while {run.sha: run.state for run in repo.checks.workflow_runs} != {
        slow: "in_progress",
        stuck: "cancelled",
    }:
        time.sleep(0.01)
    assert len(repo.checks.check_runs) == 2


def test_no_pull_request_workflow_runs_during_a_conflict(github, repo, pull, numbered):
    repo.ci = Ci("true", on="pull_request")
    checked = pull.push("owner", {"b": "b"})
    repo.commit("main", {"cart.py": numbered({5: "cinq"})})
    pull.push("owner", {"b": "c"})
    github.wait_for_ci()
    assert [(r.sha, r.event) for r in repo.checks.workflow_runs] == [(checked, "pull_request")]


def test_latest_means_latest_within_a_suite(repo, kit):
    repo.checks.add_workflow_run("main", "CI", "cancelled", jobs={"test": "cancelled"})
    repo.checks.add_workflow_run("main", "CI", "success", jobs={"test": "success"})
    repo.checks.add_check_run("main", "scan", "failure")
    repo.checks.add_check_run("main", "scan", "queued").set("in_progress")
    repo.checks.add_suite("main", "idle-app")
    runs = kit.rest.checks.list_for_ref(*SHOP, "main").parsed_data.check_runs
    assert [run.conclusion or run.status for run in runs] == ["in_progress", "success", "cancelled"]
    suites = kit.rest.checks.list_suites_for_ref(*SHOP, "main").parsed_data.check_suites
    assert [suite.status for suite in suites] == ["completed", "completed", "in_progress", "queued"]


def test_the_combined_status_is_pending_when_there_is_none(repo, pull, kit):
    def combined():
        reply = kit.rest.repos.get_combined_status_for_ref(*SHOP, "fix/round").parsed_data
        return reply.state, reply.total_count

    assert combined() == ("pending", 0)
    repo.checks.add_status("fix/round", "deploy", "error")
    assert combined() == ("failure", 1)
    repo.checks.add_status("fix/round", "deploy", "success")
    assert combined() == ("success", 1)
    history = kit.rest.repos.list_commit_statuses_for_ref(*SHOP, pull.head_sha).parsed_data
    assert [status.state for status in history] == ["success", "error"]


def test_a_log_needs_a_finished_job_and_a_fresh_link(github, repo, kit, refusal):
    download = kit.rest.actions.download_job_logs_for_workflow_run
    job = repo.checks.add_job(repo.checks.add_workflow_run("main"), "test", "queued", log="Boom")
    assert refusal(download, *SHOP, job.id)[0] == 404
    job.set("failure")
    assert download(*SHOP, job.id).text == "Boom"
    github.expire_log_links(after=0)
    assert refusal(download, *SHOP, job.id)[0] == 403
    job.log = None
    assert refusal(download, *SHOP, job.id)[0] == 410


def test_a_check_run_lists_its_annotations(repo, kit):
    run = repo.checks.add_check_run("main", "lint", "failure", summary="One problem")
    run.annotate("cart.py", 3, "Unused name")
    output = kit.rest.checks.get(*SHOP, run.id).parsed_data.output
    assert (output.summary, output.annotations_count) == ("One problem", 1)
    [note] = kit.rest.checks.list_annotations(*SHOP, run.id).parsed_data
    assert (note.path, note.start_line, note.message) == ("cart.py", 3, "Unused name")
