"""Reading the files that a review is about. Everything here blocks."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from activities.contracts.review import PlanJob
from activities.errors import Stop
from activities.git.changes import assess_diff, read_changes, read_files
from activities.git.runner import Git, GitError
from activities.review.context import read_context
from activities.review.past import commit_messages, past_fixes
from domain.review.classify import (
    Generated,
    class_of,
    generated_paths,
    says_generated,
    why_left_out,
)
from domain.review.ongoing import OngoingReview, move_to
from domain.review.panel import Size
from domain.review.reading import Reading, plan_reading
from domain.review.result import FileClass
from domain.review.undo import undone_file
from domain.risk.paths import FileRole, role_of
from domain.tasks.reason import Code
from domain.text.excerpt import clip
from domain.worktree.change import FileChange, FileStatus
from domain.worktree.workspace import Workspace


class RoundFiles(NamedTuple):
    state: OngoingReview
    reading: Reading
    overview: str
    changes: list[FileChange]
    """Those that are read."""


def begin_round(
    git: Git, job: PlanJob, earlier: OngoingReview | None, last_push: OngoingReview | None = None
) -> RoundFiles:
    """`earlier` is this review's last round, and `last_push` the review of an earlier push."""
    workspace, paths = job.workspace, job.paths
    head, messages, past = workspace.head, "", dict[str, str]()
    if earlier:
        changes = read_changes(git, earlier.head, head)
        state = move_to(earlier, head, changes)
        generated = _generated(git, workspace, state.merge_base, changes)
    else:
        base = _merge_base(git, workspace)
        going_on = last_push and _builds_on(git, last_push, base, head)
        since = git.text("hash-object", "-t", "tree", "--stdin") if paths else base
        since = last_push.head if last_push and going_on else since
        changes = _whole_files(git, since, head, paths) if paths else read_changes(git, since, head)
        risk = assess_diff(git, base, head, workspace.repo, changes if since == base else None)
        state = OngoingReview(head=head, merge_base=base, since=since, risk=risk, notes=job.notes)
        if last_push and going_on:
            state = _after_a_push(state, last_push, changes)
        elif last_push and last_push.head != head:
            state = state.having(
                notes=(
                    *job.notes,
                    "It was read whole, since the branch was rebased or its base merged in.",
                )
            )
        generated = _generated(git, workspace, base, changes)
        if not paths:
            messages = commit_messages(git, since, head)
            with suppress(GitError):
                past = past_fixes(
                    git, since, [c for c in changes if not why_left_out(c, generated)]
                )
    read = [each for each in changes if not why_left_out(each, generated)]
    context = (
        read_context(git, head, read, generated) if job.context and (earlier or not paths) else None
    )
    reading = plan_reading(changes, job.classes, generated, past, context)
    biggest = max(
        read, key=lambda c: (role_of(c.path) is FileRole.CODE, len(c.lines.both())), default=None
    )
    state = state.having(
        stages=(*state.stages, workspace),
        start_at=state.start_at or (biggest.path if biggest else ""),
        renamed_from={change.path: change.old_path for change in changes if change.old_path},
        read=tuple({file.path: file for file in (*state.read, *reading.read)}.values()),
        unread=tuple({file.path: file for file in (*state.unread, *reading.unread)}.values()),
    )
    sections = {
        "Files": reading.overview(),
        "Commit messages, the latest first": messages,
        "Lines that the tests lose": _lost_by_tests(read) if context else "",
        "Related code, which did not change": reading.related,
    }
    return RoundFiles(
        state,
        reading,
        "\n\n".join(f"{k}:\n{text}" for k, text in sections.items() if text or k == "Files"),
        read,
    )


def _builds_on(git: Git, reviewed: OngoingReview, base: str, head: str) -> bool:
    is_later = reviewed.head != head and git.succeeds(
        "merge-base", "--is-ancestor", reviewed.head, head
    )
    return is_later and reviewed.merge_base == base


def _after_a_push(
    state: OngoingReview, reviewed: OngoingReview, changes: Sequence[FileChange]
) -> OngoingReview:
    """The earlier findings stay open until the validator sees them fixed, which any code may have done."""
    moved = move_to(reviewed, state.head, changes)
    code_changed = any(role_of(each.path) is not FileRole.PROSE for each in changes)
    return state.having(
        findings=tuple(each.model_copy(update={"proof": None}) for each in moved.findings),
        dropped=moved.dropped,
        unread=moved.unread,
        left_out=moved.left_out,
        doubtful=tuple({*moved.doubtful, *(each.id for each in moved.to_fix if code_changed)}),
        new_since=reviewed.head,
    )


def _lost_by_tests(changes: Sequence[FileChange]) -> str:
    """For the reviewers that read no tests: an assertion that is dropped often hides the bug."""
    tests = [each for each in changes if role_of(each.path) is FileRole.TEST]
    lost = (
        f"{each.path}: -{line.strip()}"
        for each in (tests if len(tests) < len(changes) else ())
        for line in each.lines.removed.values()
        if re.search(r"(?i)assert|expect|should|require\.|t\.(?:Error|Fatal)", line)
        and line.strip() not in each.new_text
    )
    return clip("\n".join(lost), 800)


def size_of(begun: RoundFiles, *, has_long_functions: bool) -> Size:
    source = [c for c in begun.changes if class_of(c.path) not in (FileClass.TEST, FileClass.DOCS)]
    return Size(
        lines=sum(
            max(map(len, c.lines)) for c in begun.changes if class_of(c.path) is not FileClass.DOCS
        ),
        source_lines=sum(max(map(len, each.lines)) for each in source),
        new_source_files=sum(each.status is FileStatus.ADDED for each in source),
        judged=begun.state.risk,
        has_long_functions=has_long_functions,
        kinds=frozenset(file.file_class for file in begun.reading.read),
    )


def files_named(git: Git, state: OngoingReview, paths: Collection[str]) -> dict[str, FileChange]:
    """With the latest round's changes. A finding may also be about a file that did not change."""
    old_paths = {path: state.renamed_from.get(path, path) for path in paths}
    before = read_files(git, state.since, set(old_paths.values()))
    after = read_files(git, state.head, paths)
    return {
        path: FileChange(
            path=path,
            status=FileStatus.MODIFIED if path in after else FileStatus.DELETED,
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
            Code.NO_SHARED_HISTORY.of(
                commit=workspace.commit[:10], base=workspace.rules_commit[:10]
            )
        ) from None


def _whole_files(git: Git, empty_tree: str, head: str, paths: Sequence[str]) -> list[FileChange]:
    files = read_changes(git, empty_tree, head, () if "." in paths else paths)
    for path in paths:
        if path != "." and not any(f"{file.path}/".startswith(f"{path}/") for file in files):
            raise Stop(Code.NO_FILE_TO_REVIEW.of(path=path))
    return files
