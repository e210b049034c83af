"""Work in the user's checkout: reading it as a commit, and applying a patch to it."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from activities.git.clone import Clone
from domain.value import BadInput
from starter.checkout import Checkout
from starter.whereabouts import resolve_commit

_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
# The same files make the same commit, so a command that is run again finds its task.
_SIGNATURE = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Toban"), ("EMAIL", "toban@localhost"), ("DATE", "@1 +0000"))
}


def default_base(checkout: Checkout) -> str:
    """The commit of the default branch, or of HEAD where there is none."""
    for name in _BASES:
        with suppress(BadInput):
            return resolve_commit(checkout, name)
    return resolve_commit(checkout, "HEAD")


def commit_working_files(checkout: Checkout, home: Path) -> str:
    """HEAD, or a commit on top of it with the files as they are. That one is in Toban's clone alone."""
    head = resolve_commit(checkout, "HEAD")
    status = _git(
        checkout, "--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames"
    )
    # A nested repository is listed with a slash.
    paths = [entry[3:] for entry in status.split(b"\0") if entry and not entry.endswith(b"/")]
    if not paths:
        return head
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
        _git(checkout, *quiet, "read-tree", head, env=elsewhere)
        _git(checkout, *quiet, *update, stdin=b"\0".join(paths) + b"\0", env=elsewhere)
        tree = _git(checkout, *quiet, "write-tree", env=elsewhere).decode().strip()
    commit = clone.git.text(
        "commit-tree", "-p", head, "-m", "Uncommitted work", tree, env=_SIGNATURE
    )
    clone.adopt(commit)
    return commit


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
    _git(checkout, "apply", "--whitespace=nowarn", stdin=patch)


def _git(
    checkout: Checkout, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> bytes:
    """With the user's own configuration, unlike Toban's `Git`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    ran = subprocess.run(
        ["git", *arguments],
        cwd=checkout.root,
        env=inherited | (env or {}),
        input=stdin,
        capture_output=True,
        check=False,
    )
    if ran.returncode:
        raise BadInput(
            f"git failed in {checkout.root}: {' '.join(os.fsdecode(ran.stderr).split())}"
        )
    return ran.stdout
