"""Judging each request by itself, so that the easy ones need not wait for the hard ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from activities.contracts.records import Records, Selection
from domain.agent.turns import Material
from domain.feedback.items import FeedbackItem, OpenFeedback
from domain.risk.level import Assessment, Risk
from domain.tasks.reason import Code
from domain.tasks.task import Phase
from workflows.calls import together
from workflows.steps.judge import weigh_request
from workflows.steps.pull_request import instruction_of
from workflows.task import Task


@dataclass(frozen=True)
class Judged:
    item: FeedbackItem
    asked: Assessment
    question: bool

    @property
    def is_easy(self) -> bool:
        return self.question or (self.asked.risk is Risk.LOW and self.item.about == "wording")


async def judge_each(task: Task, feedback: OpenFeedback) -> list[Judged]:
    await task.take_slot()
    task.enter(Phase.JUDGING, Code.JUDGING_REQUEST)
    return await together(_judge(task, item) for item in feedback.items)


async def _judge(task: Task, item: FeedbackItem) -> Judged:
    asked, question = await weigh_request(
        task,
        item.words or "",
        [item.path] if item.path else [],
        [Material(tag="feedback", content=item.section or ""), *instruction_of(task)],
        by_rules_alone=bool(item.suggestion) or item.about == "question",
    )
    return Judged(item, asked, question or item.about == "question")


def in_groups(judged: Sequence[Judged], *, apart: bool) -> list[list[Judged]]:
    """Each group is one commit, the cheapest first. Questions alone are no commit of their own."""
    easy = [each for each in judged if each.is_easy]
    if not apart or all(each.question for each in easy):
        return [list(judged)] if judged else []
    return [group for group in (easy, [each for each in judged if not each.is_easy]) if group]


async def select(task: Task, feedback: OpenFeedback, items: Sequence[FeedbackItem]) -> OpenFeedback:
    if len(items) == len(feedback.items):
        return feedback
    ids = tuple(item.id for item in items)
    selection = Selection(feedback=feedback, ids=ids, store_prefix=task.status.store_prefix)
    return await task.call(Records.select_feedback, selection, "Set some requests apart")
