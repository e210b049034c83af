"""Git's own merge, as a commit for a worktree to start from. Everything here blocks."""

import os
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from activities.errors import Stop
from activities.git.changes import list_tree, read_files
from activities.git.clone import Clone
from activities.git.runner import TIMELESS, Git, GitError
from domain.review.classify import says_generated
from domain.risk.paths import is_lock_file
from domain.settings.repository import RepoSettings
from domain.tasks.reason import Code, Reason
from domain.text.excerpt import clip
from domain.worktree.merging import (
    clashing_migrations,
    conflicted_lines,
    is_changelog,
    with_both_entries,
)
from domain.worktree.workspace import Merge, Workspace

_COMMITS_SHOWN = 6


class Conflicts(NamedTuple):
    commit: str
    merge: Merge
    brief: str
    needs_agent: bool


def fetch_commit(clone: Clone, workspace: Workspace) -> None:
    """A merge that is not pushed is on no remote, but comes out the same on any disk."""
    if not (merge := workspace.merge):
        clone.fetch(workspace.commit)
    elif not clone.git.succeeds("cat-file", "-e", workspace.commit):
        for side in (merge.ours, merge.theirs):
            clone.fetch(side)
        if _merge(clone, merge.ours, merge.theirs)[0] != workspace.commit:
            raise Stop("this worker's git merges otherwise than the one that began the task")


def plan_merge(clone: Clone, ours: str, theirs: str, repo: RepoSettings) -> Conflicts | None:
    """None if there is nothing to merge."""
    git = clone.git
    if clone.contains(ours, theirs):
        return None
    commit, paths, messages = _merge(clone, ours, theirs)
    texts, made = read_files(git, commit, paths), []
    for path in paths:
        if command := command_for_path(path, repo):
            made.append(f"{path} (by `{command}`)")
        elif is_lock_file(path) or says_generated(texts.get(path, "")):
            raise Stop(Reason(code=Code.CANNOT_REGENERATE, name=path))
        elif is_changelog(path) and with_both_entries(texts.get(path, "")) is not None:
            made.append(f"{path} (with both sides' entries)")
    left = [path for path in paths if not any(each.startswith(f"{path} (") for each in made)]
    clashes = migration_clashes(git, commit, ours, theirs)
    sections = [f"The pull request is at {ours}, and the base at {theirs}.", *messages]
    sections += (
        f"Two migrations have one number: {own} and the base's {base}" for own, base in clashes
    )
    sections += [f"Toban makes these afterwards: {', '.join(made)}"] if made else []
    sections += (_section(git, path, texts.get(path, ""), ours, theirs) for path in left)
    merge = Merge(ours=ours, theirs=theirs, conflicts=(*paths, *(own for own, _ in clashes)))
    return Conflicts(commit, merge, "\n\n".join(sections), bool(left or clashes))


def migration_clashes(git: Git, tree: str, ours: str, theirs: str) -> list[tuple[str, str]]:
    def paths(of: str) -> set[str]:
        return {entry.path for entry in list_tree(git, of)}

    merged, base = paths(tree), paths(theirs)
    return clashing_migrations(sorted(merged - base), sorted((base & merged) - paths(ours)))


def command_for_path(path: str, repo: RepoSettings) -> str | None:
    matches = (
        c for p, c in repo.regenerate.items() if GitIgnoreSpec.from_lines([p]).match_file(path)
    )
    return next(matches, None)


def _merge(clone: Clone, ours: str, theirs: str) -> tuple[str, list[str], list[str]]:
    """The commit, the conflicted paths, and what git says of them."""
    try:
        listed = clone.git.run(
            *(
                "-c",
                "merge.conflictStyle=diff3",
                "merge-tree",
                "--write-tree",
                "--name-only",
                "-z",
                ours,
                theirs,
            ),
            also_fine=1,
        )
    except GitError as error:
        raise Stop(
            f"the base cannot be merged, which takes git 2.38 and a common history: {error}"
        ) from None
    listing, _, said = os.fsdecode(listed).partition("\0\0")
    tree, *paths = filter(None, listing.split("\0"))
    commit = clone.git.text(
        "commit-tree", "-p", ours, "-p", theirs, "-m", "Merge", tree, env=TIMELESS
    )
    clone.adopt(commit)
    messages = [
        each.strip() for each in said.split("\0") if each.startswith("CONFLICT") and ":" in each
    ]
    return commit, list(dict.fromkeys(paths)), messages


def _section(git: Git, path: str, text: str, ours: str, theirs: str) -> str:
    parts = [f"## {path}", conflicted_lines(text)]
    for name, side, other in (("pull request", ours, theirs), ("base", theirs, ours)):
        # Without markers, as for a deletion, the commits' own diffs are all that shows the two sides.
        detail = ("--patch", "--no-ext-diff") if not parts[1] else ()
        log = git.text(
            "log",
            f"--max-count={_COMMITS_SHOWN}",
            "--format=- %h %an: %B",
            *detail,
            f"{other}..{side}",
            "--",
            path,
        )
        parts.append(f"Commits of the {name}:\n{clip(log, 6000) or 'None under this name.'}")
    return "\n\n".join(filter(None, parts))
