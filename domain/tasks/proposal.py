"""All that an approval lets out, besides the diff."""

from domain.feedback.items import Reply
from domain.risk.level import ChangeClass
from domain.stored import Stored
from domain.value import Value
from domain.worktree.checks import CheckRun


class Proposal(Value):
    summary: str = ""
    commit_message: str = ""
    description: str = ""
    """Of a pull request that would be opened."""
    checks: tuple[CheckRun, ...] = ()
    replies: tuple[Reply, ...] = ()
    review: Stored | None = None
    earned_trust: tuple[ChangeClass, ...] = ()
