"""A repository's recent past."""

from abc import ABC, abstractmethod

from temporalio import activity

from activities.contracts.base import Contract, Needs
from domain.stored import Stored
from domain.worktree.workspace import Workspace


class Commits(Contract, ABC):
    needs = Needs.DISK

    @activity.defn
    @abstractmethod
    async def list_recent_commits(self, workspace: Workspace) -> Stored:
        """Newest first, each with its time, author, subject and files."""
