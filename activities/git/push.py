"""Committing a checkpoint and pushing it, exactly once."""

import asyncio
from contextlib import suppress

from activities.contracts.worktrees import Push, Pushed
from activities.errors import Stop
from activities.git.clone import Clone
from activities.git.runner import GitError
from activities.git.workshop import Bench
from activities.secrets import redact
from activities.threads import in_thread
from domain.workspace import Checkpoint


async def commit_and_push(bench: Bench, push: Push) -> Pushed:
    clone, workspace = bench.worktree.clone, push.workspace
    if not workspace.checkpoint:
        raise Stop("there is no change to push")
    # A signature differs each time. Storing the first commit gives every attempt the same one.
    made = await in_thread(_make_commit, clone, push, workspace.checkpoint)
    agreed = await bench.store.put_once(
        f"{workspace.store_prefix}/commits/{workspace.digest}", made
    )
    pushing = asyncio.create_task(asyncio.to_thread(_push, clone, push, agreed))
    with suppress(asyncio.CancelledError):  # A cancelled task must still learn what it pushed.
        await asyncio.shield(pushing)
    return await pushing


def _make_commit(clone: Clone, push: Push, checkpoint: Checkpoint) -> bytes:
    author = {"NAME": push.git.author_name, "EMAIL": push.git.author_email}
    author["DATE"] = f"{int(push.at.timestamp())} +0000"
    env = {
        f"GIT_{who}_{key}": value
        for who in ("AUTHOR", "COMMITTER")
        for key, value in author.items()
    }
    signing = [f"--gpg-sign={push.git.signing_key}"] if push.git.signing_key else []
    try:
        commit = clone.git.text(
            *("-c", f"gpg.format={push.git.signing_format}"),
            *("commit-tree", *signing, "-p", push.workspace.commit, checkpoint.tree),
            stdin=f"{redact(push.message).strip()}\n".replace("\0", "").encode(errors="replace"),
            env=env,
        )
    except GitError as error:
        raise Stop(f"could not commit; see [git] in the settings: {error.output.strip()}") from None
    return clone.git.run("cat-file", "commit", commit)


def _push(clone: Clone, push: Push, commit_object: bytes) -> Pushed:
    commit = clone.git.text("hash-object", "-t", "commit", "-w", "--stdin", stdin=commit_object)
    url, branch = push.branch.url, push.branch.name
    tip = clone.tip(url, branch)
    if tip is None and not push.create:
        raise Stop(f"the branch {branch} has been deleted")
    if tip in (None, push.workspace.commit):
        clone.push(commit, url, branch)
    elif tip != commit:
        clone.fetch(tip, url)
        if not clone.contains(tip, commit):
            return Pushed(landed=False, commit=tip)
    return Pushed(landed=True, commit=commit)
