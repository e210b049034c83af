"""An open task goes on from where it stood, and its Slack card with it."""

from activities.tasks import as_decided, status_from
from domain.agent.turns import Material
from domain.slack.card import card_prefix
from domain.stored import Stored
from domain.tasks.carried import Work
from domain.tasks.deciding import in_words, told_in, verdict_in
from domain.tasks.steering import Told
from domain.tasks.task import (
    STATUS_MEMO,
    STEPS_KEPT,
    CarriedOver,
    OwnersVerdict,
    TaskRequest,
    TaskStatus,
)
from migration.history import Event, Installation, OldRun, Restart
from migration.statuses import upgraded, upgraded_request, work_with_only
from migration.work import WorkReader, begins_a_round, turn_in
from workflows.approval import Approvals


async def read_task(run: OldRun, _: Installation) -> Restart:
    request = TaskRequest.model_validate(run.input)
    if request.resume and (patch := run.input["resume"].get("patch")):
        request = request.but(resume=request.resume.but(unpushed=work_with_only(Stored(**patch))))
    if not (memos := run.named(STATUS_MEMO)):  # Started with Temporal's program, and not yet run.
        return Restart(run.workflow, run.id, request)
    carried = request.carried or CarriedOver(status=request.pending_status())
    statuses = [carried.status, *(status_from(each.inputs[0]) for each in memos)]
    steps = tuple(dict.fromkeys(step for each in statuses for step in each.steps))
    work, owner = WorkReader(carried.work), _OwnersWords(carried)
    for event in run.events:
        if event.kind == "activity":
            work.read(event, is_approved=owner.has_approved)
        elif event.kind == "memo" and event.name == STATUS_MEMO:
            for step in status_from(event.inputs[0]).steps:
                work.see(step)
        owner.read(event)
    status = statuses[-1].model_copy(
        update={
            "steps": steps[-STEPS_KEPT:],
            "cost": round(work.work.used.dollars, 6),
            "unheard": tuple(owner.unheard),
            # The owner's edits are made again, so they must meet the review that was shown.
            "result": owner.shown_review or statuses[-1].result,
            # Older formats did not note it for the run that a task goes on from.
            "read_outsiders": statuses[-1].read_outsiders is not False
            and bool(statuses[-1].read_outsiders or request.resume or _is_unverified(work.work)),
        }
    )
    cards = [e.name for e in run.events if e.name.startswith(card_prefix(request.settings.scope))]
    # A card is settled only a few steps after its request is decided.
    shown = status.approval or owner.request
    carried = CarriedOver(
        status=status,
        work=work.work,
        requests=owner.approvals.asked,
        request=owner.request,
        verdict=owner.request and owner.approvals.verdict,
        was_rejected=owner.approvals.ever_rejected,
        cards=(*carried.cards, *cards)[-len(shown.versions) :] if shown else (),
        cancelled=carried.cancelled or any(event.kind == "cancel" for event in run.events),
    )
    if carried.verdict and status.approval:
        status = as_decided(status, in_words(carried.verdict))
    memo = run.memo | {STATUS_MEMO: status.as_memo()}
    request = request.model_copy(update={"carried": carried})
    return Restart(run.workflow, run.id, request, memo, status.attributes())


def _is_unverified(work: Work) -> bool:
    return bool(work.feedback and any(item.unverified for item in work.feedback.items))


async def read_card(run: OldRun, _: Installation) -> Restart:
    card = run.input["card"] | {"status": upgraded(run.input["card"]["status"])}
    card["request"] = upgraded_request(card["request"])
    card["outcome"] = next((each.inputs[0] for each in run.named("settle")), card.get("outcome"))
    since = run.input.get("since") or run.started_at
    return Restart(run.workflow, run.id, run.input | {"card": card, "since": since})


class _OwnersWords:
    """Hears the signals as the task did, or as it would have if a worker had run."""

    def __init__(self, carried: CarriedOver) -> None:
        self.approvals = Approvals(carried)
        self.request = carried.request
        """None once the task has acted on its verdict."""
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
        if event.kind == "memo" and event.name == STATUS_MEMO:
            self._see(status_from(event.inputs[0]))
        elif event.kind == "signal" and event.name in ("approve", "reject"):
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

    def _see(self, status: TaskStatus) -> None:
        request = status.approval
        if request and request.number != self.approvals.asked:
            self.request, self._result_shown = self.approvals.open(request), status.result
        elif not request and not self.approvals.verdict:  # It has expired, or was withdrawn.
            self.request = None
            self.approvals.withdraw()

    def _be_told(self, told: Told | None, event: Event) -> None:
        if told and told.id not in self._told_ids:
            self._told_ids.update(filter(None, [told.id]))
            if not self.approvals.send_back(told, event.at):
                self.unheard.append(told)
