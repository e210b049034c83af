"""An open task goes on from where it stood, and its Slack card with it."""

from activities.tasks import as_decided, status_from
from domain.slack.card import card_prefix
from domain.stored import Stored
from domain.tasks.carried import Work
from domain.tasks.deciding import in_words
from domain.tasks.task import (
    STATUS_MEMO,
    STEPS_KEPT,
    CarriedOver,
    TaskRequest,
)
from migration.history import Installation, OldRun, Restart
from migration.owners_words import OwnersWords
from migration.statuses import upgraded, upgraded_request, work_with_only
from migration.taken_back import TakenBack
from migration.work import WorkReader


async def read_task(run: OldRun, _: Installation) -> Restart:
    request = TaskRequest.model_validate(run.input)
    if request.resume and (patch := run.input["resume"].get("patch")):
        request = request.but(resume=request.resume.but(unpushed=work_with_only(Stored(**patch))))
    if not run.named(STATUS_MEMO):  # Started with Temporal's program, and not yet run.
        return Restart(run.workflow, run.id, request)
    carried = request.carried or CarriedOver(status=request.pending_status())
    statuses = [carried.status]
    work, owner = WorkReader(carried.work), OwnersWords(carried)
    taken_back = TakenBack(work, owner)
    for event in run.events:
        if event.kind == "activity":
            work.read(event, is_approved=owner.has_approved)
        owner.read(event)
        if event.name == "keep_proposal":
            taken_back.note_proposal()
        elif event.kind == "memo" and event.name == STATUS_MEMO:
            statuses.append(status_from(event.inputs[0]))
            owner.see(statuses[-1])
            taken_back.see(statuses[-1])
    taken_back.follow_the_verdict()  # The task may have yet to act on it.
    steps = tuple(dict.fromkeys(step for each in statuses for step in each.steps))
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
    cancellations = (event.inputs[0] for event in run.events if event.kind == "cancel")
    carried = CarriedOver(
        status=status,
        work=work.work,
        requests=owner.approvals.asked,
        request=owner.request,
        verdict=owner.request and owner.approvals.verdict,
        was_rejected=owner.approvals.ever_rejected,
        cards=(*carried.cards, *cards)[-len(shown.versions) :] if shown else (),
        cancelled_for=next(cancellations, carried.cancelled_for),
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
