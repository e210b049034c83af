"""The caps hold, judged by what the simulated model billed."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from temporalio import workflow
from temporalio.client import WorkflowContinuedAsNewError

import worker
from activities import limits
from activities.contracts.limits import limits_id
from activities.environment import Environment
from domain.tasks.budget import Day, Payer, PushAsk, SpendRequest
from domain.tasks.limits import LimitsState
from domain.tasks.reason import Code
from simulator.model import call
from tests.support.billing import billed
from tests.support.world import RISK_JUDGE


def judge_wordily(world, tokens=3000):
    """High risk ends a task after this one call, which costs a cent for 1,000 tokens."""
    verdict = call("report", risk="high", reason="It is.")
    world.model.on(RISK_JUDGE, then=replace(verdict, output_tokens=tokens))


def limits_are_long(info):
    return info.workflow_type == "limits" and info.get_current_history_length() > 40


def is_first_run(info):
    return info.workflow_type == "limits" and not info.continued_run_id


def waits(status):
    return bool(status.steps) and status.steps[-1].what.code is Code.WAITING_FOR_NEXT_DAY


async def test_twenty_parallel_tasks_never_pass_a_small_daily_cap(world, toban, monkeypatch):
    monkeypatch.setattr(limits, "next_midnight", lambda now: now + timedelta(hours=1))
    monkeypatch.setattr(workflow.Info, "is_continue_as_new_suggested", limits_are_long)
    owner = world.sim.slack.person("owner")
    world.connect("slack")
    world.configure(budget={"day_dollars": 0.2}, worker={"parallel": 20}, slack={"owner": owner.id})
    world.create_repo()
    judge_wordily(world)

    handles = [await world.start(instruction=f"Tidy corner {n}") for n in range(20)]
    statuses = [await world.until(handle, waits) for handle in handles]

    assert 0.15 < billed(world.model) <= 0.2
    assert all(waits(status) or status.code is Code.HIGH_RISK for status in statuses)
    assert sum(map(waits, statuses)) >= 13
    run = (await world.client.get_workflow_handle(limits_id(world.scope)).describe()).raw_info
    assert run.first_run_id != run.execution.run_id
    standing = world.client.get_workflow_handle(limits_id(world.scope))
    async with asyncio.timeout(60):
        while (
            not world.sim.slack.dms(owner)
            or (await standing.query("state", result_type=LimitsState)).held
        ):
            await asyncio.sleep(0.2)
    told = [dm for dm in world.sim.slack.dms(owner) if "cap of $0.2" in dm.text]
    assert len(told) == 1
    listed = (await toban.alongside("list", "--json")).json["spending"]
    assert listed == {"today": pytest.approx(billed(world.model), abs=1e-5), "day_dollars": 0.2}
    for handle, status in zip(handles, statuses, strict=True):
        if waits(status):
            await handle.terminate()


async def task_at_the_daily_cap(world):
    world.configure(budget={"day_dollars": 0.06})
    world.create_repo()
    judge_wordily(world, 4000)
    await world.finish(instruction="One")
    handle = await world.start(instruction="Two")
    assert waits(await world.until(handle, waits))
    return handle


async def test_work_that_waited_goes_on_the_next_day(world, monkeypatch):
    class LastSecond(datetime):
        moment = datetime.now(UTC)

        @classmethod
        def now(cls, tz):
            return cls.moment

    monkeypatch.setattr(limits, "datetime", LastSecond)
    monkeypatch.setattr(limits, "next_midnight", lambda now: now + timedelta(seconds=1))
    handle = await task_at_the_daily_cap(world)

    LastSecond.moment += timedelta(seconds=1)

    assert (await handle.result()).code is Code.HIGH_RISK


async def test_resetting_the_spend_lets_waiting_work_go_on(world, toban, monkeypatch):
    monkeypatch.setattr(limits, "next_midnight", lambda now: now + timedelta(hours=1))
    handle = await task_at_the_daily_cap(world)

    await toban.alongside("reset-spend")

    ended = await handle.result()
    assert ended.code is Code.HIGH_RISK
    assert Code.SPEND_WAS_RESET in [each.what.code for each in ended.steps]


async def test_tasks_on_one_pull_request_share_its_cap_and_a_lost_reply_is_not_free(world):
    world.configure(budget={"pr_dollars": 0.4})
    judge_wordily(world, 1000)
    world.model.before("POST").fail(429)
    world.model.after("POST").drop()
    pull = world.pull()

    first = await world.finish(pull)
    judge_wordily(world, 30_000)
    second = await world.finish(pull, dry_run=True)

    assert first.code is Code.HIGH_RISK
    assert second.code is Code.PULL_REQUEST_CAP_REACHED
    assert second.why.name == "$0.4 (budget.pr_dollars)"
    limits = [each.request.body["max_tokens"] for each in world.model.answered]
    assert limits[0] == 32_000
    assert max(limits[1:]) < 8000


async def test_a_dead_tasks_reservation_is_charged_and_shows_with_no_worker(world, toban):
    access = limits.LimitsClient(world.client, world.settings)
    long_ago = datetime.now(UTC) - timedelta(minutes=1)
    books = LimitsState()
    books.reserve(
        SpendRequest(
            id="lost",
            call="turn",
            payer=Payer(caps=world.settings.budget),
            workflow_id="gone",
            run_id="00000000-0000-4000-8000-000000000000",
            least=1,
            most=2,
            at=long_ago,
            day_ends=long_ago + timedelta(hours=1),
        )
    )
    books.reserve_push(PushAsk(id="one", pull_request="a/b#1", cap=2))

    await world.client.start_workflow(
        "limits", books, id=limits_id(world.scope), task_queue=world.settings.task_queue
    )

    async with worker.serve(world.client, world.settings, Environment()):
        asks = [PushAsk(id=name, pull_request="a/b#1", cap=2) for name in ("two", "three")]
        assert [await access.update("reserve_push", ask, bool) for ask in asks] == [True, False]
        async with asyncio.timeout(60):
            while await limits.spent_today(world.client, world.scope) != 2:
                await asyncio.sleep(0.1)
    assert "Spent today: $2.00 of $50.00" in (await toban.alongside("list")).stdout


async def test_spending_shows_between_two_runs_of_the_limits_workflow(world, monkeypatch):
    monkeypatch.setattr(workflow.Info, "is_continue_as_new_suggested", is_first_run)
    day = Day(ends=datetime.now(UTC) + timedelta(hours=1), spent=3)
    first = await world.client.start_workflow(
        "limits",
        LimitsState(day=day),
        id=limits_id(world.scope),
        task_queue=world.settings.task_queue,
    )

    async with worker.serve(world.client, world.settings, Environment()):
        with pytest.raises(WorkflowContinuedAsNewError):
            await first.result(follow_runs=False)

    assert await limits.spent_today(world.client, world.scope) == 3


@pytest.mark.restarts
async def test_a_call_whose_worker_died_is_in_the_tasks_cost(world):
    world.configure(worker={"heartbeat_timeout": "6s"})
    first, killed = world.spawn_worker(), asyncio.Event()
    loop = asyncio.get_running_loop()

    def kill_at_the_first_call(_):
        first.kill()
        loop.call_soon_threadsafe(killed.set)
        return call("report", risk="high", reason="It is.")

    world.model.on(RISK_JUDGE, then=kill_at_the_first_call)
    handle = await world.start(world.pull())
    await asyncio.wait_for(killed.wait(), 150)
    world.spawn_worker()

    status = await handle.result()

    assert status.cost > billed(world.model)
    assert status.cost == pytest.approx(
        await limits.spent_today(world.client, world.scope), abs=1e-5
    )
