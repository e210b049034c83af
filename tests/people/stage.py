"""Plays sequences, several at a time, on one simulator and one Temporal server."""

import asyncio
import traceback
from contextlib import AsyncExitStack, asynccontextmanager

from tests.people import agent
from tests.people.marks import seed_in
from tests.people.oracle import violations
from tests.people.sequence import Sequence
from tests.support.world import EDITOR, RISK_JUDGE, World


class _Lane(World):
    """Plays one sequence after another. Its worker is its own, so it can stop that alone."""

    @property
    def has_a_worker(self):
        return self._serving

    @asynccontextmanager
    async def without_a_worker(self):
        await self._stack.aclose()
        self._serving = False
        try:
            yield
        finally:
            await self.serve()


async def play(world, seeds, *, lanes, plans=None, on_end=lambda sequence, found: None):
    """Each sequence with its violations. `plans` replaces what a seed would draw."""
    loop, waiting, playing, results = asyncio.get_running_loop(), iter(seeds), {}, []

    def at(moment, request):
        acting = playing[seed_in(request.text)].while_the_model_thinks(moment)
        asyncio.run_coroutine_threadsafe(acting, loop).result()

    def judge(request):
        at("sort" if "<feedback>" in request.last_user_text else "judge", request)
        return agent.judge(request)

    def edit(request):
        reply = agent.edit(request)
        if reply.blocks[0]["name"] == "report":
            at("turn", request)
        return reply

    async def work(lane, stack):
        async with stack:
            await lane.serve()
            for seed in waiting:
                playing[seed] = sequence = Sequence(lane, seed, (plans or {}).get(seed))
                try:
                    await sequence.play()
                    found = violations(sequence)
                except Exception:
                    found = [traceback.format_exc(limit=-4)]
                results.append((sequence, found))
                on_end(sequence, found)

    built = []
    for number in range(lanes):
        (root := world.root / f"lane-{number}").mkdir()
        lane = _Lane(root, world.client, world.sim, stack := AsyncExitStack())
        lane.configure(ci={"poll": "0.3s"}, budget={"day_dollars": 10_000})
        # The commands are the scripted ones, and a sandbox for each would only cost time.
        lane.configure(sandbox={"kind": "none"})
        lane.configure_repo(checks={"unit": "true"}, ci=True)
        built.append((lane, stack))
    world.model.on(RISK_JUDGE, then=judge)
    world.model.on(EDITOR, then=edit)
    await asyncio.gather(*(work(*each) for each in built))
    return results


def describe(sequence, found):
    lines = [*sequence.log, *(f"VIOLATION: {each}" for each in found)]
    return "\n    ".join([f"Seed {sequence.seed}", *lines])
