"""Which `approve` and `reject` signals count."""

from dataclasses import dataclass
from datetime import datetime

from domain.tasks.steering import Told
from domain.tasks.task import ApprovalRequest, Decision


@dataclass(frozen=True)
class OwnersVerdict:
    approved: bool
    decision: Decision


class Approvals:
    """Nothing is remembered for later, so a signal that comes early or late counts for nothing."""

    def __init__(self) -> None:
        self._asked = 0
        self._open: ApprovalRequest | None = None
        self.verdict: OwnersVerdict | None = None
        self.ever_rejected = False

    def ask(self, request: ApprovalRequest) -> ApprovalRequest:
        self._asked += 1
        self.verdict = None
        self._open = request.model_copy(update={"number": self._asked})
        return self._open

    def withdraw(self) -> None:
        self._open = None

    def send_back(self, told: Told, now: datetime) -> bool:
        """False if nothing waits that an agent could revise."""
        if self._open is None or self._open.subject == "review":
            return False
        self.hear(
            OwnersVerdict(approved=False, decision=Decision(comment=told.text, by=told.by)), now
        )
        return self._open is None

    def hear(self, verdict: OwnersVerdict, now: datetime) -> None:
        if self._open is None or now > self._open.expires_at:
            return
        if verdict.decision.digest is not None:
            counts = verdict.decision.digest.strip().lower() == self._open.digest
        else:
            # From the second request on, a bare approval could be meant for an earlier diff.
            counts = self._open.number == 1 or not verdict.approved
        if counts and verdict.decision.replies_digest in (None, self._open.replies_digest):
            self.verdict, self._open = verdict, None
            self.ever_rejected |= not verdict.approved
