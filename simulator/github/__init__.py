"""GitHub on loopback: REST, GraphQL, git over HTTP, and CI that really runs.

repo = github.create_repo("acme/shop", {"cart.py": "..."}, ci="python -m unittest")
repo.add_collaborator("mika", "write")
pull = repo.open_pull("discount", {"cart.py": "..."}, title="Add discounts")
thread = pull.comment_on_line("mika", "cart.py", 3, "Round this.")
...
assert [reply.author for reply in thread.replies] == ["owner"]
"""

from simulator.github.accounts import OWNER
from simulator.github.ci import Ci
from simulator.github.conversation import Inline, Issue, Thread
from simulator.github.errors import Refusal
from simulator.github.git import Symlink
from simulator.github.pull_request import PullRequest
from simulator.github.repository import Push, Repository
from simulator.github.server import GitHub

__all__ = [
    "OWNER",
    "Ci",
    "GitHub",
    "Inline",
    "Issue",
    "PullRequest",
    "Push",
    "Refusal",
    "Repository",
    "Symlink",
    "Thread",
]
