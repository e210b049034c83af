"""What one review was asked to do."""

from enum import StrEnum
from typing import Literal

from domain.value import Value

LocalAgent = Literal["claude", "codex", "copilot"]


class Profile(StrEnum):
    FULL = "full"
    CI = "ci"
    """Only the reviewers of code, security and tests."""
    AUTO = "auto"
    """Reviewers and effort by the change's size and classes."""


class ReviewOptions(Value):
    fix: bool = False
    post: bool = False
    queued: bool = False
    """The queue started an earlier run, so this one is held like that one."""
    paths: tuple[str, ...] = ()
    """Files or folders, from the repository's root, to review whole instead of a diff."""
    profile: Profile | None = None
    """Default: the repository's."""
    agents: tuple[LocalAgent, ...] = ("claude",)
    """Who reviews. `claude` stands for the repository's panel."""
    validator: bool = True
    base: str | None = None
    """The commit to compare with. Default: the tip of the pull request's base branch."""
    head: str | None = None
    """The commit to review. Default: the pull request's head."""
    private_files: tuple[str, ...] = ()
    """New files of the checkout that `head` lacks, because they hold secrets."""
    prove: bool = False
    again: bool = False
    """Read it all, although an earlier push was reviewed."""
    context: bool = True
    estimate: bool = False
    """Only say who would read what, and for how much."""
