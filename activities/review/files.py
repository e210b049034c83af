"""Reading the files that a review is about. Everything here blocks."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from activities.errors import Stop
from activities.git.changes import assess_diff, read_changes, read_files
from activities.git.runner import Git, GitError
from activities.review.past import commit_messages, past_fixes
from domain.change import FileChange, Status
from domain.review.classify import Generated, generated_paths, says_generated, why_left_out
from domain.review.ledger import Ledger, move_to
from domain.review.reading import Reading, plan_reading
from domain.review.result import FileClass
from domain.review.undo import undone_file
from domain.workspace import Workspace


def begin_round(
    git: Git,
    workspace: Workspace,
    earlier: Ledger | None,
    classes: Collection[FileClass],
    paths: Sequence[str],
) -> tuple[Ledger, Reading, str]:
    """With what to read, and an overview of it."""
    head, messages, past = workspace.head, "", dict[str, str]()
    if earlier:
        changes = read_changes(git, earlier.head, head)
        ledger = move_to(earlier, head, changes)
        generated = _generated(git, workspace, ledger.merge_base, changes)
    else:
        base = _merge_base(git, workspace)
        since = git.text("hash-object", "-t", "tree", "--stdin") if paths else base
        changes = _whole_files(git, since, head, paths) if paths else read_changes(git, base, head)
        risk = assess_diff(git, base, head, workspace.repo)
        ledger = Ledger(head=head, merge_base=base, since=since, risk=risk)
        generated = _generated(git, workspace, base, changes)
        messages = "" if paths else commit_messages(git, base, head)
        past = past_fixes(git, base, [c for c in changes if not why_left_out(c, generated)])
    reading = plan_reading(changes, classes, generated, past)
    ledger = ledger.having(
        stages=(*ledger.stages, workspace),
        renamed_from={change.path: change.old_path for change in changes if change.old_path},
        read=tuple({file.path: file for file in (*ledger.read, *reading.read)}.values()),
        unread=tuple({file.path: file for file in (*ledger.unread, *reading.unread)}.values()),
    )
    commits = f"\n\nCommit messages, the latest first:\n{messages}" if messages else ""
    return ledger, reading, f"Files:\n{reading.overview()}{commits}"


def files_named(git: Git, ledger: Ledger, paths: Collection[str]) -> dict[str, FileChange]:
    """With the latest round's changes. A finding may also be about a file that did not change."""
    old_paths = {path: ledger.renamed_from.get(path, path) for path in paths}
    before = read_files(git, ledger.since, set(old_paths.values()))
    after = read_files(git, ledger.head, paths)
    return {
        path: FileChange(
            path=path,
            status=Status.MODIFIED if path in after else Status.DELETED,
            old_text=before.get(old_path, ""),
            new_text=after.get(path, ""),
        )
        for path, old_path in old_paths.items()
        if path in after or old_path in before
    }


def compare_fixes(git: Git, trees: Sequence[str]) -> tuple[list[str], str | None]:
    """The files that all fixes together change, and one where the last undoes an earlier one."""
    *earlier, latest = (read_changes(git, old, new) for old, new in pairwise(trees))
    touched = [change.path for change in read_changes(git, trees[0], trees[-1])]
    return touched, undone_file([change for fix in earlier for change in fix], latest)


def _generated(
    git: Git, workspace: Workspace, base: str, changes: Sequence[FileChange]
) -> Generated:
    attributes = read_files(git, workspace.rules_commit, [".gitattributes"])
    names = generated_paths(workspace.repo.review.generated, "".join(attributes.values()))
    headed = [c.old_path or c.path for c in changes if says_generated(c.new_text or c.old_text)]
    return Generated(names, read_files(git, base, headed) if headed else {})


def _merge_base(git: Git, workspace: Workspace) -> str:
    try:
        return git.text("merge-base", workspace.rules_commit, workspace.commit)
    except GitError:
        raise Stop(
            f"{workspace.commit[:10]} shares no history with its base {workspace.rules_commit[:10]}; "
            "if the clone is shallow, fetch all of its history"
        ) from None


def _whole_files(git: Git, empty_tree: str, head: str, paths: Sequence[str]) -> list[FileChange]:
    files = read_changes(git, empty_tree, head, () if "." in paths else paths)
    for path in paths:
        if path != "." and not any(f"{file.path}/".startswith(f"{path}/") for file in files):
            raise Stop(f"there is no file {path} to review; is it ignored by git?")
    return files
