"""Running one of a repository's checks on a change."""

import hashlib

from activities.contracts.worktrees import Checked
from activities.git.resolution import settle_merge
from activities.git.workshop import Bench
from activities.threads import in_thread
from domain.checks import AUTOFIX, MERGE, CheckOutcome, CheckRun, Execution, blame, new_failures
from domain.excerpt import excerpt


async def check(bench: Bench, name: str, command: str) -> Checked:
    """What a check leaves behind is never saved, so it is gone when the worktree is next opened."""
    checkpoint = bench.workspace.checkpoint
    if name == MERGE and bench.workspace.merge:
        return await settle_merge(bench, bench.workspace.merge, command)
    if failed_setup := bench.failed_setup:
        return Checked(run=failed_setup, checkpoint=checkpoint)
    after = await bench.execute(command)
    if name == AUTOFIX and checkpoint:
        touched = await in_thread(
            bench.worktree.changed_paths, bench.workspace.commit, checkpoint.tree
        )
        checkpoint = await bench.save(only=set(touched))
    run = CheckRun(name=name, command=command, outcome=CheckOutcome.PASSED)
    if after.exit_code != 0:
        before = await _without_the_change(bench, command) if bench.workspace.has_change else after
        log = await bench.store.keep(
            f"{bench.workspace.store_prefix}/logs", _log(run, after, before)
        )
        verdict = {"outcome": blame(after, before), "detail": after.last_words, "log": log}
        run = run.model_copy(update=verdict | {"passed_in_part": after.passed_in_part})
    return Checked(run=run, checkpoint=checkpoint)


async def _without_the_change(bench: Bench, command: str) -> Execution:
    """Run only once a check fails, and only once for each commit."""
    name = hashlib.sha256(f"{bench.workspace.commit} {command}".encode()).hexdigest()[:24]
    key = f"{bench.workspace.store_prefix}/baselines/{name}"
    if known := await bench.store.get(key):
        return Execution.model_validate_json(known)
    await bench.restore(None, bench.workspace.branch_tip)
    before = await bench.execute(command)
    await bench.store.put(key, before.model_dump_json().encode())
    return before


def _log(run: CheckRun, after: Execution, before: Execution) -> str:
    log = f"$ {run.command}\n{excerpt(after.output)}\n[{after.ending}]"
    if before.exit_code == 0 or not (new := new_failures(after, before)):
        return log
    lines = excerpt("\n".join(new), 2000)
    return f"{log}\n\nThis check fails without the change too. New with the change:\n{lines}"
