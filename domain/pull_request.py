"""A pull request and a repository, as GitHub describes them."""

from typing import Literal

from domain.repository import PullRequestRef
from domain.value import Value


class Branch(Value):
    slug: str
    clone_url: str
    name: str


class PullRequest(Value):
    ref: PullRequestRef
    url: str
    title: str
    body: str
    """Cut to a few thousand characters."""
    author: str
    state: Literal["open", "closed", "merged"]
    draft: bool
    base: Branch
    head: Branch | None
    """None once the fork is deleted."""
    head_sha: str
    """Can trail a push. Git knows the true tip."""
    head_is_default_branch: bool
    """Whether the head is the default branch of the base repository."""
    can_push: bool
    """Whether the token may push to the head branch."""
    mergeable: bool | None

    def why_not_writable(self) -> str | None:
        if self.state != "open":
            return f"{self.ref} is {self.state}"
        if self.head is None:
            return f"the fork behind {self.ref} is gone"
        if self.head_is_default_branch:
            return f"{self.ref} comes from the default branch, and Toban never pushes to that"
        if not self.can_push:
            return f"the token may not push to {self.head.slug}"
        return None
