"""How long things take to begin: a task after a Slack message, a worktree, the command line."""

import asyncio
import math
import subprocess
import sys
import time
from functools import partial
from statistics import median

from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

from activities.tasks import describe
from benchmarks.figure import Figure
from benchmarks.history import first_step, steps_of
from benchmarks.plain_fix import PlainGit
from benchmarks.rig import built_environment, open_rig, until
from domain.tasks.reason import Code, Reason
from domain.tasks.task import STATUS_MEMO, Status
from domain.tasks.task_text import explained
from tests.support.collect import Reviews
from tests.support.local_repo import make_repo
from tests.support.queue import QueueRig
from tests.support.world import FIX_TYPO, answered, changed


async def slack_to_task(quick):
    async with open_rig() as rig:
        reviews = Reviews(rig, "slack_app")
        queue = await QueueRig(rig).with_board()
        pulls = [rig.pull(branch=f"feature-{n}") for n in range(4 if quick else 21)]
        threads = [reviews.announce(pull, ago=3600) for pull in pulls]
        rig.judge("high")  # Only the start is measured, and this ends each task soon after it.
        await rig.serve()
        await until(reviews.slack.sockets.connected.is_set)
        rig.add_latencies()
        delays = []
        for pull, thread in zip(pulls, threads, strict=True):
            posted = time.time()
            reviews.reply(thread)
            task = await until(partial(describe, rig.client, rig.request(pull).task_id))
            delays.append(task.start_time.timestamp() - posted)
            await rig.client.get_workflow_handle(task.id).cancel()
            await queue.emptied()
        delays = sorted(delays[1:])  # The first warms the worker up.
        percentile = delays[math.ceil(0.95 * len(delays)) - 1]
        note = f"median {median(delays):.2f} s of {len(delays)} messages"
        return Figure(percentile, rig.model.turn_time, note=note)


async def new_worktree(quick):
    count = 2000 if quick else 20_000
    files = {f"part_{n // 100}/file_{n}.py": f"NUMBER = {n}\n" * 50 for n in range(count)}
    async with open_rig() as rig:
        rig.create_repo(files)
        rig.script(changed())
        git = PlainGit(rig)
        await rig.complete(instruction="Fill the cache.")
        rig.add_latencies()
        rig.model.turn_time = rig.model.first_token = 0  # The model has no part in this.
        toban, plain = [], []
        for n in range(1 if quick else 3):
            rig.repo.commit("main", {"news.txt": f"{n}\n"})
            began = time.monotonic()
            git.new_worktree("main", f"plain-{n}")
            plain.append(time.monotonic() - began)
            steps = await steps_of(await rig.complete(instruction=f"Look at commit {n}."))
            fetch, prepare = first_step(steps, "fetch_tip"), first_step(steps, "prepare_worktree")
            toban.append(prepare.ended - fetch.scheduled)
    detail = f"Last time: {fetch.ended - fetch.scheduled:.2f} s to fetch, of {toban[-1]:.2f} s."
    return Figure(median(toban), median(plain), detail=detail)


async def help_text(quick):
    commands = (["toban", "--help"], [sys.executable, "-c", "import anthropic"])
    with built_environment() as root:
        rounds = [[_seconds(each, root) for each in commands] for _ in range(2 if quick else 8)]
    return Figure(*map(median, zip(*rounds[1:], strict=True)))


async def commands(quick):
    async with open_rig() as rig:
        rig.script(answered("answered"))
        task = await rig.complete(rig.pull())
        folder = make_repo(rig.root / "mine", {"app.py": "A = 1\n"})
        (folder / "app.py").write_text("A = 2\n")
        named = {name: ["toban", name] for name in ("list", "status", "risk")}
        named |= {
            "show": ["toban", "show", task.id],
            "": [sys.executable, "-c", "import temporalio.client"],
        }
        rounds = [
            [_seconds(each, folder) for each in named.values()] for _ in range(2 if quick else 8)
        ]
    *ours, baseline = map(median, zip(*rounds[1:], strict=True))
    note = ", ".join(f"{name} {seconds:.2f}" for name, seconds in zip(named, ours, strict=False))
    return Figure(max(ours), baseline, note=note)


async def status_of_many(quick):
    """Copies of a real task's ending, one in ten of which needs its owner."""
    async with open_rig() as rig:
        rig.script(FIX_TYPO, answered())
        rig.configure_repo(ci=False)
        done = await (await rig.complete(rig.pull())).result()
        skipped = explained(done, *[Reason(code=Code.HIGH_RISK)] * 2).model_copy(
            update={"status": Status.SKIPPED}
        )
        for n in range(100 if quick else 1000):
            status = done if n % 10 else skipped
            keywords = [
                SearchAttributePair(SearchAttributeKey.for_keyword(k), v)
                for k, v in status.attributes().items()
            ]
            copy = await rig.client.start_workflow(
                "review_fix",
                id=f"{done.id}{n}",
                task_queue="nobody",
                memo={STATUS_MEMO: status.as_memo()},
                search_attributes=TypedSearchAttributes(keywords),
            )
            await copy.terminate()
        await asyncio.sleep(5)
        return Figure(median(_seconds(["toban", "status"], rig.root) for _ in range(5)), 1)


def _seconds(command, folder):
    began = time.monotonic()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.monotonic() - began
