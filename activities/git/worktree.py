"""One worktree's files: reading them as a tree, and setting them to one."""

import os
import re
import shutil
import stat
from collections.abc import Collection
from pathlib import Path

from activities.errors import Stop
from activities.git.clone import Clone
from activities.git.runner import Git

_TOOL_CACHES = b"__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n"
_RESTORE_PASSES = 4


class Worktree:
    """Its methods block."""

    def __init__(self, clone: Clone, path: Path) -> None:
        self.clone = clone
        self.path = path
        self.admin = clone.git.git_dir / "worktrees" / path.name
        self._git = Git(self.admin, path)
        self._excluded = self.admin / "toban-exclude"
        # Snapshots have their own index. Git's stays at HEAD, so the agent's `git diff` shows its work.
        self._index = self.admin / "toban-index"
        self._snapshots = {"GIT_INDEX_FILE": str(self._index)}

    def create(self, commit: str) -> None:
        self.remove()
        with self.clone.locked():
            self.clone.git.run(
                "worktree", "add", "--no-checkout", "--detach", str(self.path), commit
            )
        self._git.run("reset", "--hard", "--quiet")
        shutil.copy2(self.admin / "index", self._index)
        self._excluded.write_bytes(_TOOL_CACHES)

    def remove(self) -> None:
        if self.admin.exists():
            with self.clone.locked():
                shutil.rmtree(self.admin, ignore_errors=True)
        remove_folder(self.path)

    def overlook_untracked(self) -> None:
        """Keep what set-up installed, and keep it out of every snapshot."""
        listed = self._git.run("ls-files", "-z", "--others", "--exclude-standard", "--directory")
        names = filter(None, listed.split(b"\0"))
        patterns = (b"/" + re.sub(rb"([\\*?\[ ])", rb"\\\1", name) + b"\n" for name in names)
        self._excluded.write_bytes(_TOOL_CACHES + b"".join(patterns))

    def ignores(self, path: Path) -> bool:
        """Whether a file here would be left out of every snapshot."""
        relative = f"./{path.relative_to(self.path.resolve())}"
        excluded = ("-c", f"core.excludesFile={self._excluded}")
        plain = {"GIT_LITERAL_PATHSPECS": "0"}  # This command refuses to run with it.
        return self._git.succeeds(*excluded, "check-ignore", "--quiet", "--", relative, env=plain)

    def snapshot(self, only: Collection[bytes] | None = None) -> str:
        """The tree of the files as they are. Not `git add`, which runs git in nested repositories."""
        listed = self._git.run(
            "ls-files",
            *("-z", "--modified", "--others", "--exclude-standard"),
            f"--exclude-from={self._excluded}",
            env=self._snapshots,
        )
        paths = [path for path in listed.split(b"\0") if path and not path.endswith(b"/")]
        paths = [path for path in paths if only is None or path in only]
        gone = {path for path in paths if self._is_beyond_a_link(path)}
        self._update_index(gone, "--force-remove")
        self._update_index([path for path in paths if path not in gone][::-1], "--add", "--remove")
        return self._git.text("write-tree", env=self._snapshots)

    def _update_index(self, paths: Collection[bytes], *how: str) -> None:
        if paths:
            listed = b"\0".join(paths) + b"\0"
            command = ("update-index", *how, "--replace", "-z", "--stdin")
            self._git.run(*command, stdin=listed, env=self._snapshots)

    def _is_beyond_a_link(self, path: bytes) -> bool:
        """A file whose folder has become a link is gone, but git refuses to look at it."""
        return any((self.path / folder).is_symlink() for folder in Path(os.fsdecode(path)).parents)

    def restore(self, commit: str, tree: str) -> None:
        """Set HEAD to the commit and the files to the tree. The caller holds the worktree's lock."""
        for left_by_a_crash in self.admin.glob("*.lock"):
            left_by_a_crash.unlink()
        if (self.admin / "HEAD").read_text().strip() != commit:
            self._git.run("reset", "--mixed", "--quiet", commit)
        # Restoring a .gitignore can bring more stray files to light.
        for _ in range(_RESTORE_PASSES):
            if self.snapshot() == tree:
                return
            self._git.run("read-tree", "--reset", "-u", tree, env=self._snapshots)
        raise Stop("the repository's files cannot be checked out unchanged on this file system")

    def tree_of(self, commit: str) -> str:
        return self.clone.git.text("rev-parse", f"{commit}^{{tree}}")

    def has_tree(self, tree: str) -> bool:
        return self.clone.git.succeeds("rev-list", "--quiet", "--objects", tree)

    def patch(self, base: str, tree: str) -> bytes:
        return self.clone.git.run("diff", "--binary", "--find-renames", "--no-ext-diff", base, tree)

    def apply(self, commit: str, patch: bytes) -> None:
        """Make the objects of a patched commit, and touch no file."""
        scratch = {"GIT_INDEX_FILE": str(self.admin / "toban-patched")}
        self._git.run("read-tree", commit, env=scratch)
        self._git.run("apply", "--cached", "--whitespace=nowarn", stdin=patch, env=scratch)
        self._git.run("write-tree", env=scratch)

    def changed_paths(self, base: str, tree: str) -> list[bytes]:
        listed = self.clone.git.run("diff", "--name-only", "--no-renames", "-z", base, tree)
        return list(filter(None, listed.split(b"\0")))


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        _make_writable(folder)  # Go, for one, makes its module folders read-only.
        shutil.rmtree(folder)


def _make_writable(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            _make_writable(child)
