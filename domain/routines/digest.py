"""The morning digest: counts first, and then only the few items that need an eye."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from enum import StrEnum

from domain.github.repository import Repository
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.tasks.task import Kind, Status, TaskStatus
from domain.text.excerpt import clip, one_line
from domain.text.markdown import escaped, inert
from domain.value import Value
from domain.words import Language

LISTED = 5

_TITLE_WIDTH = 70
_REASON_WIDTH = 100


class DigestDay(Value):
    day: date
    start: datetime
    end: datetime
    """The first moment of the next day."""


class ReviewState(StrEnum):
    """In the order of how soon somebody can act."""

    APPROVED = "approved"
    CHANGES_REQUESTED = "changes_requested"
    AWAITING_REVIEW = "awaiting_review"
    DRAFT = "draft"


class DigestItem(Value):
    name: str
    """Such as `shop#12`."""
    title: str
    url: str
    review: ReviewState | None = None


class RepositoryNews(Value):
    """Only the first few items of each list travel. The counts are of all."""

    merged: tuple[DigestItem, ...] = ()
    merged_count: int = 0
    open: tuple[DigestItem, ...] = ()
    open_counts: dict[ReviewState, int] = {}  # noqa: RUF012
    urgent: tuple[DigestItem, ...] = ()
    urgent_count: int = 0


def digest_repositories(named: Repository | None, configured: Iterable[str]) -> list[str]:
    """Those on GitHub. A local one is configured by its full path."""
    if named:
        return [named.slug] if named.slug else []
    return [key for key in configured if not key.startswith("/")]


def yesterday(now: datetime, zone: tzinfo) -> DigestDay:
    """From midnight to midnight, which is 23 or 25 hours when the clocks change."""
    today = now.astimezone(zone).date()
    day = today - timedelta(days=1)
    start, end = (datetime.combine(each, time(), zone).astimezone(UTC) for each in (day, today))
    return DigestDay(day=day, start=start, end=end)


def review_state(
    *, draft: bool, decision: str | None, reviews: Iterable[tuple[str, str]]
) -> ReviewState:
    """GitHub decides only where a review is required. Elsewhere each reviewer's last word counts."""
    if draft:
        return ReviewState.DRAFT
    last_words = {who: said for who, said in reviews if said not in ("COMMENTED", "PENDING")}
    verdicts = {decision} if decision else set(last_words.values())
    if "CHANGES_REQUESTED" in verdicts:
        return ReviewState.CHANGES_REQUESTED
    return ReviewState.APPROVED if "APPROVED" in verdicts else ReviewState.AWAITING_REVIEW


def most_pressing(pulls: Iterable[DigestItem]) -> list[DigestItem]:
    order: list[ReviewState | None] = [*ReviewState]
    return sorted(pulls, key=lambda pull: order.index(pull.review))


def write(
    day: date,
    news: Sequence[RepositoryNews],
    ended: Sequence[TaskStatus],
    waiting: Sequence[TaskStatus],
    language: Language,
) -> str | None:
    """`ended` are the tasks that ended on that day, and `waiting` those that need approval now."""
    sections = [*_github(news, language), _toban(ended, waiting, language)]
    if not any(sections):
        return None
    return "\n\n".join(
        filter(None, [f"**{say(Code.DIGEST_HEADING, language, day=day)}**", *sections])
    )


def _github(news: Sequence[RepositoryNews], language: Language) -> list[str]:
    def section(title: Code, items: Iterable[DigestItem], total: int, detail: str = "") -> str:
        lines = [_item(item, language) for item in items]
        heading = f"**{say(title, language)}: {total}** {detail}".strip()
        return _section(heading, lines, total, language) if total else ""

    states = sum((Counter(each.open_counts) for each in news), Counter[ReviewState]())
    by_state = say(Code.DIGEST_COMMA, language).join(
        f"{_state(s, language)} {states[s]}" for s in ReviewState if states[s]
    )
    pulls = most_pressing(item for each in news for item in each.open)
    return [
        section(
            Code.DIGEST_MERGED,
            (i for n in news for i in n.merged),
            sum(n.merged_count for n in news),
        ),
        section(Code.DIGEST_OPEN, pulls, states.total(), f"({by_state})"),
        section(
            Code.DIGEST_URGENT,
            (i for n in news for i in n.urgent),
            sum(n.urgent_count for n in news),
        ),
    ]


def _toban(ended: Sequence[TaskStatus], waiting: Sequence[TaskStatus], language: Language) -> str:
    completed = [task for task in ended if task.status is Status.COMPLETED]
    skipped = [task for task in ended if task.status is Status.SKIPPED]
    # A routine may run a thousand times a day. It is named only for a failure or a change.
    done = [task for task in completed if task.kind is not Kind.ROUTINE or task.commits]
    dollars = sum(task.cost for task in ended)
    if not (done or skipped or waiting or dollars):
        return ""
    totals = say(
        Code.DIGEST_WORK,
        language,
        done=len(done),
        skipped=len(skipped),
        runs=len(completed) - len(done),
        dollars=f"{dollars:.2f}",
    )
    named = (
        (Code.DIGEST_WAITING, waiting),
        (Code.DIGEST_SKIPPED, skipped),
        (Code.DIGEST_DONE, done),
    )
    lines = Counter(
        _task(task, say(key, language), language) for key, tasks in named for task in tasks
    )
    shown = [line if count == 1 else f"{line} ×{count}" for line, count in lines.items()]
    return _section(f"**Toban:** {totals}", shown, len(shown), language)


def _section(heading: str, lines: Sequence[str], total: int, language: Language) -> str:
    shown = list(lines[:LISTED])
    if total > len(shown):
        shown.append(say(Code.AND_MORE, language, count=total - len(shown)))
    return "\n".join([heading, *(f"- {line}" for line in shown)])


def _item(item: DigestItem, language: Language) -> str:
    state = f" ({_state(item.review, language)})" if item.review else ""
    return f"[{item.name}]({item.url}) {_plain(item.title, _TITLE_WIDTH)}{state}"


def _state(review: ReviewState, language: Language) -> str:
    return say(Code(f"digest_{review}"), language)


def _task(task: TaskStatus, outcome: str, language: Language) -> str:
    reason = (
        f": {_plain(say(task.why, language), _REASON_WIDTH)}" if task.why and task.reason else ""
    )
    return f"{_plain(task.title or task.id, _TITLE_WIDTH)} ({outcome}){reason}"


def _plain(text: str, width: int) -> str:
    return inert(escaped(clip(one_line(text), width)), 10 * width)
