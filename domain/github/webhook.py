"""What a GitHub webhook is worth. Like a Slack message it is a hint, and GitHub is asked again."""

import hashlib
import hmac

from pydantic import AliasChoices, AliasPath, Field

from domain.collect.hint import Hint, HintKind, slack_time
from domain.feedback.discussion import command_in
from domain.github.repository import PullRequestRef
from domain.value import Value

_CI_EVENTS = ("check_run", "check_suite", "workflow_run")
_ASKS = {
    ("pull_request", "review_requested"): HintKind.REVIEW_IF_REQUESTED,
    ("pull_request", "ready_for_review"): HintKind.REVIEW_IF_REQUESTED,
    ("pull_request", "synchronize"): HintKind.REVIEW_IF_REQUESTED,
    ("pull_request_review", "submitted"): HintKind.FEEDBACK,
    ("pull_request_review_comment", "created"): HintKind.FEEDBACK,
    ("issue_comment", "created"): HintKind.FEEDBACK,
    ("pull_request_review", "edited"): HintKind.FEEDBACK,
    ("pull_request_review_comment", "edited"): HintKind.FEEDBACK,
    ("issue_comment", "edited"): HintKind.FEEDBACK,
}


class Delivery(Value):
    """The few fields of a payload that matter."""

    action: str = ""
    commit: str | None = Field(
        default=None,
        validation_alias=AliasChoices("sha", *(AliasPath(each, "head_sha") for each in _CI_EVENTS)),
    )
    """Whose CI has news."""
    pull_url: str | None = Field(
        default=None,
        validation_alias=AliasChoices(
            AliasPath("pull_request", "html_url"), AliasPath("issue", "pull_request", "html_url")
        ),
    )

    comment: str = Field(default="", validation_alias=AliasPath("comment", "body"))

    @property
    def is_a_command(self) -> bool:
        return self.action == "created" and command_in(self.comment) is not None

    def hint(self, event: str, now: float) -> Hint | None:
        if not self.pull_url or not (ask := _ASKS.get((event, self.action))):
            return None
        return Hint(ask=ask, ts=slack_time(now), pull_request=PullRequestRef.parse(self.pull_url))


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))
