import asyncio
import uuid
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest
from temporalio.api.sdk.v1 import WorkflowMetadata
from temporalio.client import WorkflowFailureError
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.contracts.ci import Ci
from activities.github.ci import CiActivities
from domain.ci import CiProgress, CiWaitRequest
from domain.settings import Settings
from tests.support.pull_scene import pull_scene
from tests.support.waiting import eventually
from workflows.calls import cause_of
from workflows.ci_wait import CiWait

RUNNER = SandboxedWorkflowRunner(
    SandboxRestrictions.default.with_passthrough_modules("domain", "activities", "pydantic")
)
QUICK = {"poll": "0.01s", "settle": "0.05s", "grace": "1h", "deadline": "1h"}
LOOK_BEGINS = "/pulls/1$"


@pytest.fixture
async def scene(tmp_path):
    async with pull_scene(tmp_path) as scene:
        yield scene


@pytest.fixture
def waiting(temporal, scene):
    @asynccontextmanager
    async def waiting(*, started_ago=None, repo=None, **limits):
        settings = Settings(
            scope=uuid.uuid4().hex, ci=QUICK | limits, repos={"acme/shop": repo or {}}
        )
        queue, ci = settings.task_queue, CiActivities(scene.client, scene.store)
        start = started_ago and datetime.now(UTC) - started_ago
        request = CiWaitRequest(
            pull_request=scene.ref,
            sha=scene.pull.head_sha,
            settings=settings,
            store_prefix="task",
            progress=start and CiProgress(started_at=start, unchanged_since=start),
        )
        activities = [ci.look_at_ci, ci.diagnose_ci]
        async with (
            Worker(temporal, task_queue=queue, workflows=[CiWait], workflow_runner=RUNNER),
            Worker(temporal, task_queue=Ci.needs.queue(queue), activities=activities),
        ):
            yield await temporal.start_workflow(CiWait.run, request, id=queue, task_queue=queue)

    return waiting


@pytest.fixture
def result(waiting):
    async def result(**how):
        async with waiting(**how) as handle:
            return await handle.result()

    return result


def looks(scene):
    return len(scene.github.calls("GET", LOOK_BEGINS))


def before_look(scene, number, arrange):
    fault = scene.github.before("GET", LOOK_BEGINS, where=lambda _: looks(scene) == number)
    fault.run(lambda _: arrange())


async def test_tests_that_register_after_a_green_preview_still_fail_the_commit(scene, result):
    checks = scene.repo.checks
    checks.add_status("discount", "preview")
    scene.pull.ask_mergeable()
    failing = {"jobs": {"test": "failure"}, "log": "AssertionError: 41 != 42"}
    before_look(scene, 2, lambda: checks.add_workflow_run("discount", "CI", "failure", **failing))
    ended = await result()
    assert (ended.verdict, ended.failed) == ("failed", ("test",))
    assert "41 != 42" in await scene.store.read_text(ended.log)


async def test_the_pushed_commit_is_awaited_while_the_pull_request_shows_the_old_one(scene, result):
    scene.repo.checks.add_check_run("discount", "test")
    scene.github.lag.head_reads = 2
    pushed = scene.pull.push("owner", {"cart.py": "total = 1\n"})
    before_look(scene, 4, lambda: scene.repo.checks.add_check_run(pushed, "test"))
    ended = await result()
    assert (ended.verdict, ended.sha, ended.log) == ("passed", pushed, None)
    assert looks(scene) > 4


async def test_a_forks_commit_that_the_base_does_not_know_yet_is_asked_about_again(scene, result):
    scene.repo.checks.add_check_run("discount", "test")
    unknown = scene.github.before("GET", "/(check-runs|status)$", times=4)
    unknown.fail(422, message=f"No commit found for SHA: {scene.pull.head_sha}")
    assert (await result()).verdict == "passed"
    assert unknown.hits == 4


@pytest.mark.parametrize("settle", ["0.05s", "0s"], ids=["while it settles", "before its log"])
async def test_a_cancelled_run_that_is_replaced_is_no_failure(scene, result, settle):
    def run(state):
        scene.repo.checks.add_workflow_run("discount", "CI", state, jobs={"test": state})

    run("cancelled")
    before_look(scene, 3 if settle == "0s" else 2, lambda: run("success"))
    assert (await result(settle=settle)).verdict == "passed"


async def test_nothing_is_absent_only_after_the_grace_and_a_503_is_asked_again(scene, result):
    scene.github.before("GET", "/check-runs$").fail(503, retry_after=1)
    assert (await result(grace="0.1s")).verdict == "absent"
    assert [call.status for call in scene.github.calls("GET", "/check-runs$")][:3] == [
        503,
        200,
        304,
    ]


async def test_a_repository_without_ci_needs_no_grace(result):
    assert (await result(repo={"ci": False})).verdict == "absent"


async def test_the_deadline_ends_the_wait_and_says_what_was_missing(scene, result):
    scene.repo.checks.add_check_run("discount", "test")
    ended = await result(deadline="0.1s", repo={"required_checks": ["e2e"]})
    assert ended.verdict == "pending"
    assert ended.reason == "after 0.1s, still waiting for e2e (required, not reported)"


async def test_ci_that_passed_while_no_worker_ran_has_passed(scene, result):
    scene.repo.checks.add_check_run("discount", "test")
    assert (await result(started_ago=timedelta(days=3))).verdict == "passed"


async def test_a_look_that_began_before_the_deadline_is_not_the_last(scene, result):
    check = scene.repo.checks.add_check_run("discount", "test", "queued")
    scene.github.after("GET", "/check-runs$").delay(0.3)
    before_look(scene, 2, lambda: check.set("success"))
    assert (await result(deadline="0.2s")).verdict == "passed"


async def test_a_conflict_ends_the_wait(scene, result):
    scene.repo.commit("main", {"cart.py": "total = 9\n"})
    assert (await result()).verdict == "conflict"


async def test_it_says_what_it_waits_for_and_a_wake_finds_the_pull_request_closed(scene, waiting):
    scene.repo.checks.add_check_run("discount", "test", "queued")
    async with waiting(poll="1h") as handle:
        details = ""
        while not details:
            await asyncio.sleep(0.05)
            about = await handle.query("__temporal_workflow_metadata", result_type=WorkflowMetadata)
            details = about.current_details
        assert details.endswith("waiting for test (queued)")
        scene.pull.close()
        await handle.signal(CiWait.wake)
        ended = await handle.result()
    assert (ended.verdict, ended.closed) == ("pending", True)


async def test_a_long_wait_starts_new_histories_and_keeps_its_start(scene, waiting, temporal):
    check = scene.repo.checks.add_check_run("discount", "test", "queued")
    async with waiting(poll="1h", deadline="9d", started_ago=timedelta(days=3)) as handle:
        while (await handle.describe()).run_id == handle.first_execution_run_id:
            # One signal for each look, so that the history is no longer on a slow machine.
            seen = looks(scene)
            await handle.signal(CiWait.wake)
            await eventually(lambda seen=seen: looks(scene) > seen)
        history = await handle.fetch_history()
        [payload] = history.events[0].workflow_execution_started_event_attributes.input.payloads
        carried = CiWaitRequest.model_validate_json(payload.data).progress
        assert datetime.now(UTC) - carried.started_at > timedelta(days=3)
        check.set("success")
        await handle.signal(CiWait.wake)
        assert (await handle.result()).verdict == "passed"
    first = temporal.get_workflow_handle(handle.id, run_id=handle.first_execution_run_id)
    assert len((await first.fetch_history()).events) < 1000


async def test_a_revoked_token_fails_the_wait_with_its_cause(scene, result):
    scene.github.expire_token(scene.github.token)
    with pytest.raises(WorkflowFailureError) as raised:
        await result()
    assert "rejected the token" in cause_of(raised.value.cause)
