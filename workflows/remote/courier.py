"""Carries one message to Slack, however long Slack is away."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

from activities.contracts.slack import Slack, SlackPost
from domain.remote.blocks import literal
from domain.remote.wording import Words
from domain.settings import Settings
from domain.slack_thread import SlackThread
from domain.value import Value
from workflows.calls import InputT, ResultT, call, cause_of

# The workflow's own time limit ends the attempts.
_UNTIL_DELIVERED = RetryPolicy(maximum_interval=timedelta(minutes=2))


class Errand(Value):
    post: SlackPost
    settings: Settings


@workflow.defn(name="slack_post")
class Courier:
    @workflow.run
    async def run(self, errand: Errand) -> None:
        """What its place refuses goes to the owner instead, with the cause."""
        post, settings = errand.post, errand.settings
        try:
            await call_slack(Slack.ensure_slack_post, post, settings, "Post")
        except ActivityError as error:
            owner = settings.slack.owner
            if not owner or post.to == owner:
                raise
            place = post.to.channel if isinstance(post.to, SlackThread) else post.to
            why = Words.UNDELIVERED.say(post.language, place=place, cause=cause_of(error))
            for change in ({"key": f"{post.key}/why", "text": literal(why)}, {}):
                instead = post.model_copy(update={"to": owner, **change})
                await call_slack(Slack.ensure_slack_post, instead, settings, "Tell the owner")


async def call_slack(
    activity: Callable[[Slack, InputT], Awaitable[ResultT]],
    argument: InputT,
    settings: Settings,
    summary: str,
) -> ResultT:
    return await call(activity, argument, settings, summary=summary, retry=_UNTIL_DELIVERED)
