"""Finishing a conflict's resolution by code, and verifying the whole of it."""

import os
from collections.abc import Collection, Mapping

from activities.contracts.worktrees import Checked
from activities.git.building import run_setup
from activities.git.changes import read_changes, read_files
from activities.git.merges import command_for_path, migration_clashes
from activities.git.runner import Git
from activities.git.setups import setup_inputs
from activities.git.workshop import Bench
from activities.git.worktree import Worktree
from activities.sandbox.runner import SetUp
from activities.threads import in_thread
from domain.checks import MERGE, CheckOutcome, CheckRun
from domain.excerpt import excerpt
from domain.merging import has_markers, is_changelog, with_both_entries
from domain.workspace import Merge


async def settle_merge(bench: Bench, merge: Merge, command: str) -> Checked:
    repo, git = bench.workspace.repo, bench.worktree.clone.git
    generated = {
        path: made_by for path in merge.conflicts if (made_by := command_for_path(path, repo))
    }
    await in_thread(_join_changelogs, bench.worktree, merge)
    tree = await in_thread(bench.worktree.snapshot)
    flaws = await in_thread(_flaws, git, bench.workspace.commit, tree, merge, generated)
    if generated and not flaws:
        flaws = await _regenerate(bench, merge, generated, tree)
    checkpoint = await bench.save()
    if flaws:
        log = await bench.store.keep(f"{bench.workspace.store_prefix}/logs", "\n".join(flaws))
        run = CheckRun(
            name=MERGE, command=command, outcome=CheckOutcome.FAILED, detail=flaws[0][:300], log=log
        )
        return Checked(run=run, checkpoint=checkpoint)
    head = checkpoint.tree if checkpoint else bench.workspace.commit
    if (
        repo.setup
        and (inputs := await in_thread(setup_inputs, git, head, repo)) != bench.built.inputs
    ):
        failed = await run_setup(bench)
        await in_thread(bench.worktree.overlook_untracked)
        bench.note_built(bench.built.model_copy(update={"failed_setup": failed, "inputs": inputs}))
    return Checked(
        run=CheckRun(name=MERGE, command=command, outcome=CheckOutcome.PASSED),
        checkpoint=checkpoint,
    )


def _join_changelogs(worktree: Worktree, merge: Merge) -> None:
    for path in filter(is_changelog, merge.conflicts):
        if (file := worktree.plain_file(path)) and file.exists():
            text = file.read_bytes().decode(errors="surrogateescape")
            if (joined := with_both_entries(text)) is not None:
                file.write_bytes(joined.encode(errors="surrogateescape"))


def _flaws(git: Git, commit: str, tree: str, merge: Merge, spared: Collection[str]) -> list[str]:
    touched = {*merge.conflicts, *(each.path for each in read_changes(git, commit, tree))} - set(
        spared
    )
    now, ours, theirs = (
        read_files(git, side, touched) for side in (tree, merge.ours, merge.theirs)
    )
    marked = (p for p, text in now.items() if has_markers(text, ours.get(p, ""), theirs.get(p, "")))
    clashes = migration_clashes(git, tree, merge.ours, merge.theirs)
    return [
        *(f"{path} still has conflict markers" for path in marked),
        *(f"{own} still has the number of {base}" for own, base in clashes),
    ]


async def _regenerate(
    bench: Bench, merge: Merge, generated: Mapping[str, str], tree: str
) -> list[str]:
    """From the base's version, so that only what the pull request needs is changed in it."""
    worktree = bench.worktree
    await in_thread(worktree.take_from, merge.theirs, generated)
    for command in dict.fromkeys(generated.values()):
        ran = await bench.execute(command, SetUp())
        if ran.exit_code != 0:
            await in_thread(worktree.restore, bench.workspace.commit, tree)
            return [f"`{command}` failed with {ran.last_words}", excerpt(ran.output)]
    kept = await in_thread(worktree.snapshot, set(map(os.fsencode, generated)))
    await in_thread(worktree.restore, bench.workspace.commit, kept)
    return []
