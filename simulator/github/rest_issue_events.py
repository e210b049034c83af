"""REST: who gave an issue its labels, and when."""

from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakKeyDictionary

from simulator.github.api import Call, Endpoints, Json
from simulator.github.clock import now, stamp
from simulator.github.conversation import Issue
from simulator.github.errors import found
from simulator.github.shapes import account, repository_url

endpoints = Endpoints()


@dataclass(frozen=True)
class _Labelling:
    id: int
    name: str
    by: str
    at: datetime = field(default_factory=now)


_LATER_LABELS: WeakKeyDictionary[Issue, list[_Labelling]] = WeakKeyDictionary()


def add_label(issue: Issue, name: str, *, by: str) -> None:
    """The labels that an issue was opened with count as its author's, as a template's do."""
    with issue.repo.world.lock:
        issue.labels.append(name)
        _LATER_LABELS.setdefault(issue, []).append(_Labelling(issue.repo.world.next_id(), name, by))


@endpoints.route("GET ~/issues/{#number}/events", "issues", "pull_requests")
def list_events(call: Call) -> list[Json]:
    issue = found(call.repo.numbered(call.number("number")))
    later = _LATER_LABELS.get(issue, [])
    first = [
        _Labelling(issue.id, name, issue.author, issue.created_at)
        for name in issue.labels
        if all(name != each.name for each in later)
    ]
    return [
        {
            "id": each.id,
            "url": f"{repository_url(call.api, call.repo)}/issues/events/{each.id}",
            "actor": account(call.api, call.repo, each.by),
            "event": "labeled",
            "commit_id": None,
            "commit_url": None,
            "created_at": stamp(each.at),
            "label": {"name": each.name, "color": "ededed"},
        }
        for each in call.page([*first, *later])
    ]
