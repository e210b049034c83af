"""Applying suggestion blocks to a worktree."""

from collections import defaultdict
from collections.abc import Sequence

from activities.contracts.worktrees import Applied
from activities.errors import Stop
from activities.git.changes import read_files
from activities.git.open_worktree import OpenWorktree
from activities.threads import in_thread
from domain.feedback.items import FeedbackItem
from domain.feedback.suggestions import Edit, apply_edits, follow, overlap, still_holds


async def apply_suggestions(opened: OpenWorktree, items: Sequence[FeedbackItem]) -> Applied:
    """One that no longer fits, or overlaps another, is left out."""
    by_path = defaultdict[str, dict[str, Edit]](dict)
    for item in items:
        if item.path and (edit := await _fitted(opened, item, item.path)):
            by_path[item.path][item.id] = edit
    applied: list[str] = []
    for path, edits in by_path.items():
        alone = {
            n: e
            for n, e in edits.items()
            if sum(overlap(e, other) for other in edits.values()) == 1
        }
        if alone and (file := opened.worktree.plain_file(path)):
            before = file.read_bytes().decode(errors="surrogateescape")
            if (after := apply_edits(before, alone.values())) != before:
                file.write_bytes(after.encode(errors="surrogateescape"))
                applied += alone
    return Applied(ids=tuple(applied), checkpoint=await opened.save() if applied else None)


def find_undone(opened: OpenWorktree, items: Sequence[FeedbackItem]) -> list[str]:
    git, files = opened.worktree.clone.git, opened.workspace
    sides = (
        files.commit,
        files.suggested.checkpoint.tree if files.suggested else files.commit,
        files.head,
    )
    paths = [item.path for item in items if item.path]
    texts = [read_files(git, side, paths) for side in sides]
    return [
        item.id
        for item in items
        if item.path and not still_holds(*(each.get(item.path) or "" for each in texts))
    ]


async def _fitted(opened: OpenWorktree, item: FeedbackItem, path: str) -> Edit | None:
    clone, suggestion = opened.worktree.clone, item.suggestion
    if not suggestion:
        return None
    try:
        if not await in_thread(clone.git.succeeds, "cat-file", "-e", suggestion.commit):
            await in_thread(clone.fetch, suggestion.commit)
    except Stop:  # A force-push has taken it away.
        return None
    sides = (suggestion.commit, opened.workspace.commit)
    then, now = [(await in_thread(read_files, clone.git, side, [path])).get(path) for side in sides]
    edit = Edit(
        suggestion.first, suggestion.last, await opened.store.read_text(suggestion.replacement)
    )
    return follow(edit, then, now) if then and now else None
