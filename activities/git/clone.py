"""The cached bare clone of one repository, and its traffic with remotes."""

import re
import shutil
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from activities.errors import Stop, TryAgain
from activities.git.disk import folder_name
from activities.git.runner import Git, GitError

# These outrank a repository's .gitattributes. Files on disk then equal their blobs byte for byte,
# and no attribute can hide a change from a diff.
_ATTRIBUTES = "* -text !eol -ident !filter !working-tree-encoding !diff\n"
_HOPELESS = re.compile(
    r"Authentication failed|could not read Username|returned error: 40[134]|[Rr]epository .*not found"
    r"|does not appear to be a git repository|Permission to .* denied|dubious ownership"
)
_REFUSED = re.compile(r"\[remote rejected\](?!.*(?:cannot lock ref|failed to update ref))")


class Clone:
    """Its methods block. Tasks share it, so whatever git would lock happens under a file lock."""

    def __init__(self, home: Path, source: str, token: str | None) -> None:
        self.source = source
        self.git = Git(home / "clones" / f"{folder_name(source)}.git")
        self._token = token

    def tip(self, url: str, branch: str) -> str | None:
        return self.resolve(url, f"refs/heads/{branch}")

    def resolve(self, url: str, ref: str) -> str | None:
        listed = (
            line.split("\t") for line in self._remote(url, "ls-remote", url, ref).splitlines()
        )
        return next((commit for commit, name in listed if name == ref), None)

    def fetch(self, commit: str, url: str | None = None) -> None:
        if self._pin(commit).exists():
            return
        url = url or self.source
        with self.locked():
            self._pin(commit).with_suffix(".lock").unlink(missing_ok=True)
            options = ("--no-tags", "--no-write-fetch-head", "--update-shallow", "--quiet")
            self._remote(url, "fetch", *options, url, f"{commit}:refs/toban/{commit}")

    def adopt(self, commit: str) -> None:
        """A commit that was made in this clone, so that nobody tries to fetch it."""
        with self.locked():
            self.git.run("update-ref", f"refs/toban/{commit}", commit)

    def push(self, commit: str, url: str, branch: str) -> None:
        """Without force: the refspec has no plus."""
        self._remote(url, "push", "--porcelain", url, f"{commit}:refs/heads/{branch}")

    def contains(self, tip: str, commit: str) -> bool:
        return self.git.succeeds("merge-base", "--is-ancestor", commit, tip)

    def create(self) -> None:
        attributes = self.git.git_dir / "info" / "attributes"
        if attributes.exists():
            return
        with self.locked():
            if not attributes.exists():
                shutil.rmtree(self.git.git_dir, ignore_errors=True)
                attributes.parent.mkdir(parents=True)
                self.git.run("init", "--bare", "--quiet", "--template=")
                draft = attributes.with_suffix(".new")
                draft.write_text(_ATTRIBUTES)
                draft.rename(attributes)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.git.git_dir.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.git.git_dir.with_suffix(".lock")):
            # `git worktree add` leaves this file when it is killed, and every fetch then fails.
            for unfinished in self.git.git_dir.glob("worktrees/*/locked"):
                shutil.rmtree(unfinished.parent)
            yield

    def _pin(self, commit: str) -> Path:
        """A ref shows that all of a commit arrived, and tells the next fetch what to leave out."""
        return self.git.git_dir / "refs" / "toban" / commit

    def _remote(self, url: str, *arguments: str) -> str:
        try:
            return self.git.text(*arguments, env=self._credentials(url))
        except GitError as error:
            cause = " ".join(str(error).split())
            if _REFUSED.search(error.output):
                raise Stop(f"the remote refused the push. {cause}") from None
            raise (Stop if _HOPELESS.search(error.output) else TryAgain)(cause) from None

    def _credentials(self, url: str) -> dict[str, str]:
        """In the environment and for this address alone: never in an argument or a file."""
        if not self._token or not url.startswith(("https://", "http://")):
            return {}
        basic = b64encode(f"x-access-token:{self._token}".encode()).decode()
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {basic}",
        }
