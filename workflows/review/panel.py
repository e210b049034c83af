"""One review: the reviewers in parallel, then code's checks, then the validator."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from temporalio.exceptions import ActivityError

from activities.contracts.review import (
    Background,
    ClaimsJob,
    EstimateJob,
    FindingsToValidate,
    MergeJob,
    PlanJob,
    ProofJob,
    ResultJob,
    ReviewProgress,
    Reviews,
    RoundPlan,
    SettleJob,
    WrittenReview,
)
from domain.agent.turns import Access, Material, Part, Prompt
from domain.review.options import Profile, ReviewOptions
from domain.review.panel import (
    Seat,
    choose_reviewers,
    effort_for,
    left_out_by_size,
    profile_of,
    seat,
)
from domain.review.reports import (
    ProofTest,
    ProverReport,
    ReviewerReport,
    ValidatorReport,
    ValidatorVerdict,
    labels,
)
from domain.review.result import FailedReviewer, FileClass, Loop
from domain.stored import Stored
from domain.tasks.reason import Code
from domain.tasks.task import Kind, Phase
from domain.worktree.workspace import Workspace
from workflows.calls import cause_of, together
from workflows.steps.budget import CapReached as CapReached
from workflows.steps.conversation import AgentFailed, Conversation
from workflows.steps.outside_reviewer import ask_outside_reviewer
from workflows.steps.worktree import TaskWorktree
from workflows.task import Task

ResultT = TypeVar("ResultT")
ReportT = TypeVar("ReportT", ValidatorReport, ProverReport)

_SYSTEM = "review/reviewer"
_PORTIONS_AT_ONCE = 3


class Panel:
    def __init__(
        self,
        worktree: TaskWorktree,
        options: ReviewOptions,
        intent: Sequence[Material],
        background: Background | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        task, settings = worktree.task, worktree.task.repo.review
        self.worktree = worktree
        self.intent = intent
        self._validator_cost = 0.0
        self.cap: str | None = None
        """The cap that cut a review short, if one did."""
        self._options = options
        self._posted = background.posted if background else None
        self._notes = notes
        if private := ", ".join(options.private_files):
            self._notes += (f"Not sent to the model, as new files for secrets: {private}.",)
        self._summaries: dict[str, str] = {}
        self._effort = task.settings.agent.effort
        self._left_out: dict[str, str] = {}
        self.profile = profile_of(settings, options)
        self._memory = _memory_of(task, options, self.profile)
        """Where the store keeps the review of the latest push, if this is of a whole pull request."""
        self._reviewers = choose_reviewers(settings, options, task.settings.agent.model)
        alarms = "\n".join(f"- {alarm}" for alarm in settings.false_alarms)
        self._context = [
            *worktree.rules,
            *([Material(tag="false_alarms", content=alarms)] if alarms else []),
            *intent,
        ]
        if background and background.said and options.context:
            self._context.append(Material(tag="said_so_far", content=background.said))
        self._failed: dict[str, str] = {}

    async def estimate(self) -> Stored:
        plan, _, portions = await self._plan(None)
        job = EstimateJob(
            workspace=self.worktree.workspace,
            state=plan.state,
            portions=tuple(map(tuple, portions)),
            left_out=self._left_out,
            agent=self.worktree.task.settings.agent.model_copy(update={"effort": self._effort}),
        )
        return await self.worktree.call(Reviews.estimate_review, job, "Estimate the cost")

    async def _plan(
        self, earlier: ReviewProgress | None
    ) -> tuple[RoundPlan, list[Material], list[list[Seat]]]:
        """With what all are told, and the seats for each portion."""
        worktree, options = self.worktree, self._options
        classes = [kind for kind in FileClass if any(kind in r.files for r in self._reviewers)]
        job = PlanJob(
            workspace=worktree.workspace,
            classes=tuple(classes),
            paths=self._options.paths,
            state=earlier.state if earlier else None,
            posted=self._posted,
            context=options.context,
            run_tools=options.prove,
            last_push=None if earlier or options.again else self._memory,
            notes=self._notes,
        )
        plan = await worktree.call(Reviews.plan_review, job, "Decide who reads what")
        known: dict[str, Stored | str | None] = {
            "earlier_rounds": plan.earlier_rounds,
            "tool_findings": plan.tool_findings,
        }
        context = [*self._context, *(Material(tag=k, content=v) for k, v in known.items() if v)]
        if self.profile is Profile.AUTO and not options.paths:
            self._left_out = left_out_by_size(
                self._reviewers, plan.size, has_intent=bool(self.intent)
            )
            self._effort = effort_for(plan.size, worktree.task.settings.agent.effort)
        seated = [
            each.knowing(plan.measures)
            for each in self._reviewers
            if each.name not in self._left_out
        ]
        overview = Material(
            tag="whole_files" if job.paths and not earlier else "change", content=plan.overview
        )
        return plan, context, [seat(seated, [*context, overview], each) for each in plan.portions]

    async def review(self, earlier: ReviewProgress | None = None) -> ReviewProgress:
        """The whole change, or what has changed since an earlier review."""
        worktree, self._failed = self.worktree, {}
        plan, context, portions = await self._plan(earlier)
        names = tuple(dict.fromkeys(each.reviewer.name for seats in portions for each in seats))
        if names:
            what = Code.REVIEWING_FIX if earlier else Code.REVIEWING
            worktree.task.enter(Phase.REVIEWING, what.of(names=", ".join(names)))
        checked = await self._hear_all(portions, plan.state)
        merging = MergeJob(workspace=worktree.workspace, state=plan.state, checked=checked)
        merged = await worktree.call(Reviews.merge_findings, merging, "Merge the findings")
        brief: list[Part] = [*context]
        if merged.posted:
            brief += (Material(tag="posted", content=merged.posted), Prompt(name="review/posted"))
        if self._options.paths:
            brief.append(Prompt(name="review/whole_files"))
        # Nothing is fixed on one model's word alone.
        validating = merged.batches and (self._options.validator or self._options.fix)
        settling = SettleJob(
            workspace=worktree.workspace,
            state=merged.state,
            verdicts=await self._validate(merged.batches, brief) if validating else {},
            reviewers=names,
            failed=tuple(FailedReviewer(name=n, reason=r) for n, r in sorted(self._failed.items())),
            summary=next(filter(None, map(self._summaries.get, ("spec", "code", *names))), ""),
            left_out={} if earlier else self._left_out,
        )
        standing = await worktree.call(Reviews.settle_findings, settling, "Apply the verdicts")
        return await self._prove(standing, context) if self._options.prove else standing

    async def write(
        self,
        standing: ReviewProgress,
        loop: Loop | None = None,
        *,
        files: Workspace | None = None,
        spent_before: float = 0.0,
    ) -> WrittenReview:
        """The result, with its places in `files`. Those are by default the worktree's."""
        files = files or self.worktree.workspace
        job = ResultJob(
            workspace=files,
            state=standing.state,
            loop=loop,
            cost=self.worktree.task.used.dollars - spent_before,
            validator_cost=self._validator_cost,
            keep_as=None if files.checkpoint else self._memory,
        )
        return await self.worktree.call(Reviews.write_review, job, "Write the review")

    async def _prove(self, standing: ReviewProgress, context: Sequence[Part]) -> ReviewProgress:
        worktree, task, tests = self.worktree, self.worktree.task, {}
        if batch := standing.unproven:
            task.enter(Phase.VERIFYING, Code.WRITING_PROOFS)
            checks = "\n".join(
                f"{name}: {command}" for name, command in task.repo.checks.in_order()
            )
            brief = (*context, Material(tag="checks", content=checks))
            report = await self._ask_about(batch, "prover", ProverReport, brief)
            written = {each.id: each for each in report.tests} if report else {}
            failure = ProofTest(id="", why_not=self._failed.pop("prover", ""))
            tests = {
                n: written.get(label, failure)
                for label, n in zip(labels(len(batch.ids)), batch.ids, strict=True)
            }
        job = ProofJob(workspace=worktree.workspace, state=standing.state, tests=tests)
        return await worktree.call(Reviews.run_proofs, job, "Run the findings' tests")

    async def _hear_all(self, portions: Sequence[list[Seat]], state: Stored) -> tuple[Stored, ...]:
        room = asyncio.Semaphore(_PORTIONS_AT_ONCE)

        async def hear(seats: list[Seat]) -> list[Stored | None]:
            async with room:
                begun: dict[str, Conversation[ReviewerReport]] = {}
                for each in (each for each in seats if not each.reviewer.program):
                    leader = begun[each.follows] if each.follows else None
                    begun[each.reviewer.name] = self._begin(each, leader)
                return await together(self._hear(each, begun, state) for each in seats)

        heard = await together(map(hear, portions))
        return tuple(stored for portion in heard for stored in portion if stored)

    def _begin(
        self, seat: Seat, leader: Conversation[ReviewerReport] | None = None
    ) -> Conversation[ReviewerReport]:
        conversation = Conversation(
            self.worktree.task,
            seat.reviewer.name,
            _SYSTEM,
            ReviewerReport,
            worktree=self.worktree,
            access=Access.READ,
            model=seat.reviewer.model,
            follows=leader,
            effort=self._effort,
        )
        conversation.tell(*seat.brief)
        return conversation

    async def _hear(
        self, seat: Seat, begun: dict[str, Conversation[ReviewerReport]], state: Stored
    ) -> Stored | None:
        worktree, name = self.worktree, seat.reviewer.name

        async def ask() -> ReviewerReport:
            if program := seat.reviewer.program:
                brief = (Prompt(name=_SYSTEM), *seat.brief)
                return await ask_outside_reviewer(worktree, program, brief, ReviewerReport)
            return await (begun.pop(name, None) or self._begin(seat)).ask()

        report = await self._with_one_retry(name, ask)
        if report:
            self._summaries.setdefault(name, report.summary)
        if not report or not report.findings:
            return None
        job = ClaimsJob(
            workspace=worktree.workspace,
            state=state,
            rules=worktree.prepared.rules,
            reviewer=name,
            report=report,
        )
        return await worktree.call(Reviews.check_claims, job, f"{name}: check the evidence")

    async def _validate(
        self, batches: Sequence[FindingsToValidate], context: Sequence[Part]
    ) -> dict[str, ValidatorVerdict]:
        task = self.worktree.task
        count = sum(len(batch.ids) for batch in batches)
        task.enter(Phase.REVIEWING, Code.VALIDATING_FINDINGS.of(count=count))
        spent = task.used.dollars
        heard = await together(self._verdicts_on(batch, context) for batch in batches)
        self._validator_cost += task.used.dollars - spent
        return {name: verdict for verdicts in heard for name, verdict in verdicts.items()}

    async def _verdicts_on(
        self, batch: FindingsToValidate, context: Sequence[Part]
    ) -> Mapping[str, ValidatorVerdict]:
        report = await self._ask_about(batch, "validator", ValidatorReport, context)
        ids = dict(zip(labels(len(batch.ids)), batch.ids, strict=True))
        return {
            ids[each.id]: each.model_copy(update={"duplicate_of": ids.get(each.duplicate_of or "")})
            for each in (report.verdicts if report else ())
        }

    async def _ask_about(
        self, batch: FindingsToValidate, name: str, form: type[ReportT], brief: Sequence[Part]
    ) -> ReportT | None:
        """The validator or the prover gives one answer for each finding."""
        task = self.worktree.task

        async def ask() -> ReportT:
            conversation = Conversation(
                task,
                name,
                f"review/{name}",
                form,
                worktree=self.worktree,
                access=Access.READ,
                model=task.repo.review.validator_model,
            )
            conversation.tell(*brief, Material(tag="findings", content=batch.text))
            return await conversation.ask(lambda report: report.flaw(len(batch.ids)))

        return await self._with_one_retry(name, ask)

    async def _with_one_retry(
        self, name: str, ask: Callable[[], Awaitable[ResultT]]
    ) -> ResultT | None:
        """None if it stays failed, which makes the review incomplete. The others go on."""
        task = self.worktree.task
        try:
            try:
                return await ask()
            except AgentFailed as failure:
                task.enter(Phase.REVIEWING, Code.ASKING_AGAIN.of(name=name, cause=failure.why))
                return await ask()
        except CapReached as cap:
            self._failed[name] = self.cap = str(cap)
        except AgentFailed as failure:
            self._failed[name] = str(failure)
        except ActivityError as error:
            task.stop_if_cancelled()
            self._failed[name] = cause_of(error)
        return None


def _memory_of(task: Task, options: ReviewOptions, profile: Profile) -> str | None:
    """A review stands in for part of a later one only if the same panel made it."""
    request = task.request
    partial = options.paths or options.base or options.head or not options.context
    if (
        request.kind is not Kind.PR_REVIEW
        or not (ref := request.pull_request)
        or partial
        or request.dry_run
    ):
        return None
    panel = ascii(
        (options.agents, options.validator, task.repo.review.model_dump(include={"reviewers"}))
    )
    digest = hashlib.sha256(panel.encode()).hexdigest()[:8]
    return f"pull-requests/{ref.slug}/{ref.number}/reviews/{profile}-{digest}"
