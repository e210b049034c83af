"""Judging changes that are given as texts, and a repository for those that need git."""

import subprocess

from activities.git.runner import Git
from domain.risk.diff import conclude, examine
from domain.settings.repository import RepoSettings
from domain.worktree.change import FileChange


def edit(path, old, new, **fields):
    return FileChange(path=path, old_text=old, new_text=new, **fields)


def marked(path, text):
    """A change written in place: `x = «1→2»`."""
    head, *parts = text.split("«")
    old = new = head
    for part in parts:
        both, rest = part.split("»")
        before, after = both.split("→")
        old, new = old + before + rest, new + after + rest
    return edit(path, old, new)


def judge(*changes, others=None, **settings):
    """`others` are the unchanged files of the tree."""
    return conclude(
        examine(changes, RepoSettings(**settings)),
        before={change.path: change.old_text for change in changes} | (others or {}),
        after={change.path: change.new_text for change in changes} | (others or {}),
    )


class Repo:
    def __init__(self, root):
        self.root = root
        self.git = Git(root / ".git", root)
        root.mkdir()
        self.run("init", "-q", "-b", "main", "--template=")

    def run(self, *arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        ran = subprocess.run(command, cwd=self.root, capture_output=True, check=True)
        return ran.stdout.decode().strip()

    def write(self, files):
        for name, content in files.items():
            file = self.root / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files):
        self.write(files)
        self.run("add", "-A")
        self.run("commit", "-q", "--allow-empty", "-m", "change")
