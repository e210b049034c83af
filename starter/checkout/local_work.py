"""Work in the user's checkout: reading it as a commit, and applying a patch to it."""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from activities.git.clone import Clone
from activities.git.runner import TIMELESS
from domain.value import BadInput
from starter.checkout.base import resolve_commit
from starter.checkout.find import Checkout, run_git
from starter.checkout.private_files import is_private


class WorkingFiles(NamedTuple):
    commit: str
    """HEAD, or a commit on top of it with the files as they are. That one is in Toban's clone alone."""
    left_out: tuple[str, ...]
    """New files that hold secrets."""


def commit_working_files(checkout: Checkout, home: Path) -> WorkingFiles:
    head = resolve_commit(checkout, "HEAD")
    status = run_git(
        checkout, "--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames"
    )
    # A nested repository is listed with a slash.
    entries = [entry for entry in status.split(b"\0") if entry and not entry.endswith(b"/")]
    new = (entry[3:] for entry in entries if entry[:2] in (b"??", b"A ", b"AM", b"AT", b" A"))
    private = {path for path in new if is_private(checkout.root, path)}
    left_out = tuple(sorted(path.decode(errors="replace") for path in private))
    if not (paths := [entry[3:] for entry in entries if entry[3:] not in private]):
        return WorkingFiles(head, left_out)
    clone = Clone(home, str(checkout.root), None)
    clone.create()
    clone.fetch(head)
    with tempfile.TemporaryDirectory() as scratch:
        # The user's git reads the files, so their line endings and filters apply. It writes here.
        elsewhere = {
            "GIT_INDEX_FILE": str(Path(scratch) / "index"),
            "GIT_OBJECT_DIRECTORY": str(clone.git.git_dir / "objects"),
        }
        quiet = ("-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}")
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        run_git(checkout, *quiet, "read-tree", head, env=elsewhere)
        run_git(checkout, *quiet, *update, stdin=b"\0".join(paths) + b"\0", env=elsewhere)
        tree = run_git(checkout, *quiet, "write-tree", env=elsewhere).decode().strip()
    commit = clone.git.text("commit-tree", "-p", head, "-m", "Uncommitted work", tree, env=TIMELESS)
    clone.adopt(commit)
    return WorkingFiles(commit, left_out)


def path_within(checkout: Checkout, written: str) -> str:
    """From the repository's root."""
    given = Path(written).expanduser()
    if not os.path.lexists(given):
        raise BadInput(f"{written} does not exist")
    if not (path := given.resolve()).is_relative_to(checkout.root):
        raise BadInput(f"{written} is outside {checkout.root}")
    return path.relative_to(checkout.root).as_posix()


def apply_patch(checkout: Checkout, patch: bytes) -> None:
    """To the working files: all of it, or nothing."""
    run_git(checkout, "apply", "--whitespace=nowarn", stdin=patch)
