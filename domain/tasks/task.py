"""A task: what was asked, and how it stands."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from pydantic import AwareDatetime, Field, computed_field

from domain.ci.notes import FailureNote
from domain.github.repository import PullRequestRef, Repository
from domain.review.edits import ReviewEdits
from domain.review.options import ReviewOptions
from domain.risk.level import ChangeClass, Risk
from domain.routines.routine import Routine
from domain.settings import Settings
from domain.slack.thread import SlackThread
from domain.stored import Stored
from domain.tasks.carried import Work
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from domain.tasks.search_attributes import Attribute
from domain.tasks.steering import THE_OWNER, AskedIn, Asker, Resume, Told, Unpushed
from domain.text.excerpt import clip
from domain.value import Value

STATUS_MEMO = "status"
TICKET_MEMO = "ticket"
STEPS_KEPT = 60


class Kind(StrEnum):
    """Also the name of the workflow that does it."""

    REVIEW_FIX = "review_fix"
    PR_REVIEW = "pr_review"
    ALERT_TRIAGE = "alert_triage"
    CHANGE = "change"
    CI_FIX = "ci_fix"
    ROUTINE = "routine"
    BRANCH_UPDATE = "branch_update"
    LEARN = "learn"


class Status(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"
    SKIPPED = "skipped"

    @property
    def ended(self) -> bool:
        return self in (Status.COMPLETED, Status.SKIPPED)


class Phase(StrEnum):
    QUEUED = "queued"
    READING = "reading"
    JUDGING = "judging"
    PREPARING = "preparing"
    EDITING = "editing"
    REVIEWING = "reviewing"
    VERIFYING = "verifying"
    AWAITING_APPROVAL = "awaiting_approval"
    PUSHING = "pushing"
    AWAITING_CI = "awaiting_ci"
    REPLYING = "replying"
    DONE = "done"


_WAITS = {
    Phase.QUEUED: Code.QUEUED,
    Phase.AWAITING_APPROVAL: Code.AWAITING_APPROVAL,
    Phase.AWAITING_CI: Code.AWAITING_CI,
}


CI_LEFT_UNGREEN = (
    *(Code.CI_STAYS_RED, Code.CI_NOT_FIXED, Code.CI_RED_AS_BASE, Code.CI_RED_AFTER_OTHERS),
    *(Code.CI_RED_AFTER_RERUN, Code.CI_UNFINISHED, Code.CI_ABSENT, Code.CI_CONFLICT),
)
"""The endings of a task that did its work, and did not see CI pass."""


class TaskRequest(Value):
    """The input of every task workflow. Its settings are frozen here."""

    kind: Kind
    settings: Settings
    repository: Repository | None = None
    pull_request: PullRequestRef | None = None
    instruction: str = ""
    title: str = ""
    """Where the instruction's first line would say nothing, as "please fix this" does."""
    asker: Asker = Asker()
    base: str | None = None
    """The branch that a new change starts from. In a local repository, the commit."""
    base_name: str | None = None
    """What that commit was called, such as HEAD. A retry looks the name up again."""
    key: str | None = None
    """Ends the task's id. Default: the pull request's number, or else the instruction in short."""
    min_risk: Risk = Risk.LOW
    allow_high_risk: bool = False
    dry_run: bool = False
    review: ReviewOptions | None = None
    routine: Routine | None = None
    slack_thread: SlackThread | None = None
    """Where the task came from."""
    answer_in: SlackThread | None = None
    """Where a person asked Toban for it in Slack, and expects the result."""
    github_reviewers: tuple[Literal["copilot", "codex"], ...] = ()
    """Who is asked on GitHub to review what the task pushes."""

    resume: Resume | None = None
    after_red_ci: bool = False
    """It retries a run that did not see CI pass, so it is not done until CI does."""
    carried: "CarriedOver | None" = None
    asked_in: AskedIn | None = None
    outsiders_words: bool = False
    """The instruction quotes people without write access."""
    quoted_from: int | None = None
    """Where in the instruction the asker's own words end, and what they refer to begins."""
    draft: bool = False
    """Open the pull request as a draft."""
    then: tuple[Kind, ...] = ()
    """What else to do for the pull request once this has ended, if it needs that."""

    @classmethod
    def about(cls, ref: PullRequestRef, kind: Kind, settings: Settings) -> Self:
        return cls(kind=kind, settings=settings, repository=ref.repository, pull_request=ref)

    @classmethod
    def to_learn(cls, repository: Repository, settings: Settings) -> Self:
        """Typed or scheduled, it has one id, so a repository never has two sets of rules waiting."""
        title = say(Code.TITLE_LEARN, settings.language)
        return cls(
            kind=Kind.LEARN, settings=settings, repository=repository, title=title, key="rules"
        )

    def quoting(self, background: str) -> Self:
        """With what the instruction refers to, which anybody may have written."""
        return self.but(
            instruction=f"{self.instruction}\n\n{background}",
            quoted_from=len(self.instruction),
            outsiders_words=True,
        )

    @property
    def task_id(self) -> str:
        """The workflow id. Temporal keeps one open task per id."""
        parts = (self.kind, self.repository.name if self.repository else "", self.label)
        return "/".join(filter(None, parts)) + ("/dry-run" if self.dry_run else "")

    def pending_status(self) -> "TaskStatus":
        first_line = self.instruction.strip().partition("\n")[0].strip()
        return TaskStatus(
            id=self.task_id,
            kind=self.kind,
            scope=self.settings.scope,
            title=self.title or first_line[:120] or str(self.pull_request or ""),
            repository=self.repository.name if self.repository else None,
            pull_request=str(self.pull_request) if self.pull_request else None,
            asked_by=self._asked_by,
            routine=self.routine.name if self.routine else None,
        )

    @property
    def _asked_by(self) -> Reason | None:
        if self.asker.name:
            return asked_by([self.asker.name])
        return Code.ASKED_BY_OWNER.of() if self.asker == THE_OWNER and not self.routine else None

    @property
    def label(self) -> str:
        if self.key:
            return self.key
        if self.pull_request:
            return str(self.pull_request.number)
        words = "-".join(re.findall(r"[a-z0-9]+", self.instruction.lower())[:5])[:40].strip("-")
        place = self.repository.path if self.repository else None
        start = self.base_name if place else self.base
        identity = repr((" ".join(self.instruction.split()), place, start))
        return f"{words or 'task'}-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"


class Step(Value):
    at: datetime
    phase: Phase
    what: Reason

    @computed_field  # type: ignore[prop-decorator]
    @property
    def note(self) -> str:
        """In English, for those who read the status as it is."""
        return say(self.what)[:300]


class Version(Value):
    """An earlier form of an open request, to which feedback has been added since."""

    number: int
    digest: str
    replies_digest: str | None


class ApprovalRequest(Value):
    digest: str
    """Names the diff. An approval holds for this digest alone."""
    number: int
    """Counts this task's requests, from 1."""
    why: tuple[Reason, ...]
    expires_at: datetime
    subject: Literal["diff", "replies", "review"] = "diff"
    risk: Risk = Risk.MEDIUM
    classes: tuple[ChangeClass, ...] = ()
    replies_digest: str | None = None
    """Names the replies that would be posted, and all else that it lets out beside the diff."""
    earlier: tuple[Version, ...] = ()
    """An approval of one of these still holds."""
    proposal: Stored | None = None
    asked_at: datetime | None = None
    awaits_run: bool = False
    """The extra run of the checks still goes on. Its result will replace `proposal`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reasons(self) -> tuple[str, ...]:
        """In English, for those who read the status as it is."""
        return tuple(map(say, self.why))

    @property
    def versions(self) -> tuple[Version, ...]:
        own = Version(number=self.number, digest=self.digest, replies_digest=self.replies_digest)
        return (*self.earlier, own)

    def version_meant(self, decision: "Decision", *, approved: bool) -> Version | None:
        """In doubt an approval is of the oldest, which lets out the least."""
        digest = decision.digest and decision.digest.strip().lower()
        for each in self.versions:
            # From the second request on, a bare approval could be meant for an earlier diff.
            is_named = (
                each.digest == digest if digest is not None else each.number == 1 or not approved
            )
            if is_named and decision.replies_digest in (None, each.replies_digest):
                return each if approved else self.versions[-1]
        return None


class Decision(ReviewEdits):
    """The payload of the `approve` and `reject` signals. Every field may be left out."""

    digest: str | None = None
    comment: str = ""
    by: str = ""
    replies_digest: str | None = None
    """If given, an approval holds for these replies alone."""
    replies: dict[str, str] = Field(default_factory=dict)
    """The owner's own text, by the id of the request that it answers."""
    at: AwareDatetime | None = None
    """When it was made. One that was in time holds, however late a worker hears it."""


class OwnersVerdict(Value):
    approved: bool
    decision: Decision

    @property
    def outcome(self) -> Literal["approved", "sent_back", "rejected"]:
        """A rejection with a comment sends the work back to the agent."""
        if self.approved:
            return "approved"
        return "sent_back" if self.decision.comment.strip() else "rejected"


class TaskStatus(Value):
    """The answer to the `status` query, and a task workflow's result."""

    id: str
    kind: Kind
    scope: str
    status: Status = Status.PENDING
    phase: Phase = Phase.QUEUED
    title: str = ""
    repository: str | None = None
    pull_request: str | None = None
    """The one that it was started for. `pr_url` is known only once GitHub has been asked."""
    asked_by: Reason | None = None
    pr_url: str | None = None
    branch: str | None = None
    risk: Risk | None = None
    why: Reason | None = None
    """Why it has ended, or what it waits for."""
    todo: tuple[Reason, ...] = ()
    """What is left to its owner."""
    reason: str = ""
    next_step: str = ""
    """With `reason`, the two above in English. No logic reads them."""
    failures: tuple[FailureNote, ...] = ()
    """If red CI or a failed check has ended it: the first failures. The report has them all."""
    routine: str | None = None
    cost: float = 0.0
    """Dollars spent on the model."""
    approval: ApprovalRequest | None = None
    worked_on: tuple[str, ...] = ()
    """The keys of the feedback that it read, or the commit whose red CI it looked into."""
    commits: tuple[str, ...] = ()
    """What was pushed."""
    patch: Stored | None = None
    """The latest change, pushed or not."""
    pushed_patches: tuple[Stored, ...] = ()
    """The diff of each push, oldest first."""
    unpushed: Unpushed | None = None
    trusted: tuple[ChangeClass, ...] = ()
    """The classes that let a push through unasked."""
    read_outsiders: bool | None = None
    """Its agent has read words by somebody without proven write access. None if unknown."""
    unheard: tuple[Told, ...] = ()
    """What it was told, and has not passed to the agent yet."""
    followed_by: str | None = None
    """The task that `fix --all` went on with."""
    report: Stored | None = None
    """What the task has to say, in Markdown."""
    result: Stored | None = None
    """The same for programs, as JSON, where a kind of task has such a result."""
    steps: tuple[Step, ...] = ()
    store_prefix: str = ""
    """Where the store keeps this run's transcripts, patches and logs."""

    def as_memo(self) -> bytes:
        """Temporal warns of a memo over 2 kB. The earlier steps are in the earlier memos."""
        latest = self.but(steps=self.steps[-1:])
        return zlib.compress(latest.model_dump_json(exclude_defaults=True).encode(), 9)

    @property
    def first_run_id(self) -> str:
        """Marks what it writes outside. It stays the same through a migration."""
        return self.store_prefix.rpartition("/")[2]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def code(self) -> Code | None:
        """None while it works."""
        return self.why.code if self.why else _WAITS.get(self.phase)

    @property
    def was_stopped_by_a_person(self) -> bool:
        return self.code in (Code.CANCELLED, Code.CALLED_OFF, Code.REJECTED)

    @property
    def stopped_as(self) -> Code | None:
        """The label of an ending that a person chose, which is no failure."""
        if not self.was_stopped_by_a_person:
            return None
        return Code.LABEL_YOU_REJECTED if self.code is Code.REJECTED else Code.LABEL_YOU_CANCELLED

    def attributes(self) -> dict[str, str]:
        values = {
            Attribute.KIND: self.kind,
            Attribute.REPOSITORY: self.repository,
            Attribute.RISK: self.risk,
            Attribute.PHASE: self.phase,
            Attribute.STATUS: self.status,
            Attribute.SCOPE: self.scope,
        }
        return {str(name): str(value) for name, value in values.items() if value}


class CarriedOver(Value):
    """Where an open task stood when a migration started it again."""

    status: TaskStatus
    work: Work = Work()
    requests: int = 0
    """How many approval requests it has made."""
    request: ApprovalRequest | None = None
    """The one that waits, or whose `verdict` it has not acted on."""
    verdict: OwnersVerdict | None = None
    was_rejected: bool = False
    cards: tuple[str, ...] = ()
    """The workflow ids of the request's messages in Slack."""
    cancelled_for: str | None = None
    """The reason that came with a cancellation, which may be empty."""


def asked_by(logins: Iterable[str]) -> Reason:
    """The first few, since it goes into the memo."""
    return Code.ASKED_BY_PEOPLE.of(name=clip(", ".join(dict.fromkeys(logins)), 60))


def pushed_by(store_prefix: str) -> str:
    """Where a worker notes each push that landed, even if its task has ended meanwhile."""
    return f"{store_prefix}/pushed"
