"""The request that is open, and the verdict on it."""

from datetime import datetime

from domain.tasks.deciding import in_words, objection_to, sending_back
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import Told
from domain.tasks.task import ApprovalRequest, CarriedOver, OwnersVerdict


class Approvals:
    """Nothing is remembered for later, so a signal that comes early or late counts for nothing."""

    def __init__(self, carried: CarriedOver | None = None) -> None:
        self.asked = carried.requests if carried else 0
        self.ever_rejected = bool(carried and carried.was_rejected)
        self.verdict = carried.verdict if carried else None
        self.carried = carried.request if carried else None
        """A request from before a migration, which the task has yet to come back to."""
        # Only the work of the latest version is carried over, so no other can be approved.
        self._open = self.carried.but(earlier=()) if self.carried and not self.verdict else None
        self.decided = self.asked
        """The number of the version that the verdict is about."""

    def ask(self, request: ApprovalRequest) -> ApprovalRequest:
        """If one is open, this is a further version of it."""
        if earlier := self._open:
            request = request.but(earlier=earlier.versions, expires_at=earlier.expires_at)
        return self.open(request.but(number=self.asked + 1))

    def open(self, request: ApprovalRequest) -> ApprovalRequest:
        self.verdict, self._open, self.asked = None, request, request.number
        return request

    def go_on_asking(self, request: ApprovalRequest) -> ApprovalRequest | None:
        """The open or carried request, if this is about the same. It keeps its time and its verdict."""
        carried, self.carried = self.carried, None
        was_refused = self.verdict and not self.verdict.approved
        if carried and (carried.digest == request.digest or was_refused):
            # The owner may have been shown it under the digests of an older format.
            kept = carried.model_dump(include={"number", "expires_at", "asked_at"})
            request = request.but(
                replies_digest=carried.replies_digest or request.replies_digest, **kept
            )
            return request if self.verdict else self.open(request)
        shown = None if carried else self._open
        is_same = shown and shown.versions[-1] == request.but(number=shown.number).versions[-1]
        return shown if is_same else None

    def outdate_carried(self) -> None:
        """The agent writes new replies, which that request did not show, even if the diff stays."""
        self.carried = self.carried and self.carried.but(digest="")

    def withdraw(self) -> None:
        self._open = None

    @property
    def is_open(self) -> bool:
        return self._open is not None

    def send_back(self, told: Told, now: datetime) -> bool:
        """False if nothing waits that an agent could revise."""
        return self.hear(sending_back(told), now) is None

    def objection_to(self, verdict: OwnersVerdict, now: datetime) -> Reason | None:
        if self._open:
            return objection_to(verdict, self._open, now)
        if self.verdict:
            return Code.DECIDED_ALREADY.of(cause=in_words(self.verdict))
        return Code.NOTHING_WAITS.of()

    def hear(self, verdict: OwnersVerdict, now: datetime) -> Reason | None:
        """Returns why it does not count."""
        if objection := self.objection_to(verdict, now):
            return objection
        if self._open and (
            version := self._open.version_meant(verdict.decision, approved=verdict.approved)
        ):
            self.verdict, self.decided, self._open = verdict, version.number, None
            self.ever_rejected |= not verdict.approved
        return None
