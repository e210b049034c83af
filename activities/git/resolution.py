"""Finishing a conflict's resolution by code, and verifying the whole of it."""

import os
from collections.abc import Collection, Mapping

from activities.contracts.worktrees import Checked
from activities.git.building import run_setup
from activities.git.changes import read_changes, read_files
from activities.git.merges import command_for_path, migration_clashes
from activities.git.open_worktree import OpenWorktree
from activities.git.runner import Git
from activities.git.setups import setup_inputs
from activities.git.worktree import Worktree
from activities.sandbox.runner import SetUp
from activities.threads import in_thread
from domain.text.excerpt import excerpt
from domain.worktree.checks import MERGE, CheckOutcome, CheckRun
from domain.worktree.merging import has_markers, is_changelog, with_both_entries
from domain.worktree.workspace import Merge


async def settle_merge(opened: OpenWorktree, merge: Merge, command: str) -> Checked:
    repo, git = opened.workspace.repo, opened.worktree.clone.git
    generated = {
        path: made_by for path in merge.conflicts if (made_by := command_for_path(path, repo))
    }
    await in_thread(_join_changelogs, opened.worktree, merge)
    tree = await in_thread(opened.worktree.snapshot)
    flaws = await in_thread(_flaws, git, opened.workspace.commit, tree, merge, generated)
    if generated and not flaws:
        flaws = await _regenerate(opened, merge, generated, tree)
    checkpoint = await opened.save()
    if flaws:
        log = await opened.store.keep(f"{opened.workspace.store_prefix}/logs", "\n".join(flaws))
        run = CheckRun(
            name=MERGE, command=command, outcome=CheckOutcome.FAILED, detail=flaws[0][:300], log=log
        )
        return Checked(run=run, checkpoint=checkpoint)
    head = checkpoint.tree if checkpoint else opened.workspace.commit
    if (
        repo.setup
        and (inputs := await in_thread(setup_inputs, git, head, repo)) != opened.built.inputs
    ):
        failed = await run_setup(opened)
        await in_thread(opened.worktree.overlook_untracked)
        opened.note_built(
            opened.built.model_copy(update={"failed_setup": failed, "inputs": inputs})
        )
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
    opened: OpenWorktree, merge: Merge, generated: Mapping[str, str], tree: str
) -> list[str]:
    """From the base's version, so that only what the pull request needs is changed in it."""
    worktree = opened.worktree
    await in_thread(worktree.take_from, merge.theirs, generated)
    for command in dict.fromkeys(generated.values()):
        ran = await opened.execute(command, SetUp())
        if ran.exit_code != 0:
            await in_thread(worktree.restore, opened.workspace.commit, tree)
            return [f"`{command}` failed with {ran.last_words}", excerpt(ran.output)]
    kept = await in_thread(worktree.snapshot, set(map(os.fsencode, generated)))
    await in_thread(worktree.restore, opened.workspace.commit, kept)
    return []
