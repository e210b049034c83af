"""One round of all watches. A schedule starts it, and it calls no model."""

from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.contracts.inbox import Inbox
from activities.contracts.watch import WATCH, Rerun, Watching
from domain.github.repository import PullRequestRef
from domain.queue.belonging import is_allowed
from domain.queue.trigger import Trigger
from domain.settings import Settings
from domain.slack.blocks import literal
from domain.tasks.task import Kind, TaskRequest
from domain.watch.decision import WatchPlan, when_rerun_is_refused
from domain.watch.journal import Notice, WatchEvent
from domain.watch.text import describe
from workflows.calls import RetrySettings, call, cause_of
from workflows.steps.notify import post_to_slack

_A_LONG_LOOK = RetrySettings(timeout=timedelta(minutes=30))


@workflow.defn(name=WATCH)
class WatchRound:
    @workflow.run
    async def run(self, settings: Settings) -> None:
        for plan in await call(Watching.look_at_watched, settings, settings, "Look", _A_LONG_LOOK):
            try:
                await _carry_out(plan, settings)
            except ActivityError as error:  # Its journal is as it was, so the next round retries.
                workflow.logger.warning("%s: %s", plan.ref, cause_of(error))


async def _carry_out(plan: WatchPlan, settings: Settings) -> None:
    reruns = [
        await call(Watching.ensure_rerun, Rerun(slug=plan.ref.slug, attempt=attempt), settings)
        for attempt in plan.rerun
    ]
    if reruns and not any(reruns):
        plan = when_rerun_is_refused(plan)
    if plan.fix_ci or plan.update:
        await _start(Kind.CI_FIX if plan.fix_ci else Kind.BRANCH_UPDATE, plan, settings)
    if plan.feedback_keys:
        await _pass_feedback_on(plan, settings)
    for notice in plan.notices:
        workflow.logger.info("%s: %s", plan.ref, describe(notice))
        if notice.event.needs_the_owner:
            await tell_about(plan.ref, plan.journal.url, notice, settings)
    await call(Watching.keep_watch_journal, plan, settings, str(plan.ref))


async def tell_about(ref: PullRequestRef, url: str, notice: Notice, settings: Settings) -> None:
    # A collecting pass sees readiness too, and the key makes the two one message.
    once = notice.detail if notice.event is WatchEvent.READY else f"{notice.at:%Y%m%dT%H%M%S}"
    name = f"[{literal(str(ref))}]({url})" if url else literal(str(ref))
    text = f"{name}: {literal(describe(notice, settings.language))}"
    await post_to_slack(settings, f"watch/{ref}/{notice.event}/{once}", text)


async def _pass_feedback_on(plan: WatchPlan, settings: Settings) -> None:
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
    if await call(Inbox.hand_over, [trigger], settings, str(plan.ref)):
        await call(Inbox.execute_soon, f"feedback on {plan.ref}", settings)


async def _start(kind: Kind, plan: WatchPlan, settings: Settings) -> None:
    request = TaskRequest.about(plan.ref, kind, settings)
    await call(Watching.start_watch_task, request, settings, request.task_id)
