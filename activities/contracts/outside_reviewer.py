"""Running another program as a reviewer."""

from abc import ABC, abstractmethod
from typing import Any

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.agent.turns import Part
from domain.review.outside_reviewer import Program
from domain.value import Value
from domain.worktree.workspace import Workspace


class OutsideJob(Value):
    workspace: Workspace
    program: Program
    brief: tuple[Part, ...]
    report_schema: dict[str, Any]


class OutsideAnswer(Value):
    report: dict[str, Any] | None = None
    failure: str = ""
    """Why there is no report."""
    seconds: float = 0.0


class OutsideReviewers(Contract, ABC):
    needs = Needs.DISK

    @activity.defn
    @abstractmethod
    async def run_outside_reviewer(self, job: OutsideJob) -> OutsideAnswer: ...
