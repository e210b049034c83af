"""The steps of a review that are not the model's. Findings travel by reference."""

from abc import ABC, abstractmethod

from pydantic import Field
from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.github.repository import PullRequestRef
from domain.review.loop import Tally
from domain.review.panel import Seat, Size
from domain.review.reports import FixAnswer, ProofTest, ReviewerReport, ValidatorVerdict
from domain.review.result import FailedReviewer, FileClass, Loop
from domain.review.revision import ReviserReport
from domain.settings.tasks import AgentSettings
from domain.stored import Stored
from domain.value import Value
from domain.worktree.workspace import Workspace


class BackgroundQuery(Value):
    pull_request: PullRequestRef
    store_prefix: str


class Background(Value):
    intent: Stored
    """The title, the description and the linked issues."""
    own: bool
    """Whether the owner opened it, or Toban did."""
    posted: Stored | None = None
    """The findings that earlier reviews posted on it, as JSON."""
    said: Stored | None = None
    """What people have written on it, whoever they are. It is not for an agent that edits."""
    base_commit: str
    """As GitHub recorded it. Once the pull request is merged, the base's tip shows no difference."""


class PlanJob(Value):
    workspace: Workspace
    classes: tuple[FileClass, ...]
    """What the panel reads."""
    paths: tuple[str, ...]
    state: Stored | None
    """None in the first round. Later ones read what changed since the state's head."""
    posted: Stored | None = None
    """From the `Background`."""
    context: bool = True
    run_tools: bool = False
    last_push: str | None = None
    """Where the store may have the review of an earlier push."""
    notes: tuple[str, ...] = ()


class RoundPlan(Value):
    state: Stored
    overview: Stored
    earlier_rounds: Stored | None
    portions: tuple[dict[FileClass, Stored], ...]
    size: Size = Size()
    measures: str = ""
    tool_findings: str = ""


class ReviewJob(Value):
    workspace: Workspace
    state: Stored
    """The `OngoingReview`, as the step before left it."""


class EstimateJob(ReviewJob):
    portions: tuple[tuple[Seat, ...], ...]
    left_out: dict[str, str]
    agent: AgentSettings


class ProofJob(ReviewJob):
    tests: dict[str, ProofTest]
    """By finding id."""


class ClaimsJob(ReviewJob):
    rules: Stored | None
    reviewer: str
    report: ReviewerReport


class MergeJob(ReviewJob):
    checked: tuple[Stored, ...]


class FindingsToValidate(Value):
    """Findings for one validator. The text calls them F1, F2 and so on."""

    text: Stored
    ids: tuple[str, ...]


class Merged(Value):
    state: Stored
    batches: tuple[FindingsToValidate, ...]
    posted: Stored | None = None
    """For the validator, what earlier reviews posted, as P1, P2 and so on."""


class SettleJob(ReviewJob):
    verdicts: dict[str, ValidatorVerdict]
    """By finding id."""
    reviewers: tuple[str, ...]
    failed: tuple[FailedReviewer, ...]
    summary: str = ""
    left_out: dict[str, str] = Field(default_factory=dict)


class ReviewProgress(Value):
    """How a review stands."""

    state: Stored
    tally: Tally
    fixable: Stored
    """For the fixer, as F1, F2 and so on."""
    earlier_rounds: Stored
    unproven: FindingsToValidate | None = None


class FixJob(ReviewJob):
    answers: tuple[FixAnswer, ...]


class FixFacts(Value):
    standing: ReviewProgress
    """With the fixer's answers, and still about the files before the fix."""
    trees: tuple[str, ...]
    """What each round began with, and last the files as they are now."""
    touched: tuple[str, ...]
    """By all rounds together."""
    undone: str | None
    """A file where this fix takes back an earlier one."""


class ResultJob(ReviewJob):
    loop: Loop | None
    """The step adds the fixed findings."""
    cost: float
    validator_cost: float
    keep_as: str | None = None
    """For the review of the next push."""


class WrittenReview(Value):
    result: Stored
    markdown: str
    summary: str


class RevisionJob(Value):
    workspace: Workspace
    result: Stored
    rules: Stored | None
    drop: tuple[str, ...] = ()
    """The ids of findings that go, and that the report cannot bring back."""
    report: ReviserReport | None = None


class RevisedReview(WrittenReview):
    head: str
    complete: bool
    brief: Stored
    """The review as the reviser reads it."""
    findings: int
    dropped: dict[str, str]
    """The places and titles of the findings that `drop` took out, by id."""
    weakened: bool
    """A finding that had to be fixed is gone, or is graded lower than that."""


class Backgrounds(Contract, ABC):
    needs = Needs.GITHUB

    @activity.defn
    @abstractmethod
    async def read_background(self, query: BackgroundQuery) -> Background: ...


class Reviews(Contract, ABC):
    needs = Needs.DISK

    @activity.defn
    @abstractmethod
    async def plan_review(self, job: PlanJob) -> RoundPlan: ...

    @activity.defn
    @abstractmethod
    async def check_claims(self, job: ClaimsJob) -> Stored:
        """Look for each finding's place, evidence and rule."""

    @activity.defn
    @abstractmethod
    async def merge_findings(self, job: MergeJob) -> Merged: ...

    @activity.defn
    @abstractmethod
    async def settle_findings(self, job: SettleJob) -> ReviewProgress: ...

    @activity.defn
    @abstractmethod
    async def run_proofs(self, job: ProofJob) -> ReviewProgress:
        """The new tests, and again those of the findings that seem fixed."""

    @activity.defn
    @abstractmethod
    async def estimate_review(self, job: EstimateJob) -> Stored: ...

    @activity.defn
    @abstractmethod
    async def inspect_fix(self, job: FixJob) -> FixFacts: ...

    @activity.defn
    @abstractmethod
    async def revise_review(self, job: RevisionJob) -> RevisedReview:
        """With nothing to drop and no report, it only reads the review."""

    @activity.defn
    @abstractmethod
    async def write_review(self, job: ResultJob) -> WrittenReview:
        """The result, with its places in the workspace's files as they are now."""
