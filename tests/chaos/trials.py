"""A trial: stories told under faults, a calm in which Toban tidies up, and the verdict."""

import asyncio
import itertools
import math
import random
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import worker  # noqa: F401  (imports every contract)
from activities.contracts.base import Contract
from tests.chaos import plots
from tests.chaos.faults import WRITES, Faults
from tests.chaos.judge import Judge, Rule, Violation
from tests.chaos.stage import eventually, open_stage
from tests.chaos.story import Story
from tests.chaos.workers import KillPlan

# No story reaches these, and they only read.
UNREACHED = {
    "branch_awaits_merge",
    "count_entries",
    "end_abandoned",
    "estimate_review",
    "find_needs",
    "find_pushed",
    "read_pictures",
}
_CALM_SECONDS = 600


@dataclass
class Trial:
    name: str
    plots: tuple
    seed: int = 0
    kills: dict = field(default_factory=dict)
    """The fields of the workers' `KillPlan`."""
    workers: int = 1
    """On each of the two hosts."""
    at_once: int = 30
    lose_replies: bool = False
    disturbance: float = 0.0
    """The chance of each kind of fault in each request."""
    disasters: tuple = ()
    """Methods of `Faults`, spread evenly over the stories."""
    patience: float = 600
    """Seconds for one story."""
    as_a_team: bool = False
    deadline: float = math.inf
    """Seconds after which no more stories begin."""


@dataclass
class Result:
    name: str
    seconds: float
    tally: Counter
    faults: Counter
    violations: list


def kill_sweep():
    kills = {"every_activity": True, "most_open": 6}
    told = (*plots.ALL, plots.repaired_settings)
    return Trial("kills", told, kills=kills, patience=1200)


def reply_sweep():
    return Trial("replies", plots.ALL, lose_replies=True)


def team(seed):
    disasters = (Faults.kill_a_host, Faults.throw_a_disk_away, Faults.freeze_a_host)
    return Trial(
        "team",
        (*plots.EVERYDAY, plots.on_bedrock, plots.on_vertex) * 2,
        seed,
        kills={"chance": 0.01},
        at_once=10,
        lose_replies=True,
        disturbance=0.005,
        disasters=(*disasters, Faults.cut_a_host_off, Faults.kill_the_server),
        as_a_team=True,
    )


def storm(tasks, seed, deadline):
    chance = random.Random(seed)
    told = [*plots.ALL, *itertools.islice(itertools.cycle(plots.EVERYDAY), tasks)]
    told = told[: tasks + 2]  # Two stories need no task.
    chance.shuffle(told)
    disasters = [Faults.kill_a_host] * 12 + [Faults.expire_the_token, Faults.time_out]
    disasters += [Faults.kill_the_server, Faults.throw_a_disk_away] * 3
    disasters += [Faults.fill_a_disk, Faults.fill_the_store] * 2
    disasters += [Faults.freeze_a_host, Faults.cut_a_host_off] * 4 + [Faults.terminate_the_books]
    disasters += [Faults.move_a_clock] * 4
    disasters *= max(1, tasks // 500)
    chance.shuffle(disasters)
    disasters.insert(len(disasters) // 2, Faults.upgrade)
    return Trial(
        "storm",
        tuple(told),
        seed,
        kills={"chance": 0.001},
        at_once=20,
        disturbance=0.005,
        disasters=tuple(disasters),
        patience=1200,  # Under this load, the board has trailed the queue by eight minutes.
        deadline=deadline,
    )


async def hold(trial, root):
    began = time.monotonic()
    async with played(trial, root) as (stage, stories, faults):
        judge = Judge(stage, stories)
        violations = await judge.verdict() + list(_never_struck(trial, faults, judge.tally))
        seconds = time.monotonic() - began
        return Result(trial.name, seconds, +judge.tally, faults.counts(), violations)


@asynccontextmanager
async def played(trial, root):
    """The stage, the stories and the faults, once all is over and the workers have stopped."""
    plan = KillPlan(root / "kills", seed=trial.seed, **trial.kills)
    plan.record.mkdir(parents=True)
    async with open_stage(root, plan, trial.workers, trial.as_a_team) as stage:
        faults = Faults(stage, trial.seed)
        if trial.lose_replies:
            faults.lose_first_replies()
        if trial.disturbance:
            faults.disturb_services(trial.disturbance)
        stories = [Story(stage, plot.__name__, n) for n, plot in enumerate(trial.plots)]
        async with asyncio.TaskGroup() as group:
            passes = [group.create_task(stage.keep_passing(name)) for name in stage.passes]
            stories = await _tell(trial, stories, faults)
            for each in passes:
                each.cancel()
        faults.calm_down()
        with suppress(TimeoutError):  # The judge names what still runs.
            async with asyncio.timeout(_CALM_SECONDS):
                await _settle(stage)
        stage.on_duty = set()
        for host in stage.hosts:
            await asyncio.to_thread(host.stop)
        if trial.as_a_team:
            await stage.copy_the_bucket()
        yield stage, stories, faults


async def _tell(trial, stories, faults):
    """Returns the stories that have begun."""
    room, begun, began = asyncio.Semaphore(trial.at_once), [], time.monotonic()

    async def tell(story, plot):
        async with room:
            if (seconds := time.monotonic() - began) > trial.deadline:
                return
            begun.append(story)
            if len(begun) % 100 == 0:
                print(f"{trial.name}: {len(begun)} begun, {seconds:.0f} s", flush=True)  # noqa: T201
            with suppress(TimeoutError):
                async with asyncio.timeout(trial.patience):
                    await story.tell(plot)

    def is_over():
        return all(each.done() for each in telling)

    async def strike():
        for index, disaster in enumerate(trial.disasters):
            due = len(stories) * (index + 1) // (len(trial.disasters) + 1)
            await eventually(lambda due=due: len(begun) >= due or is_over())
            if is_over():
                return
            await asyncio.sleep(faults.random.uniform(2, 6))
            await disaster(faults)

    async with asyncio.TaskGroup() as group:
        telling = [
            group.create_task(tell(*each)) for each in zip(stories, trial.plots, strict=True)
        ]
        group.create_task(strike())
    return begun


async def _settle(stage):
    """One more of each pass, which must find nothing new. Then each host sweeps its own disk."""

    async def at_rest():
        await stage.run_pass("execute")
        busy = any(each.is_open or each.row.dirty for each in await stage.queue.tickets())
        return not busy and not await stage.unfinished()

    await asyncio.gather(stage.run_pass("collect"), stage.run_pass("watch"))
    await eventually(at_rest)
    for host in stage.hosts:
        if any(host.home.glob("worktrees/*/")) or any(host.home.glob("clones/*/worktrees/*")):
            stage.on_duty = {host}
            for other in set(stage.hosts) - {host}:
                await asyncio.to_thread(other.stop)
            await stage.run_pass("reconcile")


def registered_activities():
    return {
        name
        for contract in Contract.__subclasses__()
        for name, member in vars(contract).items()
        if hasattr(member, "__temporal_activity_definition")
    }


def _never_struck(trial, faults, tally):
    plan = faults.stage.plan
    names = registered_activities() - UNREACHED if plan.every_activity else plan.only
    planned = {f"{name} {instant}" for name in names for instant in ("before", "after")}
    for kill in sorted(planned - set(plan.kills())):
        yield Violation(Rule.COVERED, f"no worker was killed at: {kill}")
    if Faults.upgrade in trial.disasters and not tally["tasks that were migrated"]:
        yield Violation(Rule.COVERED, "no task was migrated")
    if trial.lose_replies and set(trial.plots) >= set(plots.ALL):
        for kind in sorted(set(WRITES) - set(faults.lost_replies)):
            yield Violation(Rule.COVERED, f"no reply was lost to: {kind}")
