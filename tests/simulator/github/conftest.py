import os
import subprocess
from contextlib import ExitStack

import githubkit
import pytest

from simulator.github import GitHub
from simulator.service import serving


@pytest.fixture
def github(tmp_path):
    service = GitHub(tmp_path / "github")
    with serving(service):
        yield service


@pytest.fixture
def connect(github):
    """The real SDK, by default with the owner's token."""
    with ExitStack() as stack:

        def connect(token=github.token, root="", cache=False):
            options = {"auto_retry": False, "http_cache": cache, "ssl_verify": False}
            client = githubkit.GitHub(token, base_url=github.url + root, **options)
            return stack.enter_context(client)

        yield connect


@pytest.fixture
def kit(connect):
    return connect()


@pytest.fixture
def refusal():
    """Calls a method that must fail, and gives the status and the text of the reply."""

    def refusal(method, *arguments, **options):
        with pytest.raises(githubkit.exception.RequestFailed) as caught:
            method(*arguments, **options)
        return caught.value.response.status_code, caught.value.response.text

    return refusal


@pytest.fixture
def numbered():
    """Forty lines, of which some are replaced: `numbered({5: "five"})`."""
    return lambda changed: "".join(f"{changed.get(n, n)}\n" for n in range(1, 41))


@pytest.fixture
def repo(github, numbered):
    repo = github.create_repo("acme/shop", {"cart.py": numbered({}), "docs/a.md": "A\n"})
    repo.add_collaborator("mika", "write")
    return repo


@pytest.fixture
def pull(repo, numbered):
    """Its diff has two hunks: lines 2 to 8 and lines 27 to 33."""
    return repo.open_pull("fix/round", {"cart.py": numbered({5: "five", 30: "thirty"})})


class Checkout:
    def __init__(self, path, github):
        self.path, self._github = path, github
        path.mkdir()
        self.git("init", "-q", "--template=")

    def git(self, *arguments):
        identity = ("-c", "user.name=Kai", "-c", "user.email=kai@example.com")
        variables = {"PATH": os.environ["PATH"], "HOME": str(self.path), "GIT_TERMINAL_PROMPT": "0"}
        command = ["git", *identity, *arguments]
        return subprocess.run(
            command, cwd=self.path, env=variables, capture_output=True, text=True, check=False
        )

    def remote(self, repo, token=None):
        return repo.clone_url.replace("//", f"//anyone:{token or self._github.token}@")

    def commit_on(self, repo, ref):
        assert self.git("fetch", self.remote(repo), ref).returncode == 0
        arguments = ("commit-tree", "-p", "FETCH_HEAD", "-m", "Change", "FETCH_HEAD^{tree}")
        return self.git(*arguments).stdout.strip()

    def push(self, repo, refspec, token=None):
        """Git's complaint, or None."""
        done = self.git("push", self.remote(repo, token), refspec)
        return done.stderr if done.returncode else None


@pytest.fixture
def checkout(tmp_path, github):
    return Checkout(tmp_path / "checkout", github)
