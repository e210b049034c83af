"""Which `approve` and `reject` signals count."""

from datetime import datetime

from domain.tasks.steering import Told
from domain.tasks.task import ApprovalRequest, CarriedOver, Decision, OwnersVerdict


def verdict_of(given: Decision | str | None, *, approved: bool) -> OwnersVerdict:
    """A plain string is an approval's digest, or a rejection's comment."""
    if not isinstance(given, Decision):
        given = Decision(digest=given) if approved else Decision(comment=given or "")
    return OwnersVerdict(approved=approved, decision=given)


class Approvals:
    """Nothing is remembered for later, so a signal that comes early or late counts for nothing."""

    def __init__(self, carried: CarriedOver | None = None) -> None:
        self.asked = carried.requests if carried else 0
        self.ever_rejected = bool(carried and carried.was_rejected)
        self.verdict = carried.verdict if carried else None
        self.carried = carried.request if carried else None
        """A request from before a migration, which the task has yet to come back to."""
        self._open = None if self.verdict else self.carried

    def ask(self, request: ApprovalRequest) -> ApprovalRequest:
        self.asked += 1
        return self.open(request.model_copy(update={"number": self.asked}))

    def open(self, request: ApprovalRequest) -> ApprovalRequest:
        self.verdict, self._open, self.asked = None, request, request.number
        return request

    def go_on_asking(self, request: ApprovalRequest) -> ApprovalRequest | None:
        """The carried request keeps its time and its verdict, if it is about the same thing."""
        carried, self.carried = self.carried, None
        was_refused = self.verdict and not self.verdict.approved
        if not carried or not (carried.digest == request.digest or was_refused):
            return None
        request = request.model_copy(
            update=carried.model_dump(include={"number", "expires_at", "asked_at"})
        )
        return request if self.verdict else self.open(request)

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
