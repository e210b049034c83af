"""Fix, verify and review again, until there is a reason to stop."""

from temporalio.exceptions import ActivityError

from activities.contracts.review import FixFacts, FixJob, ReviewProgress, Reviews
from domain.agent.turns import Material, Prompt
from domain.review.loop import Tally, after_fix, after_review, before_fix
from domain.review.reports import FixerReport
from domain.review.result import Loop, LoopEnding, Round
from domain.tasks.reason import Code
from domain.tasks.task import Phase
from workflows.review.failure import why_it_failed
from workflows.review.panel import Panel
from workflows.steps.budget import CapReached as CapReached
from workflows.steps.conversation import AgentFailed
from workflows.steps.editor import ChecksFailed, Editor


class FixLoop:
    """A fix counts once the checks pass and the next review confirms it. Any other is rolled back."""

    def __init__(self, panel: Panel, first: ReviewProgress) -> None:
        self.standing = first
        """About the files that the worktree holds."""
        self.fixer: Editor[FixerReport] | None = None
        """Of the last fix that counted. It also answers a rejection or red CI."""
        self._panel = panel
        self._worktree = panel.worktree
        self._task = panel.worktree.task
        self._limits = self._task.repo.review
        self._touched: tuple[str, ...] = ()
        self._rounds: list[Round] = []
        self._charged = 0.0
        self._note_review(Tally(), first.tally)

    async def run(self) -> Loop:
        stop = None
        while not stop:
            stop = (
                before_fix(self.standing.tally, len(self._rounds), self._touched, self._limits)
                or await self._fix_or_roll_back()
            )
        if self._panel.cap:
            stop = Loop(ending=LoopEnding.BUDGET, detail=self._panel.cap)
        self._task.enter(Phase.REVIEWING, Code.LOOP_ENDS.of(cause=stop.ending.why))
        return stop.but(rounds=tuple(self._rounds))

    async def _fix_or_roll_back(self) -> Loop | None:
        worktree, index = self._worktree, len(self._rounds) - 1
        checkpoint = worktree.workspace.checkpoint
        unheard, times_told = self._task.status.unheard, len(self._task.told)
        try:
            stop = await self._fix_and_review()
        except ChecksFailed as failure:
            named = failure.check.failure and failure.check.failure.said
            stop = Loop(
                ending=LoopEnding.CHECKS_FAILED, detail=failure.check.result.but(then=named)
            )
        except CapReached as cap:
            stop = Loop(ending=LoopEnding.BUDGET, detail=cap.why)
        except (AgentFailed, ActivityError) as error:
            stop = Loop(ending=LoopEnding.FIXER_FAILED, detail=why_it_failed(self._task, error))
        self._charge()
        must_roll_back = stop and worktree.workspace.checkpoint != checkpoint
        if must_roll_back or (stop and stop.ending is LoopEnding.FIXER_FAILED):
            # What the owner said went to a fixer whose work does not count.
            said = (*unheard, *self._task.told[times_told:])
            self._task.note_unheard([t for t in said if t not in self._task.status.unheard])
        if must_roll_back:
            self._task.enter(Phase.EDITING, Code.ROLLING_BACK.of(round=index + 1))
            worktree.save(checkpoint)
            self._amend(index, rolled_back=True)
            self._amend(-1, remaining=self.standing.tally.to_fix)
        return stop

    async def _fix_and_review(self) -> Loop | None:
        before, index = self.standing.tally, len(self._rounds) - 1
        fixer, facts = await self._fix()
        self._charge()
        if not facts.standing.tally.fixable:
            self.standing = facts.standing
            return Loop(ending=LoopEnding.NEEDS_DECISION)
        if stop := after_fix(facts.trees, facts.touched, facts.undone, self._limits):
            return stop
        after = await self._panel.review(facts.standing)
        self._note_review(before, after.tally)
        if stop := after_review(before, after.tally):
            return stop
        fixed = after.tally.fixed - before.fixed
        self._amend(index, fixed=fixed, remaining=before.to_fix - fixed)
        self.standing, self.fixer, self._touched = after, fixer, facts.touched
        return None

    async def _fix(self) -> tuple[Editor[FixerReport], FixFacts]:
        """A new conversation each round: it is cheaper, and a rolled-back one leaves no memory."""
        worktree, standing = self._worktree, self.standing
        count = standing.tally.fixable
        self._task.enter(
            Phase.EDITING, Code.FIXING_FINDINGS.of(round=len(self._rounds), count=count)
        )
        fixer = Editor(
            worktree,
            FixerReport,
            *self._panel.intent,
            *worktree.own_changes,
            Material(tag="earlier_rounds", content=standing.earlier_rounds),
            Material(tag="findings", content=standing.fixable),
            Prompt(name="review/fix"),
            find_flaw=lambda report: report.flaw(count),
        )
        await fixer.work()
        job = FixJob(
            workspace=worktree.workspace, state=standing.state, answers=fixer.report.answers
        )
        return fixer, await worktree.call(
            Reviews.inspect_fix, job, "Compare the fix with earlier ones"
        )

    def _note_review(self, before: Tally, after: Tally) -> None:
        self._rounds.append(
            Round(
                number=len(self._rounds) + 1,
                found=after.found - before.found,
                dropped=after.dropped - before.dropped,
                remaining=after.to_fix,
            )
        )
        self._charge()

    def _charge(self) -> None:
        """The latest round pays for all that was spent since the last call."""
        spent, self._charged = self._task.used.dollars - self._charged, self._task.used.dollars
        self._amend(-1, cost=round(self._rounds[-1].cost + spent, 6))

    def _amend(self, index: int, **fields: object) -> None:
        self._rounds[index] = self._rounds[index].but(**fields)
