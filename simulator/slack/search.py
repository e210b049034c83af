"""search.messages, which misses things as the real one does."""

import re
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from simulator.slack.calls import Failed, MethodCall, paging
from simulator.slack.markup import shortcode
from simulator.slack.workspace import TEAM, Json, Message

_TERM = re.compile(r'(-?)(?:(in|from|after|before|on|has|is):)?("[^"]*"|\S+)')
_DAY = 86_400

Test = Callable[[Message], bool]


def search_messages(call: MethodCall) -> Json:
    call.need("search:read")
    query = call.text("query")
    if not query.strip():
        raise Failed("no_query")
    found = list(_search(call, query))
    if call.text("sort") == "timestamp":
        found.sort(key=lambda message: message.ts, reverse=call.text("sort_dir") != "asc")
    else:
        found.sort(key=lambda message: len(message.text))  # stands for the score
    count = call.number("count", 20)
    count = count if count <= 100 else 20
    cursor = call.text("cursor")
    page = int(call.cursor()) if cursor not in ("", "*") else call.number("page", 1)
    pages = -(-len(found) // count)
    listing: Json = {
        "total": len(found),
        "matches": [_match(message) for message in found[(page - 1) * count : page * count]],
        "paging": {"count": count, "total": len(found), "page": page, "pages": pages},
        "pagination": {"total_count": len(found), "page": page, "page_count": pages},
    }
    more = paging(str(page + 1) if page < pages else "") if cursor else {}
    listing["paging"] |= more.get("response_metadata", {})
    return {"query": query, "messages": listing, **more}


def _search(call: MethodCall, query: str) -> Iterator[Message]:
    behaviour = call.workspace.behaviour
    terms = [(bool(no), kind, word.strip('"')) for no, kind, word in _TERM.findall(query)]
    places = [_test(call, kind, word) for no, kind, word in terms if kind == "in" and not no]
    tests = [(no, _test(call, kind, word)) for no, kind, word in terms if kind != "in" or no]
    indexed = time.time() - behaviour.search_lag

    def matches(message: Message) -> bool:
        return (
            not message.deleted
            and (not behaviour.search_lag or message.time <= indexed)
            and (behaviour.search_finds_bots or not message.author.bot_id)
            and (not places or any(test(message) for test in places))
            and all(test(message) != negated for negated, test in tests)
        )

    for channel in filter(call.sees, call.workspace.channels.values()):
        parents = [message for message in channel.timeline if not message.parent]
        for timeline in [parents, *(parent.replies for parent in parents)]:
            # A match right before another is shown as that one's context, not as a result.
            shown = False
            for message in reversed(timeline):
                shown = not shown and matches(message)
                if shown:
                    yield message


def _test(call: MethodCall, kind: str, word: str) -> Test:
    name = word.strip("<>#@").partition("|")[0]
    if kind in ("after", "before", "on"):
        return _day_test(kind, word)
    if kind == "in":
        return lambda message: name in (message.channel.id, message.channel.name)
    if kind == "from":
        name = call.token.person.id if name == "me" else name
        return lambda message: name in (message.author.id, message.author.name)
    if kind == "has":
        return lambda m: "<http" in m.text if word == "link" else shortcode(word) in m.reactions
    if kind == "is":
        return lambda message: word == "thread" and bool(message.parent or message.replies)
    forms = {word.rstrip("*").lower(), f":{shortcode(word)}:"}
    if word.startswith("@"):
        forms |= {f"<@{p.id.lower()}" for p in call.workspace.people.values() if p.name == name}
    return lambda message: any(form in message.text.lower() for form in forms)


def _day_test(kind: str, day: str) -> Test:
    """`after:` and `before:` leave the named day out."""
    try:
        start = datetime.strptime(day, "%Y-%m-%d").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return lambda message: False
    low, high = {
        "after": (start + _DAY, float("inf")),
        "before": (0, start),
        "on": (start, start + _DAY),
    }[kind]
    return lambda message: low <= message.time < high


def _match(message: Message) -> Json:
    """A match has no `thread_ts`, and a bot's has no user."""
    channel, author = message.channel, message.author
    return {
        "type": "message",
        "team": TEAM,
        "channel": {"id": channel.id, "name": channel.name, "is_private": channel.kind == "group"},
        "user": "" if author.bot_id else author.id,
        "username": author.name,
        "ts": message.ts,
        "permalink": message.permalink,
        "text": "",
        **{key: value for key, value in message.content.items() if key != "metadata"},
    }
