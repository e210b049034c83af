"""What a repository's history says about a change."""

import re
from collections.abc import Sequence

from activities.git.runner import Git
from domain.change import FileChange, Status
from domain.excerpt import clip
from domain.review.rows import hunks, rows_of

# For git and for Python alike.
_TROUBLE = (
    "(^|[^a-z])((hot|bug)?fix(e[sd])?|bug|revert(s|ed)?|regression|roll ?back)([^a-z]|$)"
    "|修正|不具合|障害"
)
_FILES_SEARCHED = 200
_FILES_TRACED = 30
_COMMITS_SEARCHED = 1000
_RANGES = 20
_COMMITS_SHOWN = 3
_LONGEST_COMMIT = 1200
_MESSAGES_SHOWN = 30
_LONGEST_MESSAGES = 6000


def commit_messages(git: Git, base: str, head: str) -> str:
    log = git.text(
        "log", "--no-merges", f"--max-count={_MESSAGES_SHOWN}", "--format=- %B", f"{base}..{head}"
    )
    return clip(re.sub(r"\n{2,}", "\n", log), _LONGEST_MESSAGES)


def past_fixes(git: Git, base: str, changes: Sequence[FileChange]) -> dict[str, str]:
    """By path, the latest fixes and reverts of the touched lines."""
    edited = {
        change.old_path or change.path: change
        for change in changes
        if change.status is not Status.ADDED and change.old_text and change.lines.both()
    }
    paths = list(edited)[:_FILES_SEARCHED]
    if not paths:
        return {}
    # Tracing lines is slow, so one quick search first finds the files that ever had such a commit.
    listed = git.run(
        *("log", f"--max-count={_COMMITS_SEARCHED}", "-i", "-E", f"--grep={_TROUBLE}", "--format="),
        *("--name-only", "--no-renames", "-z", base, "--", *paths),
    )
    troubled = dict.fromkeys(listed.decode(errors="backslashreplace").split("\0"))
    traced = [path for path in troubled if path in edited][:_FILES_TRACED]
    return {edited[path].path: _trace(git, base, path, edited[path]) for path in traced}


def _trace(git: Git, base: str, path: str, change: FileChange) -> str:
    old_lines = ([row.old for row in hunk if row.mark != "+"] for hunk in hunks(rows_of(change)))
    ranges = [f"-L{lines[0]},{lines[-1]}:{path}" for lines in old_lines if lines][:_RANGES]
    if not ranges:
        return ""
    log = git.text("log", "--max-count=30", "--format=%x00%h %as %s%n%b", *ranges, base)
    commits = (
        re.sub(r"^(?:diff --git|---|\+\+\+) .*\n|^\n", "", c, flags=re.MULTILINE)
        for c in log.split("\0")
    )
    telling = [c for c in commits if re.search(_TROUBLE, c.partition("\n")[0], re.IGNORECASE)]
    return "\n".join(clip(commit.strip(), _LONGEST_COMMIT) for commit in telling[:_COMMITS_SHOWN])
