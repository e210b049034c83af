"""Sorting GitHub's failures into those to try again and those that a person must fix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import httpx
from githubkit.exception import GraphQLFailed, RateLimitExceeded, RequestError, RequestFailed

from activities.contracts.base import Needs
from activities.errors import Stop, TryAgain, proxy_hint, retry_after
from activities.rejected_tokens import TokenRejected
from domain.tasks.reason import Code, Reason
from domain.text.excerpt import clip
from domain.timing.duration import format_duration

_UNSTATED_WAIT = timedelta(minutes=1)
_SHORTEST_WAIT = timedelta(seconds=1)
_THROTTLED = re.compile(r"rate limit|abuse detection|submitted too quickly", re.IGNORECASE)
_GRAPHQL_STATUS = {"NOT_FOUND": 404, "FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403}
_GRAPHQL_PASSING = re.compile(r"something went wrong|timed? ?out|try again", re.IGNORECASE)


class Refused(Stop):
    """GitHub understood and said no. A caller that can go on without the answer catches this."""

    def __init__(self, status: int, cause: Reason) -> None:
        super().__init__(cause)
        self.status = status


@contextmanager
def ignore_refusal(*statuses: int) -> Iterator[None]:
    """Like `suppress(Refused)`, for these statuses only."""
    try:
        yield
    except Refused as refusal:
        if refusal.status not in statuses:
            raise


def classify(
    error: RequestError[Exception] | GraphQLFailed, request: str, *, api: str, has_token: bool
) -> Stop | TryAgain:
    """`request` says what was asked, as in `GET /repos/owner/name`."""
    if isinstance(error, GraphQLFailed):
        return _of_graphql(error)
    if isinstance(error, RateLimitExceeded):
        return _rate_limited(error.retry_after, has_token=has_token)
    if isinstance(error, RequestFailed):
        return _of_response(error.response.raw_response, request, has_token=has_token)
    return unreachable(error.exc, api)


def unreachable(error: Exception, api: str) -> TryAgain:
    said = "timed out" if isinstance(error, httpx.TimeoutException) else str(error)
    return TryAgain(
        f"could not reach GitHub at {api}: {said or type(error).__name__}{proxy_hint()}"
    )


def _rate_limited(wait: timedelta, *, has_token: bool) -> TryAgain:
    wait = max(timedelta(seconds=round(wait.total_seconds())), _SHORTEST_WAIT)
    advice = "" if has_token else "; set GITHUB_TOKEN for a higher limit"
    return TryAgain(f"GitHub's rate limit holds for {format_duration(wait)}{advice}", after=wait)


def _of_response(response: httpx.Response, request: str, *, has_token: bool) -> Stop | TryAgain:
    status, said = response.status_code, _message(response)
    if status == 429 or (status in (403, 422) and _THROTTLED.search(said)):
        return _rate_limited(_UNSTATED_WAIT, has_token=has_token)
    if status >= 500 or status == 408:
        after = retry_after(response.headers)
        return TryAgain(f"GitHub answered {status} to {request}: {said}", after=after)
    if status == 401:
        rejected = Code.GITHUB_TOKEN_REJECTED.of(detail=said)
        return (
            TokenRejected(Needs.GITHUB, rejected)
            if has_token
            else Stop(Code.NEEDS_GITHUB_TOKEN.of())
        )
    advice = _advice(response, has_token=has_token)
    return Refused(
        status, Code.GITHUB_REFUSED.of(status=status, request=request, detail=said, then=advice)
    )


def _advice(response: httpx.Response, *, has_token: bool) -> Reason | None:
    if response.status_code == 404:
        return (Code.CHECK_NAME_AND_ACCESS if has_token else Code.CHECK_NAME_OR_SET_TOKEN).of()
    if response.status_code != 403:
        return None
    if "x-github-sso" in response.headers:
        return Code.AUTHORIZE_SINGLE_SIGN_ON.of()
    if "/check-runs" in response.request.url.path:
        return Code.USE_CLASSIC_TOKEN.of()
    if needed := response.headers.get("x-accepted-github-permissions"):
        return Code.TOKEN_NEEDS_PERMISSION.of(name=needed)
    return Code.CHECK_TOKEN_PERMISSIONS.of()


def _message(response: httpx.Response) -> str:
    try:
        body = response.json()
        details = [
            each.get("message") or f"{each.get('field')} {each.get('code')}"
            if isinstance(each, dict)
            else each
            for each in body.get("errors", ())
        ]
        return _one_line(": ".join([body["message"], *details]))
    except (ValueError, KeyError, AttributeError):
        return response.reason_phrase  # a proxy's page, say


def _of_graphql(failure: GraphQLFailed) -> Stop | TryAgain:
    errors = failure.response.errors or []
    said = _one_line("; ".join(error.message for error in errors))
    kind = errors[0].type or ""
    if _THROTTLED.search(said):
        return _rate_limited(_UNSTATED_WAIT, has_token=True)
    if kind in ("INTERNAL", "SERVICE_UNAVAILABLE") or _GRAPHQL_PASSING.search(said):
        return TryAgain(f"GitHub's GraphQL API failed: {said}")
    return Refused(_GRAPHQL_STATUS.get(kind, 422), Code.GITHUB_REFUSED_GRAPHQL.of(detail=said))


def _one_line(text: str) -> str:
    return clip(" ".join(text.split()), 400)
