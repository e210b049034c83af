"""`make chaos`: the two sweeps, and two storms of random faults."""

import argparse
import asyncio
import logging
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.chaos.trials import hold, kill_sweep, reply_sweep, storm, team
from tests.chaos.workers import let_clocks_move


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--tasks", type=int, default=200, help="in the storm (default: 200)")
    parser.add_argument("--seed", type=int, default=1, help="of the storms (default: 1)")
    parser.add_argument("--only", choices=("kills", "replies", "team", "storm"), help="one trial")
    options = parser.parse_args()
    # The simulator would log each request whose sender was killed halfway through it.
    logging.getLogger("aiohttp.server").addFilter(_is_no_lost_connection)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it tidies up.
    let_clocks_move()
    trials = [kill_sweep(), reply_sweep(), team(options.seed), storm(options.tasks, options.seed)]
    root = Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
    results = []
    for trial in trials:
        if options.only in (None, trial.name):
            results.append(result := asyncio.run(hold(trial, root / trial.name)))
            _show(f"{result.name}, {result.seconds:.0f} s", result.tally, result.faults)
    if len(results) > 1:
        tallies, faults = zip(*((each.tally, each.faults) for each in results), strict=True)
        _show("in all", sum(tallies, Counter()), sum(faults, Counter()))
    violations = [f"{each.name}: {found}" for each in results for found in each.violations]
    if not violations:
        shutil.rmtree(root)
        return _say("Verdict: no violation.")
    _say("\n".join(violations))
    _say(f"Verdict: {len(violations)} violations. Logs and Temporal's database are in {root}.")
    return 1


def _is_no_lost_connection(record):
    return not (record.exc_info and isinstance(record.exc_info[1], ConnectionError))


def _show(title, tally, faults):
    lines = [f"{count:>7}  {name}" for name, count in (*tally.items(), *sorted(faults.items()))]
    _say("\n".join([title, *lines, ""]))


def _say(text):
    print(text, flush=True)  # noqa: T201


if __name__ == "__main__":
    sys.exit(main())
