"""Work that a task has taken back: a test that was given up, or a version that was not chosen."""

from collections.abc import Callable

from domain.tasks.reason import Code
from domain.tasks.task import TaskStatus
from migration.owners_words import OwnersWords
from migration.work import WorkReader
from workflows.steps.asking import VERDICT_STEPS

_ASKING = (Code.ASKING_ABOUT_DIFF, Code.ASKING_ABOUT_REPLIES)
_DECIDED = {code for codes in VERDICT_STEPS.values() for code in codes}


class TakenBack:
    """Goes back in the reading wherever the task went back in its work."""

    def __init__(self, work: WorkReader, owner: OwnersWords) -> None:
        self._work, self._owner = work, owner
        self._before_the_test: Callable[[], None] | None = None
        self._last_proposed: Callable[[], None] | None = None
        self._versions: dict[int, Callable[[], None]] = {}

    def note_proposal(self) -> None:
        self._last_proposed = self._work.way_back()

    def see(self, status: TaskStatus) -> None:
        step = status.steps[-1].what.code if status.steps else None
        if step in _ASKING and status.approval and self._last_proposed:
            self._versions[status.approval.number] = self._last_proposed
        elif step is Code.ASKING_FOR_A_TEST:
            self._before_the_test = self._work.way_back()
        elif step is Code.TEST_NOT_ADDED and self._before_the_test:
            self._before_the_test()
            self._before_the_test, self._owner.unheard = None, list(status.unheard)
        elif step is Code.LEFT_FOR_NEXT_ROUND and status.approval:
            self._go_back_to(status.approval.number)
        elif step in _DECIDED:
            self.follow_the_verdict()

    def follow_the_verdict(self) -> None:
        """Once, since the task works on from that version."""
        if self._owner.approvals.verdict:
            self._go_back_to(self._owner.approvals.decided)
            self._versions = {}

    def _go_back_to(self, number: int) -> None:
        if go_back := self._versions.get(number):
            go_back()
            self._owner.go_back_to(number)
