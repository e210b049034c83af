"""One review: the reviewers in parallel, then code's checks, then the validator."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from temporalio.exceptions import ActivityError

from activities.contracts.review import (
    ClaimsJob,
    Docket,
    MergeJob,
    PlanJob,
    Reviews,
    SettleJob,
    Standing,
)
from domain.agent import Access, Material, Part, Prompt
from domain.review.options import ReviewOptions
from domain.review.panel import Seat, choose_reviewers, seat
from domain.review.reports import ReviewerReport, ValidatorReport, Verdict, labels
from domain.review.result import FailedReviewer, FileClass
from domain.stored import Stored
from domain.task import Phase
from workflows.calls import cause_of
from workflows.steps.conversation import AgentFailed, CapReached, Conversation
from workflows.steps.desk import Desk
from workflows.steps.outside_reviewer import ask_outside_reviewer

ResultT = TypeVar("ResultT")

_SYSTEM = "review/reviewer"
_VALIDATOR = "validator"
_PORTIONS_AT_ONCE = 3


class Panel:
    def __init__(
        self,
        desk: Desk,
        options: ReviewOptions,
        intent: Sequence[Material],
        posted: Stored | None = None,
    ) -> None:
        task, settings = desk.task, desk.task.repo.review
        self.desk = desk
        self.intent = intent
        self.validator_cost = 0.0
        self.cap: str | None = None
        """The cap that cut a review short, if one did."""
        self._options = options
        self._posted = posted
        self._reviewers = choose_reviewers(settings, options, task.settings.agent.model)
        alarms = "\n".join(f"- {alarm}" for alarm in settings.false_alarms)
        self._context = [
            *desk.rules,
            *([Material(tag="false_alarms", content=alarms)] if alarms else []),
            *intent,
        ]
        self._failed: dict[str, str] = {}

    async def review(self, earlier: Standing | None = None) -> Standing:
        """The whole change, or what has changed since an earlier review."""
        desk, self._failed = self.desk, {}
        classes = [kind for kind in FileClass if any(kind in r.files for r in self._reviewers)]
        job = PlanJob(
            workspace=desk.workspace,
            classes=tuple(classes),
            paths=self._options.paths,
            ledger=earlier.ledger if earlier else None,
            posted=self._posted,
        )
        plan = await desk.call(Reviews.plan_review, job, "Decide who reads what")
        record = plan.earlier_rounds
        context = [
            *self._context,
            *([Material(tag="earlier_rounds", content=record)] if record else []),
        ]
        overview = Material(
            tag="whole_files" if job.paths and not earlier else "change", content=plan.overview
        )
        portions = [seat(self._reviewers, [*context, overview], each) for each in plan.portions]
        names = tuple(dict.fromkeys(each.reviewer.name for seats in portions for each in seats))
        if names:
            what = "Reviewing the fix" if earlier else "Reviewing"
            desk.task.enter(Phase.REVIEWING, f"{what}: {', '.join(names)}")
        checked = await self._hear_all(portions, plan.ledger)
        merging = MergeJob(workspace=desk.workspace, ledger=plan.ledger, checked=checked)
        merged = await desk.call(Reviews.merge_findings, merging, "Merge the findings")
        brief: list[Part] = [*context]
        if merged.posted:
            brief += (Material(tag="posted", content=merged.posted), Prompt(name="review/posted"))
        if job.paths:
            brief.append(Prompt(name="review/whole_files"))
        # Nothing is fixed on one model's word alone.
        validating = merged.dockets and (self._options.validator or self._options.fix)
        settling = SettleJob(
            workspace=desk.workspace,
            ledger=merged.ledger,
            verdicts=await self._validate(merged.dockets, brief) if validating else {},
            reviewers=names,
            failed=tuple(FailedReviewer(name=n, reason=r) for n, r in sorted(self._failed.items())),
        )
        return await desk.call(Reviews.settle_findings, settling, "Apply the verdicts")

    async def _hear_all(self, portions: Sequence[list[Seat]], ledger: Stored) -> tuple[Stored, ...]:
        room = asyncio.Semaphore(_PORTIONS_AT_ONCE)

        async def hear(seats: list[Seat]) -> list[Stored | None]:
            async with room:
                begun: dict[str, Conversation[ReviewerReport]] = {}
                for each in (each for each in seats if not each.reviewer.program):
                    leader = begun[each.follows] if each.follows else None
                    begun[each.reviewer.name] = self._begin(each, leader)
                return await _together(self._hear(each, begun, ledger) for each in seats)

        heard = await _together(map(hear, portions))
        return tuple(stored for portion in heard for stored in portion if stored)

    def _begin(
        self, seat: Seat, leader: Conversation[ReviewerReport] | None = None
    ) -> Conversation[ReviewerReport]:
        conversation = Conversation(
            self.desk.task,
            seat.reviewer.name,
            _SYSTEM,
            ReviewerReport,
            desk=self.desk,
            access=Access.READ,
            model=seat.reviewer.model,
            follows=leader,
        )
        conversation.tell(*seat.brief)
        return conversation

    async def _hear(
        self, seat: Seat, begun: dict[str, Conversation[ReviewerReport]], ledger: Stored
    ) -> Stored | None:
        desk, name = self.desk, seat.reviewer.name

        async def ask() -> ReviewerReport:
            if program := seat.reviewer.program:
                brief = (Prompt(name=_SYSTEM), *seat.brief)
                return await ask_outside_reviewer(desk, program, brief, ReviewerReport)
            return await (begun.pop(name, None) or self._begin(seat)).ask()

        report = await self._with_one_retry(name, ask)
        if not report or not report.findings:
            return None
        job = ClaimsJob(
            workspace=desk.workspace,
            ledger=ledger,
            rules=desk.prepared.rules,
            reviewer=name,
            report=report,
        )
        return await desk.call(Reviews.check_claims, job, f"{name}: check the evidence")

    async def _validate(
        self, dockets: Sequence[Docket], context: Sequence[Part]
    ) -> dict[str, Verdict]:
        task = self.desk.task
        count = sum(len(docket.ids) for docket in dockets)
        task.enter(Phase.REVIEWING, f"Validating {count} finding{'s' * (count > 1)}")
        spent = task.used.dollars
        heard = await _together(self._test(docket, context) for docket in dockets)
        self.validator_cost += task.used.dollars - spent
        return {name: verdict for verdicts in heard for name, verdict in verdicts.items()}

    async def _test(self, docket: Docket, context: Sequence[Part]) -> Mapping[str, Verdict]:
        task = self.desk.task

        async def ask() -> ValidatorReport:
            validator = Conversation(
                task,
                _VALIDATOR,
                "review/validator",
                ValidatorReport,
                desk=self.desk,
                access=Access.READ,
                model=task.repo.review.validator_model,
            )
            validator.tell(*context, Material(tag="findings", content=docket.text))
            return await validator.ask(lambda report: report.flaw(len(docket.ids)))

        report = await self._with_one_retry(_VALIDATOR, ask)
        ids = dict(zip(labels(len(docket.ids)), docket.ids, strict=True))
        return {
            ids[each.id]: each.model_copy(update={"duplicate_of": ids.get(each.duplicate_of or "")})
            for each in (report.verdicts if report else ())
        }

    async def _with_one_retry(
        self, name: str, ask: Callable[[], Awaitable[ResultT]]
    ) -> ResultT | None:
        """None if it stays failed, which makes the review incomplete. The others go on."""
        task = self.desk.task
        try:
            try:
                return await ask()
            except AgentFailed as failure:
                task.enter(Phase.REVIEWING, f"Asking {name} again: {failure.reason}")
                return await ask()
        except CapReached as cap:
            self._failed[name] = self.cap = cap.reason
        except AgentFailed as failure:
            self._failed[name] = failure.reason
        except ActivityError as error:
            task.stop_if_cancelled()
            self._failed[name] = cause_of(error)
        return None


async def _together(steps: Iterable[Awaitable[ResultT]]) -> list[ResultT]:
    """All have ended before an error is raised, so that none outlives the worktree."""
    results = []
    for outcome in await asyncio.gather(*steps, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results
