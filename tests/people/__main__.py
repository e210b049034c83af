"""`make people`: many sequences of what people do while a task works."""

import argparse
import asyncio
import gc
import itertools
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter

from simulator.github.world import QUOTAS
from starter.server.daemon import Daemon
from starter.server.embedded import ANY_PORTS, EmbeddedServer
from tests.people.stage import describe, play
from tests.support.environment import build_environment
from tests.support.world import open_world


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.people", description=__doc__)
    parser.add_argument("--sequences", type=int, default=50, help="how many (default: 50)")
    parser.add_argument("--first", type=int, default=1, help="the first seed (default: 1)")
    parser.add_argument("--seeds", type=int, nargs="+", help="these alone, with their steps")
    parser.add_argument("--parallel", type=int, default=4, help="at a time (default: 4)")
    parser.add_argument("--minutes", type=float, help="begin no sequence after this long")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it tidies up.
    gc.freeze()
    root = Path(tempfile.mkdtemp(prefix="people-")).resolve()
    with patch.dict(os.environ, build_environment(root), clear=True):
        results = asyncio.run(_play(root, options))
    shutil.rmtree(root)
    tally = Counter(line for sequence, _ in results for line in sequence.log)
    _say("\n".join(f"{count:>7}  {line}" for line, count in sorted(tally.items())))
    failed = sorted(sequence.seed for sequence, found in results if found)
    different = len({tuple(sequence.log) for sequence, _ in results})
    _say(f"{len(results)} sequences, {different} of them different. Failed: {failed or 'none'}.")
    return 1 if failed else 0


async def _play(root, options):
    seeds = options.seeds or range(options.first, options.first + options.sequences)
    end = time.monotonic() + 60 * (options.minutes or float("inf"))
    in_time = itertools.takewhile(lambda _: time.monotonic() < end, seeds)

    def on_end(sequence, found):
        _say(describe(sequence, found) if found or options.seeds else f"Seed {sequence.seed}: ok")
        for run in sequence.runs if found or options.seeds else ():
            _say("\n".join(f"        {step.note}" for step in run.ended.steps) if run.ended else "")

    try:
        server = await EmbeddedServer(root / "server").ensure_running(prefer=ANY_PORTS)
        client = await Client.connect(server.address, data_converter=pydantic_data_converter)
        async with open_world(root, client) as world:
            # An hour's quota of the simulated GitHub is spent in minutes here.
            with patch.dict(QUOTAS, core=(10**9, 3600), graphql=(10**9, 3600)):
                lanes = min(options.parallel, len(seeds))
                return await play(world, in_time, lanes=lanes, on_end=on_end)
    finally:
        for pid_file in root.glob("server/temporal/*.pid"):
            await Daemon(pid_file.parent, pid_file.stem).stop(patience=0)


def _say(text):
    print(text, flush=True)  # noqa: T201


if __name__ == "__main__":
    sys.exit(main())
