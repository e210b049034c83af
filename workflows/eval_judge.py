"""Asking a model which findings match a pull request's golden comments."""

from temporalio import workflow
from temporalio.exceptions import ApplicationError

from domain.agent.turns import Material
from domain.evaluation.judge import JUDGE_WORKFLOW, Judgement, JudgeRequest, MatchReport
from workflows.steps.conversation import Conversation
from workflows.task import Skip, Task


@workflow.defn(name=JUDGE_WORKFLOW)
class EvalJudge:
    """It borrows a task's slot and budget, but is no task: nobody lists or steers it."""

    @workflow.init
    def __init__(self, request: JudgeRequest) -> None:
        self._task = Task(request.task)

    @workflow.run
    async def run(self, request: JudgeRequest) -> Judgement:
        task = self._task
        judge = Conversation(task, "judge", "eval_judge", MatchReport)
        judge.tell(Material(tag="review", content=request.material))
        try:
            report = await judge.ask(lambda report: report.flaw(request.golden, request.findings))
        except Skip as skip:
            raise ApplicationError(str(skip), non_retryable=True) from None
        finally:
            task.ending = True
            await task.leases.release_all()
        return Judgement(matches=report.matches, cost=task.used.dollars)

    @workflow.signal
    def lease_granted(self, claim_id: str) -> None:
        self._task.leases.note_grant(claim_id)
