"""A ticket: one piece of work in the queue, from its arrival until its row shows the ending."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from domain.github.repository import PullRequestRef, Repository
from domain.queue.belonging import is_same_scope, scope_of
from domain.queue.trigger import Trigger, not_worked_on
from domain.review.options import ReviewOptions
from domain.risk.level import Risk
from domain.settings import Settings
from domain.slack.thread import SlackThread
from domain.stored import Stored
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import AskedIn
from domain.tasks.task import Kind, Phase, Status, TaskRequest, TaskStatus
from domain.tasks.task_text import explained
from domain.value import BadInput, Value

MOST_OPEN_ALERTS = 50
"""Of one repository. More are a flood."""
FLOOD = "flood"

_LONGEST_TITLE = 200
_KEPT_ON_REOPENING = ("id", "work", "origin", "created_at", "firing_until")


def short_key(key: str) -> str:
    """Safe in a path. As a ticket's id, it is the same in every installation that sees the cause."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:20]


def one_line(title: str) -> str:
    return " ".join(title.split())[:_LONGEST_TITLE].strip()


class Work(Value):
    """What is to be done. The settings are added when it starts."""

    kind: Kind
    title: str
    scope: str
    task_id: str = ""
    key: str | None = None
    repository: Repository | None = None
    pull_request: PullRequestRef | None = None
    instruction: Stored | None = None
    link: str = ""
    slack_thread: SlackThread | None = None
    min_risk: Risk = Risk.LOW
    asked_in: AskedIn | None = None
    outsiders_words: bool = False

    @classmethod
    def of(cls, trigger: Trigger, settings: Settings) -> Self:
        pull = trigger.pull_request
        repository = pull.repository if pull else trigger.repository
        return cls(
            kind=trigger.kind,
            title=one_line(trigger.title) or str(pull or trigger.kind),
            scope=trigger.scope or scope_of(settings, repository),
            key=trigger.fingerprint,
            repository=repository,
            pull_request=pull,
            link=trigger.link,
            slack_thread=trigger.slack_thread,
            asked_in=trigger.asked_in,
            outsiders_words=trigger.outsiders_words,
        ).named(settings, trigger.instruction)

    def named(self, settings: Settings, instruction: str) -> Self:
        request = self.request(settings, instruction)
        return self.model_copy(update={"key": request.label, "task_id": request.task_id})

    def request(self, settings: Settings, instruction: str) -> TaskRequest:
        review = ReviewOptions(post=True)
        return TaskRequest(
            kind=self.kind,
            settings=settings,
            repository=self.repository,
            pull_request=self.pull_request,
            instruction=instruction,
            key=self.key,
            min_risk=self.min_risk,
            asked_in=self.asked_in,
            outsiders_words=self.outsiders_words,
            review=review if self.kind is Kind.PR_REVIEW else None,
            slack_thread=self.slack_thread,
        )

    def as_flood(self, settings: Settings) -> Self:
        """The one task that stands for all of a repository's further alerts."""
        flood = {"key": FLOOD, "title": one_line(f"A flood of alerts, such as: {self.title}")}
        return self.model_copy(update=flood).named(settings, "")

    @property
    def is_plain_feedback(self) -> bool:
        """Any `review_fix` of the pull request does this work, whoever started it."""
        return self.kind is Kind.REVIEW_FIX and not (self.asked_in or self.instruction)

    def repeats(self, other: "Work") -> bool:
        return (self.task_id, self.instruction) == (other.task_id, other.instruction)


class Arrival(Value):
    """A trigger on its way in, with its text in the store."""

    keys: tuple[str, ...]
    work: Work
    recovery: bool = False
    due: bool = False
    """Starts without waiting for a pass."""
    request: Stored | None = None
    """The trigger's whole request, if a command made one."""
    token: str
    """Tells this delivery from others of the same keys."""


class Progress(Value):
    """A task's word to the queue."""

    run_id: str
    mark: str | None
    """Of the ticket that started it."""
    sequence: int = 0
    """Signals can overtake each other."""
    task: TaskStatus
    silent: bool = False
    """Its workflow was stopped from outside, and could tell nobody."""

    @property
    def deserves_a_row(self) -> bool:
        """Routines would flood the board, and a dry run changes nothing."""
        return self.task.kind is not Kind.ROUTINE and not self.task.id.endswith("/dry-run")

    def is_later_than(self, other: "Progress | None") -> bool:
        """Each run counts from zero."""
        overtaken = other and other.run_id == self.run_id and other.sequence > self.sequence
        return self.task.status.ended or not overtaken


class Stage(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    CHECKING = "checking"
    """The task has ended, and may have left feedback open."""
    ENDED = "ended"


class Closing(Value):
    """An ending that did not come from the task."""

    why: Reason
    status: Status = Status.SKIPPED


class Start(Value):
    """What came of starting a ticket's task."""

    run_id: str | None = None
    why: Reason | None = None
    """Why it was not started."""
    needless: Closing | None = None
    """An earlier task has worked on all its feedback, and this is how that ended."""


class Terms(Value):
    """What a row can change about a task that has started, and only by starting it anew."""

    scope: str
    risk: Risk

    def change_from(self, held: "Terms") -> Reason | None:
        """None if the task may go on."""
        if not is_same_scope(self.scope, held.scope):
            return Reason(code=Code.SCOPE_CHANGED, name=self.scope)
        if self.risk.rank > held.risk.rank:
            return Reason(code=Code.RISK_RAISED, name=self.risk)
        return None


class WriteFailure(Value):
    cause: str
    since: datetime


class RowView(Value):
    """What a row should show."""

    title: str
    status: Status
    phase: Phase
    reason: str
    cost: float
    risk: Risk | None
    pr_url: str | None
    run_id: str | None
    report: Stored | None


# These two change often. They are dataclasses because mypy checks the fields given to `replace`.
@dataclass(frozen=True, kw_only=True)
class RowState:
    """What the mirror knows of a ticket's row."""

    page_id: str | None = None
    dirty: bool = True
    """The row does not show the ticket yet."""
    shown: Status | None = Status.PENDING
    """The row's status when Toban last saw or wrote it. Any other is a person's edit."""
    edited: bool = False
    """A person chose the row's status, so it stays."""
    risk_written: Risk | None = None
    failure: WriteFailure | None = None
    discard: bool = False
    """The page is a second copy of one that Toban made."""


@dataclass(frozen=True, kw_only=True)
class Ticket:
    id: str
    work: Work
    origin: Literal["trigger", "row", "hand"]
    created_at: datetime
    stage: Stage = Stage.WAITING
    attempt: int = 1
    keys: tuple[str, ...] = ()
    """Of the causes that this attempt stands for."""
    request: Stored | None = None
    """What a command asked of this attempt. It needs no entry in `queue.allow`."""

    due: bool = False
    """Is to be started now."""
    why: Reason | None = None
    """What it waits for."""
    run_id: str | None = None
    progress: Progress | None = None
    closing: Closing | None = None
    new_terms: Terms | None = None
    """The task is being cancelled, to start again on these."""
    more_feedback: bool = False
    """Some came that the running task may not read."""
    owner_to_be_told: bool = False
    """It has ended with no task that could say so."""

    repeats: int = 0
    firing_until: datetime | None = None
    recovered: bool = False

    row: RowState = RowState()

    @classmethod
    def by_hand(cls, progress: Progress, now: datetime) -> "Ticket":
        task = progress.task
        work = Work(
            kind=task.kind,
            title=task.id,
            scope=task.scope,
            task_id=task.id,
            repository=Repository(slug=task.repository) if "/" in (task.repository or "") else None,
            link=task.pr_url or "",
        )
        ticket = cls(id=short_key(progress.run_id), work=work, origin="hand", created_at=now)
        return ticket.with_progress(progress)

    def with_progress(self, progress: Progress) -> "Ticket":
        # A task that was started by hand learns its title when it reads the pull request.
        learns = self.origin == "hand" and not self.request
        title = (learns and one_line(progress.task.title)) or self.work.title
        return replace(
            self,
            work=self.work.model_copy(update={"title": title}),
            stage=Stage.RUNNING,
            due=False,
            why=None,
            progress=progress,
            run_id=progress.run_id,
            owner_to_be_told=progress.silent,
        )

    def joined_by(self, arrival: Arrival) -> "Ticket":
        """A running task may yet read the feedback. GitHub is asked once it has ended."""
        keys = tuple(dict.fromkeys((*self.keys, *arrival.keys)))
        joined = replace(self, keys=keys, more_feedback=self.stage is Stage.RUNNING)
        return (
            replace(joined, origin="trigger", work=arrival.work)
            if self.origin == "hand"
            else joined
        )

    def reopened(self, shown: Status | None = Status.PENDING) -> "Ticket":
        row = RowState(page_id=self.row.page_id, risk_written=self.row.risk_written, shown=shown)
        kept = {name: getattr(self, name) for name in _KEPT_ON_REOPENING}
        return Ticket(**kept, attempt=self.attempt + 1, row=row)

    @property
    def mark(self) -> str:
        """Names this attempt, in its workflow's memo and above its report."""
        return f"{self.id}-{self.attempt}"

    @property
    def is_open(self) -> bool:
        return self.stage in (Stage.WAITING, Stage.RUNNING)

    def has_run(self, run: Progress) -> bool:
        """Whether that run is of this ticket's task. An upgrade gives a task a new run."""
        unmarked = self.progress is not None and not (self.progress.mark or run.mark)
        goes_on = unmarked and self.stage is Stage.RUNNING and run.task.id == self.work.task_id
        return goes_on or run.run_id == self.run_id or run.mark == self.mark

    @property
    def pull_request(self) -> PullRequestRef | None:
        """The one that it was asked about, or else the one that its task names."""
        url = self.progress and self.progress.task.pr_url
        try:
            return self.work.pull_request or (PullRequestRef.parse(url) if url else None)
        except BadInput:
            return None

    @property
    def terms(self) -> Terms | None:
        """Those of its running task. A level that Toban itself has judged is no raise."""
        if self.stage is not Stage.RUNNING or (self.closing and not self.new_terms):
            return None
        judged = self.progress.task.risk if self.progress else None
        levels = filter(None, (self.work.min_risk, self.row.risk_written, judged))
        return Terms(scope=self.work.scope, risk=max(levels, key=lambda level: level.rank))

    def is_dealt_with_by(self, task: TaskStatus) -> bool:
        """Whether that task read all the feedback that this ticket stands for."""
        pull, asked_by_a_person = (
            self.work.pull_request,
            self.origin != "trigger" or self.attempt > 1 or self.work.asked_in,
        )
        return bool(pull and not asked_by_a_person and not not_worked_on(pull, self.keys, task))

    def follow_up(self, open_keys: Iterable[str] | None, token: str) -> Arrival | None:
        """The next round, for feedback that its task did not read. None: GitHub cannot say."""
        if open_keys is None:  # A task that finds nothing open costs nothing.
            open_keys = self.keys if self.more_feedback else ()
        pull, progress = self.pull_request, self.progress
        if not (pull and progress and (rest := not_worked_on(pull, open_keys, progress.task))):
            return None
        # The key of the whole rest runs it once, although its parts were seen before.
        keys = (f"rest/{'+'.join(rest)}", *rest)
        work = self.work.model_copy(update={"instruction": None})
        return Arrival(keys=keys, work=work, due=True, token=token)

    def status(self) -> TaskStatus:
        """As its task tells it, or would have."""
        work = self.work
        task = TaskStatus(
            id=work.task_id or work.title, kind=work.kind, scope=work.scope, title=work.title
        )
        task, why = (self.progress.task, None) if self.progress else (task, self.why)
        # A task that was completed before the cancellation reached it has the truer story.
        if self.closing and not self.is_open and task.status is not Status.COMPLETED:
            ended = {"status": self.closing.status, "phase": Phase.DONE, "approval": None}
            task, why = task.model_copy(update=ended), self.closing.why
        return (
            task.model_copy(update={"why": why, "reason": say(why), "next_step": ""})
            if why
            else task
        )

    def ending(self) -> TaskStatus:
        """For the owner, with the next step."""
        task = self.status()
        url = task.pr_url or (self.work.link if self.work.pull_request else None)
        task = task.model_copy(update={"pr_url": url})
        return explained(task, task.why, task.why) if task.why else task

    def view(self) -> RowView:
        task, count = self.status(), self.repeats + 1
        said = task.reason or "; ".join(task.approval.reasons if task.approval else ())
        times = f"The alert came {count} times" if self.repeats else ""
        if self.work.key == FLOOD:
            times = say(Reason(code=Code.ALERT_FLOOD, count=count, name=str(MOST_OPEN_ALERTS)))
        over = (
            "It has recovered" if self.recovered and task.code is not Code.ALERT_RECOVERED else ""
        )
        return RowView(
            title=self.work.title,
            status=task.status,
            phase=task.phase,
            reason=sentences(said, task.next_step, times, over),
            cost=round(task.cost, 4),
            risk=task.risk,
            pr_url=task.pr_url,
            run_id=self.run_id,
            report=task.report,
        )


def sentences(*parts: str) -> str:
    *earlier, last = [part for part in parts if part] or [""]
    return " ".join([*(f"{part.rstrip('.')}." for part in earlier), last])
