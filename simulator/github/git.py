"""A real bare repository. What is read by commit id never changes, so it is read once."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from simulator.github import diff
from simulator.github.accounts import User

CONFIG = """\
[http]
receivepack = true
[receive]
hideRefs = refs/pull
autogc = false
[uploadpack]
allowReachableSHA1InWant = true
allowFilter = true
[gc]
auto = 0
[user]
name = GitHub
email = noreply@github.com
"""
LOG_FORMAT = "--format=" + "%x1f".join(
    ["%H", "%T", "%P", "%an", "%ae", "%aI", "%cn", "%ce", "%cI", "%B"]
)


@dataclass(frozen=True)
class Symlink:
    target: str


Files = Mapping[str, str | bytes | Symlink | None]
"""Content by path. None deletes the file, and content that starts with "#!" is executable."""


@dataclass(frozen=True)
class Signature:
    name: str
    email: str
    date: datetime


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str


@dataclass(frozen=True)
class Entry:
    path: str
    is_directory: bool
    sha: str
    size: int


def environment() -> dict[str, str]:
    """Nothing of the user's configuration or credentials."""
    path = os.environ.get("PATH", os.defpath)
    return {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def run(directory: Path, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
    command = ["git", "-C", str(directory), *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment(), check=False)
    if check and done.returncode:
        raise RuntimeError(f"git {' '.join(arguments)}: {done.stderr.decode(errors='replace')}")
    return done.stdout


class BareRepository:
    def __init__(self, path: Path, default_branch: str, parent: "BareRepository | None") -> None:
        self.path = path
        self._outputs: dict[tuple[str, ...], str] = {}
        self._diffs: dict[tuple[str, str], list[diff.FileDiff]] = {}
        self._merges: dict[tuple[str, str], str | None] = {}
        path.mkdir(parents=True)
        if parent:  # as on GitHub, a fork shares its parent's objects
            (path / "objects").symlink_to(parent.path / "objects")
        run(path, "init", "--bare", "--template=", f"--initial-branch={default_branch}")
        with (path / "config").open("a") as config:
            config.write(CONFIG)

    def text(self, *arguments: str, check: bool = True) -> str:
        return run(self.path, *arguments, check=check).decode(errors="replace")

    def _remembered(self, *arguments: str, check: bool = True) -> str:
        if arguments not in self._outputs:
            self._outputs[arguments] = self.text(*arguments, check=check)
        return self._outputs[arguments]

    def refs(self) -> dict[str, str]:
        listing = self.text("for-each-ref", "--format=%(refname) %(objectname)")
        pairs = (line.split() for line in listing.splitlines())
        return {name: sha for name, sha in pairs if not name.startswith("refs/pull/")}

    def resolve(self, revision: str) -> str | None:
        arguments = ("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")
        return self.text(*arguments, check=False).strip() or None

    def log(self, *revisions: str, path: str | None = None) -> list[Commit]:
        """Newest first."""
        output = self._remembered("log", "-z", LOG_FORMAT, *revisions, "--", *filter(None, [path]))
        return [_commit(record) for record in output.split("\0") if record]

    def commit(self, sha: str) -> Commit:
        return self.log("-1", sha)[0]

    def between(self, base: str, head: str) -> list[Commit]:
        """Oldest first."""
        return self.log("--topo-order", f"{base}..{head}")[::-1]

    def merge_base(self, one: str, other: str) -> str | None:
        return self._remembered("merge-base", one, other, check=False).strip() or None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.merge_base(older, newer) == older

    def changes(self, base: str | None, head: str) -> list[diff.FileDiff]:
        base = base or self._remembered("hash-object", "-t", "tree", "--stdin").strip()
        if (base, head) not in self._diffs:
            output = self.text("diff", "--raw", "-z", "--patch", "--no-abbrev", "-M", base, head)
            self._diffs[base, head] = list(diff.parse(output))
        return self._diffs[base, head]

    def entries(self, sha: str) -> list[Entry]:
        entries = []
        for record in self._remembered("ls-tree", "-rtlz", sha).split("\0")[:-1]:
            summary, path = record.split("\t", 1)
            _, kind, object_id, size = summary.split()
            entries.append(Entry(path, kind != "blob", object_id, 0 if size == "-" else int(size)))
        return entries

    def read(self, sha: str, path: str) -> bytes:
        return run(self.path, "cat-file", "blob", f"{sha}:{path}")

    def write(self, ref: str, parent: str | None, files: Files, author: User, message: str) -> str:
        """Points `ref` at a new commit on top of `parent`."""
        signature = f"{author.login} <{author.email}> {int(time.time())} +0000"
        stream = [
            f"commit {ref}\nmark :1\ncommitter {signature}\n".encode(),
            _data(f"{message}\n".encode()),
            f"from {parent}\n".encode() if parent else b"",
            *(_file_command(path, content) for path, content in files.items()),
            b"\nget-mark :1\n",
        ]
        output = run(self.path, "fast-import", "--quiet", "--force", stdin=b"".join(stream))
        return output.decode().strip()

    def merged_tree(self, base: str, head: str) -> str | None:
        """None if the two conflict."""
        if self.is_ancestor(base, head):
            return f"{head}^{{tree}}"
        if (base, head) not in self._merges:
            with tempfile.TemporaryDirectory(dir=self.path.parent) as scratch:
                checkout = Path(scratch)
                self.text("worktree", "add", "--detach", scratch, base)
                run(checkout, "merge", "--no-commit", "--no-ff", head, check=False)
                tree = run(checkout, "write-tree", check=False)  # fails on unmerged paths
            self.text("worktree", "prune")
            self._merges[base, head] = tree.decode().strip() or None
        return self._merges[base, head]


def _commit(record: str) -> Commit:
    sha, tree, parents, *people, message = record.split("\x1f", 9)
    author, committer = (
        Signature(name, email, datetime.fromisoformat(date))
        for name, email, date in (people[:3], people[3:])
    )
    return Commit(sha, tree, tuple(parents.split()), author, committer, message.rstrip("\n"))


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def _file_command(path: str, content: str | bytes | Symlink | None) -> bytes:
    quoted = b'"%b"' % b"".join(b"\\%03o" % byte for byte in path.encode())
    if content is None:
        return b"D %b\n" % quoted
    if isinstance(content, Symlink):
        return b"M 120000 inline %b\n%b" % (quoted, _data(content.target.encode()))
    data = content.encode() if isinstance(content, str) else content
    mode = b"100755" if data.startswith(b"#!") else b"100644"
    return b"M %b inline %b\n%b" % (mode, quoted, _data(data))
