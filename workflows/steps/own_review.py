"""The review-fix loop on a task's own change, before the gate."""

from activities.contracts.records import Record, Records
from activities.contracts.review import ResultJob, Reviews, Standing
from domain.agent import Material
from domain.review.ledger import Ledger
from domain.review.loop import Tally
from domain.review.result import Ending
from domain.risk.level import Assessment, Risk
from domain.task import Kind
from domain.tasks.reason import Code
from workflows.review.fix_loop import FixLoop
from workflows.review.panel import Panel
from workflows.steps.desk import Desk
from workflows.steps.editor import Editor, WorkT
from workflows.task import Skip


async def review_own_change(editor: Editor[WorkT]) -> None:
    """Only for a task that was given review options. It goes on only if nothing is left to fix."""
    desk, task = editor.desk, editor.desk.task
    options = task.request.review
    if not options or task.request.kind is Kind.PR_REVIEW or not desk.workspace.checkpoint:
        return
    asked = task.request.instruction or task.status.title
    intent = Material(tag="purpose", content=f"{asked}\n\nIts author says: {editor.report.summary}")
    panel, spent = Panel(desk, options, [intent]), task.used.dollars
    loop = FixLoop(panel, await panel.review(await _what_was_there(desk)))
    record = await loop.run()
    job = ResultJob(
        workspace=desk.workspace,
        ledger=loop.standing.ledger,
        loop=record,
        cost=task.used.dollars - spent,
        validator_cost=panel.validator_cost,
    )
    task.report.append((await desk.call(Reviews.write_review, job, "Write the review")).markdown)
    if record.ending is not Ending.CLEAN:
        raise Skip(
            Code.REVIEW_BLOCKS, detail=": ".join(filter(None, (record.ending.label, record.detail)))
        )
    if loop.fixer:
        editor.checks = loop.fixer.checks


async def _what_was_there(desk: Desk) -> Standing | None:
    """Counts the branch's commits as reviewed. Mending their author's code is not this task's job."""
    task, commit = desk.task, desk.workspace.commit
    if commit == desk.workspace.rules_commit:
        return None
    ledger = Ledger(head=commit, merge_base=commit, since=commit, risk=Assessment(risk=Risk.LOW))
    record = Record(prefix=task.status.store_prefix, text=ledger.model_dump_json())
    kept = await task.call(Records.keep_record, record, "Note where the review begins")
    return Standing(ledger=kept, tally=Tally(), fixable=kept, earlier_rounds=kept)
