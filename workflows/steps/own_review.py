"""The review-fix loop on a task's own change, before the gate."""

from activities.contracts.records import Record, Records
from activities.contracts.review import ReviewProgress
from domain.agent.turns import Material
from domain.review.loop import Tally
from domain.review.ongoing import OngoingReview
from domain.review.result import LoopEnding
from domain.risk.level import Assessment, Risk
from domain.tasks.reason import Code
from domain.tasks.task import Kind
from workflows.review.fix_loop import FixLoop
from workflows.review.panel import Panel
from workflows.steps.editor import Editor, WorkT
from workflows.steps.worktree import TaskWorktree
from workflows.task import Skip


async def review_own_change(editor: Editor[WorkT]) -> None:
    """Only for a task that was given review options. It goes on only if nothing is left to fix."""
    worktree, task = editor.worktree, editor.worktree.task
    options = task.request.review
    if not options or task.request.kind is Kind.PR_REVIEW or not worktree.workspace.checkpoint:
        return
    asked = task.request.instruction or task.status.title
    intent = Material(tag="purpose", content=f"{asked}\n\nIts author says: {editor.report.summary}")
    panel, spent = Panel(worktree, options, [intent]), task.used.dollars
    loop = FixLoop(panel, await panel.review(await _what_was_there(worktree)))
    record = await loop.run()
    task.report.append((await panel.write(loop.standing, record, spent_before=spent)).markdown)
    if record.ending is not LoopEnding.CLEAN:
        why = Code.WITH_COLON.of(cause=record.ending.why, detail=record.detail)
        raise Skip(Code.REVIEW_BLOCKS.of(cause=why if record.detail else record.ending.why))
    if loop.fixer:
        editor.checks = loop.fixer.checks


async def _what_was_there(worktree: TaskWorktree) -> ReviewProgress | None:
    """Counts the branch's commits as reviewed. Fixing their author's code is not this task's job."""
    task, commit = worktree.task, worktree.workspace.commit
    if commit == worktree.workspace.rules_commit:
        return None
    state = OngoingReview(
        head=commit, merge_base=commit, since=commit, risk=Assessment(risk=Risk.LOW)
    )
    record = Record(prefix=task.status.store_prefix, text=state.model_dump_json())
    kept = await task.call(Records.keep_record, record, "Note where the review begins")
    return ReviewProgress(state=kept, tally=Tally(), fixable=kept, earlier_rounds=kept)
