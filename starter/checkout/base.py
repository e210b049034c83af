"""Finding what a checkout's branch began from, in any clone that people have."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from activities.environment import Environment
from activities.git.clone import Clone
from activities.git.runner import Git, GitError
from domain.value import BadInput
from starter.checkout.find import Checkout, run_git
from starter.server.daemon import private_folder

_USUAL = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_ALSO = ("trunk", "develop", "development", "default", "dev")


class Base(NamedTuple):
    name: str
    tip: str
    branch_point: str


def find_base(checkout: Checkout, option: str = "--base") -> Base:
    """What the checkout lacks is fetched into Toban's own clone. `option` is how to name a base."""
    head, git = resolve_commit(checkout, "HEAD"), Git(checkout.git_dir)
    remotes = run_git(checkout, "remote").decode().split()
    listed = git.text("for-each-ref", "--format=%(refname:short)", "refs/heads").splitlines()
    others = [name for name in listed if name != checkout.branch]
    names = [
        *_USUAL,
        *(f"{remote}/{name}" for remote in remotes for name in ("HEAD", "main", "master")),
    ]
    if found := _first_related(git, names, head):
        return found
    cause = "it has no remote, and no branch that is clearly the default one"
    if remotes:
        try:
            return _fetch_base(checkout, head)
        except BadInput as failure:
            cause = f"the clone is shallow or lacks the default branch, and {failure}"
    elif not others:
        return Base("HEAD", head, head)
    if found := _first_related(git, [*_ALSO, *others[: len(others) == 1]], head):
        return found
    raise BadInput(f"the base of this branch cannot be found: {cause}; name it with {option}")


def _first_related(git: Git, names: Iterable[str], head: str) -> Base | None:
    for name in names:
        with suppress(GitError):
            tip = git.text(
                "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
            )
            return Base(name, tip, git.text("merge-base", tip, head))
    return None


def _fetch_base(checkout: Checkout, head: str) -> Base:
    clone = complete_clone(checkout)
    clone.fetch(head)
    if not (found := _first_related(clone.git, ["refs/toban-default"], head)):
        raise BadInput("the remote's default branch shares no history with it")
    clone.adopt(found.tip)
    return found._replace(name="the remote's default branch")


def complete_clone(checkout: Checkout) -> Clone:
    """Toban's clone, with all that the checkout's remote has. The user's own git signs in."""
    remotes = run_git(checkout, "remote").decode().split()
    remote = "origin" if "origin" in remotes else remotes[0]
    url = os.fsdecode(run_git(checkout, "remote", "get-url", "--", remote)).strip()
    clone = Clone(private_folder(Environment().toban_home), str(checkout.root))
    clone.create()
    deepen = ["--unshallow"] * (clone.git.git_dir / "shallow").exists()
    refs = ("+HEAD:refs/toban-default", "+refs/heads/*:refs/toban-remote/*")
    with clone.locked():
        run_git(
            checkout,
            *(
                f"--git-dir={clone.git.git_dir}",
                "-c",
                f"core.hooksPath={os.devnull}",
                "-c",
                "gc.auto=0",
            ),
            *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *deepen, "--", url, *refs),
            env={"GIT_TERMINAL_PROMPT": "0"},
        )
    return clone


def resolve_commit(checkout: Checkout, revision: str) -> str:
    if checkout.head is None:
        raise BadInput(f"{checkout.root} has no commit yet")
    try:
        return Git(checkout.git_dir).text(
            "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )
    except GitError:
        raise BadInput(f"{checkout.root} has no branch or commit {revision!r}") from None
