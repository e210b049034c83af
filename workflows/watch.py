"""One round of all watches. A schedule starts it, and it calls no model."""

from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.contracts.inbox import Inbox
from activities.contracts.watch import WATCH, Rerun, Watching
from domain.queue.belonging import is_allowed
from domain.queue.trigger import Trigger
from domain.remote.blocks import literal
from domain.settings import Settings
from domain.task import Kind, TaskRequest
from domain.watch.decision import Plan, when_rerun_is_refused
from domain.watch.text import describe
from workflows.calls import call, cause_of
from workflows.steps.notify import post_to_slack


@workflow.defn(name=WATCH)
class WatchRound:
    @workflow.run
    async def run(self, settings: Settings) -> None:
        plans = await call(
            Watching.look_at_watched, settings, settings, timeout=timedelta(minutes=30)
        )
        for plan in plans:
            try:
                await _carry_out(plan, settings)
            except ActivityError as error:  # Its journal is as it was, so the next round retries.
                workflow.logger.warning("%s: %s", plan.ref, cause_of(error))


async def _carry_out(plan: Plan, settings: Settings) -> None:
    reruns = [
        await call(Watching.ensure_rerun, Rerun(slug=plan.ref.slug, attempt=attempt), settings)
        for attempt in plan.rerun
    ]
    if reruns and not any(reruns):
        plan = when_rerun_is_refused(plan)
    if plan.fix_ci:
        await _start(Kind.CI_FIX, plan, settings)
    if plan.feedback_keys:
        await _pass_feedback_on(plan, settings)
    for notice in plan.notices:
        workflow.logger.info("%s: %s", plan.ref, describe(notice))
        if notice.event.needs_the_owner:
            text = literal(describe(notice, settings.language))
            await post_to_slack(
                settings,
                f"watch/{plan.ref}/{notice.event}/{notice.at:%Y%m%dT%H%M%S}",
                f"[{literal(str(plan.ref))}]({plan.journal.url}): {text}"
                if plan.journal.url
                else f"{literal(str(plan.ref))}: {text}",
            )
    await call(Watching.keep_watch_journal, plan, settings, summary=str(plan.ref))


async def _pass_feedback_on(plan: Plan, settings: Settings) -> None:
    """Where the queue may work, it may have this feedback already, and it knows by the keys."""
    if not is_allowed(settings, plan.ref.repository):
        await _start(Kind.REVIEW_FIX, plan, settings)
        return
    trigger = Trigger(
        keys=plan.feedback_keys,
        kind=Kind.REVIEW_FIX,
        title=plan.title,
        pull_request=plan.ref,
        link=plan.journal.url,
    )
    if await call(Inbox.hand_over, [trigger], settings, summary=str(plan.ref)):
        await call(Inbox.execute_soon, f"feedback on {plan.ref}", settings)


async def _start(kind: Kind, plan: Plan, settings: Settings) -> None:
    request = TaskRequest(
        kind=kind, settings=settings, repository=plan.ref.repository, pull_request=plan.ref
    )
    await call(Watching.start_watch_task, request, settings, summary=request.task_id)
