"""What the owner had decided and said, read from a task's signals."""

from domain.agent.turns import Material
from domain.stored import Stored
from domain.tasks.deciding import told_in, verdict_in
from domain.tasks.steering import Told
from domain.tasks.task import CarriedOver, OwnersVerdict, TaskStatus
from migration.history import Event
from migration.work import begins_a_round, turn_in
from workflows.approval import Approvals


class OwnersWords:
    """Hears the signals as the task did, or as it would have if a worker had run."""

    def __init__(self, carried: CarriedOver) -> None:
        self.approvals = Approvals(carried)
        self.request = carried.request
        """None once the task has acted on its verdict."""
        self._as_shown = carried.request
        self.unheard = list(carried.status.unheard)
        self._told_ids: set[str] = set()
        self._result_shown = carried.status.result

    @property
    def shown_review(self) -> Stored | None:
        return self._result_shown if self.request and self.request.subject == "review" else None

    @property
    def has_approved(self) -> bool:
        return bool(self.request and self.approvals.verdict and self.approvals.verdict.approved)

    def read(self, event: Event) -> None:
        given = event.inputs[0] if event.inputs else None
        if event.kind == "signal" and event.name in ("approve", "reject"):
            if verdict := verdict_in(event.name, given):
                self.approvals.hear(verdict, event.at)
        elif event.kind == "update" and event.name == "decide":
            self.approvals.hear(OwnersVerdict.model_validate(given), event.at)
        elif event.kind == "signal" and event.name == "tell":
            self._be_told(told_in(given), event)
        elif (turn := turn_in(event)) and turn.message:
            heard = [part.content for part in turn.message if isinstance(part, Material)]
            self.unheard = [told for told in self.unheard if told.text not in heard]
            if self.request and turn.position.transcript.endswith("-editor"):
                # With no verdict, it works on a further version that nobody has seen.
                self.request = None if self.approvals.verdict else self.request.but(digest="")
        elif (event.name == "ensure_pushed" or begins_a_round(event)) and self.approvals.verdict:
            self.request, self.approvals.ever_rejected = None, False

    def go_back_to(self, number: int) -> None:
        """The request is then about that version, and stands for the cards of all."""
        if shown := self._as_shown:
            version = next(each for each in shown.versions if each.number == number)
            self.request = shown.but(digest=version.digest, replies_digest=version.replies_digest)

    def see(self, status: TaskStatus) -> None:
        request = status.approval
        if request and request.number != self.approvals.asked:
            self.request, self._result_shown = self.approvals.open(request), status.result
            self._as_shown = request
        elif not request and not self.approvals.verdict:  # It has expired, or was withdrawn.
            self.request = None
            self.approvals.withdraw()

    def _be_told(self, told: Told | None, event: Event) -> None:
        if told and told.id not in self._told_ids:
            self._told_ids.update(filter(None, [told.id]))
            if not self.approvals.send_back(told, event.at):
                self.unheard.append(told)
