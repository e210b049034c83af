"""Searching the repository for what a change refers to. Everything here blocks."""

import posixpath
from collections.abc import Sequence

from activities.git.changes import paths_holding, read_changes, read_files
from activities.git.runner import Git, GitError
from domain.review.classify import Generated, generated_paths, why_left_out
from domain.review.context import Context, choose_context, names_in
from domain.review.rows import diff_lines, heading
from domain.risk.paths import is_lock_file
from domain.text.excerpt import clip
from domain.worktree.change import FileChange
from domain.worktree.workspace import Workspace

_FILES_READ = 150
_LONGEST_CHANGE = 40_000


def read_context(
    git: Git, head: str, changes: Sequence[FileChange], generated: Generated | None = None
) -> Context:
    names = names_in(changes)
    folders = {posixpath.dirname(each.path) for each in changes}
    paths = [
        path
        for path in paths_holding(git, head, names.all(), "-I", "--word-regexp")
        if not (is_lock_file(path) or (generated and generated.names.match_file(path)))
    ]

    def nearness(path: str) -> int:
        return max((len(posixpath.commonpath([path, each])) for each in folders), default=0)

    paths.sort(key=nearness, reverse=True)
    return choose_context(changes, names, read_files(git, head, paths[:_FILES_READ]))


def describe_change(git: Git, workspace: Workspace) -> str:
    """The branch's own diff with its context, for an agent that goes on from it."""
    try:
        base = git.text("merge-base", workspace.rules_commit, workspace.branch_tip)
    except GitError:
        return ""
    generated = Generated(generated_paths(workspace.repo.review.generated, ""), {})
    changes = [
        c for c in read_changes(git, base, workspace.branch_tip) if not why_left_out(c, generated)
    ]
    context = read_context(git, workspace.branch_tip, changes, generated)
    files = (
        "\n".join([heading(c), *diff_lines(c, context.around.get(c.path, ()))]) for c in changes
    )
    return clip("\n\n".join(filter(None, (*files, context.elsewhere))), _LONGEST_CHANGE)
