"""A ticket: one piece of work in the queue, from its arrival until its row shows the ending."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self, TypedDict, Unpack

from pydantic import model_validator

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
from domain.tasks.v1 import with_why
from domain.value import BadInput, Value

MOST_OPEN_ALERTS = 50
"""Of one repository. More are a flood."""
FLOOD = "flood"

_LONGEST_TITLE = 200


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


class Stage(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    CHECKING = "checking"
    """The task has ended, and may have left feedback open."""
    ENDED = "ended"


class Closing(Value):
    """An ending that did not come from the task."""

    status: Status
    why: Reason
    reason: str
    """The same in English, for the row."""

    @classmethod
    def of(cls, why: Reason, status: Status = Status.SKIPPED) -> Self:
        return cls(status=status, why=why, reason=say(why))

    @model_validator(mode="before")
    @classmethod
    def _from_v1(cls, stored: Any) -> Any:
        return with_why(stored, "reason")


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

    status: Status
    phase: Phase
    reason: str
    cost: float = 0.0
    risk: Risk | None = None
    pr_url: str | None = None
    run_id: str | None = None
    report: Stored | None = None


class TicketChanges(TypedDict, total=False):
    """What a transition may change. The rest stays for a ticket's life."""

    id: str
    work: Work
    stage: Stage
    keys: tuple[str, ...]
    request: Stored | None
    due: bool
    run_id: str | None
    progress: Progress | None
    closing: Closing | None
    cancel_sent: bool
    new_terms: Terms | None
    more_feedback: bool
    owner_to_be_told: bool
    repeats: int
    firing_until: datetime | None
    recovered: bool
    page_id: str | None
    dirty: bool
    shown: Status | None
    edited: bool
    risk_written: Risk | None
    write_failure: WriteFailure | None
    discard: bool


class Ticket(Value):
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
    waits_because: str = ""
    """The same in English, for the row."""
    run_id: str | None = None
    progress: Progress | None = None
    closing: Closing | None = None
    cancel_sent: bool = False
    new_terms: Terms | None = None
    """The task is being cancelled, to start again on these."""
    more_feedback: bool = False
    owner_to_be_told: bool = False
    """It has ended with no task that could say so."""

    repeats: int = 0
    firing_until: datetime | None = None
    recovered: bool = False

    page_id: str | None = None
    dirty: bool = True
    shown: Status | None = Status.PENDING
    """The row's status when Toban last saw or wrote it. Any other is a person's edit."""
    edited: bool = False
    """A person chose the row's status, so it stays."""
    risk_written: Risk | None = None
    write_failure: WriteFailure | None = None
    discard: bool = False
    """The page is a second copy of one that Toban made."""

    @classmethod
    def by_hand(cls, progress: Progress, now: datetime) -> Self:
        task = progress.task
        work = Work(
            kind=task.kind,
            title=one_line(task.title) or task.id,
            scope=task.scope,
            task_id=task.id,
            repository=Repository(slug=task.repository) if "/" in (task.repository or "") else None,
            link=task.pr_url or "",
        )
        return cls(
            id=short_key(progress.run_id),
            work=work,
            origin="hand",
            created_at=now,
            stage=Stage.ENDED if task.status.ended else Stage.RUNNING,
            run_id=progress.run_id,
            progress=progress,
        )

    @model_validator(mode="before")
    @classmethod
    def _from_v1(cls, stored: Any) -> Any:
        return with_why(stored, "waits_because")

    def but(self, **changes: Unpack[TicketChanges]) -> Self:
        return self.model_copy(update=changes)

    def waiting_for(self, why: Reason | None) -> Self:
        return self.model_copy(update={"why": why, "waits_because": say(why) if why else ""})

    def reopened(self) -> "Ticket":
        kept = ("id", "work", "origin", "created_at", "page_id", "risk_written", "firing_until")
        return Ticket(**{name: getattr(self, name) for name in kept}, attempt=self.attempt + 1)

    @property
    def mark(self) -> str:
        """Names this attempt, in its workflow's memo and above its report."""
        return f"{self.id}-{self.attempt}"

    @property
    def is_open(self) -> bool:
        return self.stage in (Stage.WAITING, Stage.RUNNING)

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
        levels = (self.work.min_risk, self.risk_written, judged)
        risk = max(filter(None, levels), key=lambda level: level.rank)
        return Terms(scope=self.work.scope, risk=risk)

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

    def ending(self) -> TaskStatus:
        """As its task would have told it."""
        work, view = self.work, self.view()
        task = TaskStatus(
            id=work.task_id or work.title,
            kind=work.kind,
            scope=work.scope,
            status=view.status,
            title=work.title,
            pr_url=view.pr_url or (work.link if work.pull_request else None),
            risk=view.risk,
            phase=Phase.DONE,
            cost=view.cost,
        )
        why = (
            self.closing.why if self.closing else self.progress.task.why if self.progress else None
        )
        return explained(task, why, why) if why else task

    def view(self) -> RowView:
        view = RowView(status=Status.PENDING, phase=Phase.QUEUED, reason=self.waits_because)
        if self.progress:
            task = self.progress.task
            said = task.reason or "; ".join(task.approval.reasons if task.approval else ())
            view = RowView(
                status=task.status,
                phase=task.phase,
                reason=sentences(said, task.next_step),
                cost=round(task.cost, 4),
                risk=task.risk,
                pr_url=task.pr_url,
                report=task.report,
            )
        code = self.progress.task.code if self.progress else None
        changes: dict[str, Any] = {"run_id": self.run_id, "reason": view.reason}
        # A task that was completed before the cancellation reached it has the truer story.
        if self.closing and not self.is_open and view.status is not Status.COMPLETED:
            changes |= {"status": self.closing.status, "reason": self.closing.reason}
            changes["phase"], code = Phase.DONE, self.closing.why.code
        times = f"The alert came {self.repeats + 1} times" if self.repeats else ""
        if self.work.key == FLOOD:
            flood = Reason(
                code=Code.ALERT_FLOOD, count=self.repeats + 1, name=str(MOST_OPEN_ALERTS)
            )
            times = say(flood)
        over = "It has recovered" if self.recovered and code is not Code.ALERT_RECOVERED else ""
        changes["reason"] = sentences(changes["reason"], times, over)
        return view.model_copy(update=changes)


def sentences(*parts: str) -> str:
    *earlier, last = [part for part in parts if part] or [""]
    return " ".join([*(f"{part.rstrip('.')}." for part in earlier), last])
