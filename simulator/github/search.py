"""The search syntax for issues and pull requests."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from simulator.github.accounts import Token
from simulator.github.clock import parse_time
from simulator.github.conversation import Issue, listed
from simulator.github.errors import Refusal, invalid
from simulator.github.pull_request import PullRequest
from simulator.github.world import World

MOST_RESULTS = 1000
LONGEST_TEXT = 256
TERM = re.compile(r'(-?)(?:([a-z-]+):)?((?:"[^"]*"|[^\s"])+)')

Values = Callable[[Issue], Iterable[str]]


def _of_pulls(values: Callable[[PullRequest], Iterable[str]]) -> Values:
    return lambda item: values(item) if isinstance(item, PullRequest) else ()


def _traits(item: Issue) -> list[str]:
    if not isinstance(item, PullRequest):
        return ["issue", item.state]
    draft = ["draft"] if item.draft else []
    return ["pr", "pull-request", item.state, "merged" if item.merged else "unmerged", *draft]


def _teams(pull: PullRequest) -> list[str]:
    return [f"{pull.repo.owner}/{slug}" for slug in pull.requested_teams]


def _asked(pull: PullRequest) -> list[str]:
    members = (login for team in _teams(pull) for login in pull.repo.world.teams[team])
    return [*pull.requested_reviewers, *members]


VALUES: dict[str, Values] = {
    "is": _traits,
    "type": _traits,
    "state": lambda item: [item.state],
    "repo": lambda item: [item.repo.slug],
    "org": lambda item: [item.repo.owner],
    "user": lambda item: [item.repo.owner],
    "author": lambda item: [item.author],
    "commenter": lambda item: [comment.author for comment in item.comments],
    "assignee": lambda item: item.assignees,
    "label": lambda item: item.labels,
    "archived": lambda item: [str(item.repo.archived)],
    "draft": _of_pulls(lambda pull: [str(pull.draft)]),
    "head": _of_pulls(lambda pull: [pull.branch]),
    "base": _of_pulls(lambda pull: [pull.base]),
    "review-requested": _of_pulls(_asked),
    "user-review-requested": _of_pulls(lambda pull: pull.requested_reviewers),
    "team-review-requested": _of_pulls(_teams),
    "reviewed-by": _of_pulls(lambda pull: [r.author for r in pull.reviews if not r.is_pending()]),
}
TIMES = {
    "created": "created_at",
    "updated": "updated_at",
    "closed": "closed_at",
    "merged": "merged_at",
}
PLACES = ("repo", "org", "user")


def search(world: World, token: Token | None, query: str, *, needs_kind: bool) -> list[Issue]:
    """Every term narrows the result, places too, as in advanced search."""
    terms = [
        (bool(negated), key, token.login if value == "@me" and token else value.replace('"', ""))
        for negated, key, value in TERM.findall(query)
    ]
    kinds = {value for _, key, value in terms if key in ("is", "type")}
    if needs_kind and not kinds & {"pr", "pull-request", "issue"}:
        raise Refusal(422, "Query must include 'is:issue' or 'is:pull-request'")
    if sum(len(value) for _, key, value in terms if not key) > LONGEST_TEXT:
        raise invalid("Search", "q", f"The search is longer than {LONGEST_TEXT} characters.")
    repos = [repo for repo in world.repositories.values() if repo.is_readable_with(token)]
    places = [(key, value) for negated, key, value in terms if key in PLACES and not negated]
    known = {name.lower() for repo in repos for name in (repo.slug, repo.owner)}
    if places and not any(value.lower() in known for _, value in places):
        raise invalid(
            "Search",
            "q",
            "The listed users and repositories cannot be searched either because the resources "
            "do not exist or you do not have permission to view them.",
        )
    filters = [t for t in terms if t[1] != "sort"]
    hits = [
        item
        for item in listed((i for repo in repos for i in (*repo.issues, *repo.pulls)), None)
        if all(_matches(item, key, value) != negated for negated, key, value in filters)
    ]
    order = next((value for _, key, value in terms if key == "sort"), "created-desc")
    hits.sort(key=lambda i: i.updated_at if order.startswith("updated") else i.created_at)
    return hits if order.endswith("-asc") else hits[::-1]


def _matches(item: Issue, key: str, value: str) -> bool:
    if key in TIMES:
        return _within(getattr(item, TIMES[key], None), value)
    if key not in VALUES:  # an unknown qualifier is searched for as text
        text = f"{key}:{value}" if key else value
        return text.lower() in f"{item.title}\n{item.body}".lower()
    if key == "author" and value.startswith("app/"):
        value = f"{value.removeprefix('app/')}[bot]"
    wanted = value.lower().split(",") if key == "label" else [value.lower()]
    return any(actual.lower() in wanted for actual in VALUES[key](item))


def _span(text: str) -> tuple[datetime, datetime]:
    """A date is a whole day, and a time a whole second."""
    start = parse_time(text)
    return start, start + (timedelta(seconds=1) if "T" in text else timedelta(days=1))


def _within(moment: datetime | None, condition: str) -> bool:
    if ".." in condition:
        first, _, last = condition.partition("..")
        bounds = [f">={first}", f"<={last}"]
        return all(_within(moment, bound) for bound in bounds if not bound.endswith("*"))
    text = condition.lstrip("<>=")
    start, end = _span(text)
    if moment is None:
        return False
    outcomes = {">": moment >= end, ">=": moment >= start, "<": moment < start, "<=": moment < end}
    return outcomes.get(condition.removesuffix(text), start <= moment < end)
