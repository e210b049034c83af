"""A finding about a leaked key must not spread it."""

from typing import Any

from activities.secrets import REDACTED, redact
from domain.review.result import ReviewResult


def without_secrets(result: ReviewResult) -> ReviewResult:
    return ReviewResult.model_validate(_redacted(result.model_dump(mode="json")))


def _redacted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _redacted(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each) for each in value]
    if not isinstance(value, str):
        return value
    # As a suggestion, it would commit the placeholder in place of the code.
    return None if key == "replacement" and REDACTED in redact(value) else redact(value)
