"""A simulated GitHub with one pull request, and Toban's client and store beside it."""

from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

from activities.environment import Environment
from activities.github.client import GitHubClient
from activities.store import Store
from domain.github.repository import PullRequestRef
from simulator.github import GitHub, PullRequest, Repository
from simulator.service import serving


@dataclass
class PullScene:
    github: GitHub
    repo: Repository
    pull: PullRequest
    client: GitHubClient
    store: Store

    @property
    def ref(self):
        return PullRequestRef.parse(self.pull.url)

    def client_with(self, token, address=None):
        environment = Environment(github_token=token, github_api_url=address or self.github.url)
        return aclosing(GitHubClient(environment))


@asynccontextmanager
async def pull_scene(folder):
    """Pat wrote the pull request. Pat and Mika may write, Rey may read, the token is Owner's."""
    github = GitHub(folder / "github")
    with serving(github):
        repo = github.create_repo("Acme/Shop", {"cart.py": "total = 0\n"})
        for login, role in {"pat": "write", "mika": "write", "rey": "read"}.items():
            repo.add_collaborator(login, role)
        pull = repo.open_pull("discount", {"cart.py": "total = 0\nrate = 1\n"}, author="pat")
        environment = Environment(github_token=github.token, github_api_url=github.url)
        async with aclosing(GitHubClient(environment)) as client:
            yield PullScene(github, repo, pull, client, Store(None, folder))
