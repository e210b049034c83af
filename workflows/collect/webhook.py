"""The short cut for one GitHub webhook. A scheduled pass finds whatever it misses."""

from temporalio import workflow

from domain.collect.outcome import Collected
from domain.settings.slack import ChannelSettings
from domain.webhook import WEBHOOK_WORKFLOW, WebhookWake
from workflows.collect.harvest import Harvest

# GitHub's reads can trail its webhooks.
_SECONDS_UNTIL_A_SECOND_LOOK = 10


@workflow.defn(name=WEBHOOK_WORKFLOW)
class CollectWebhook:
    @workflow.run
    async def run(self, wake: WebhookWake) -> Collected:
        harvest, hints = Harvest(wake.settings), [wake.hint] if wake.hint else []
        await harvest.take(hints, ChannelSettings())
        if wake.settings.queue.commands_from:
            await harvest.take_commands()
        if not harvest.found:
            await workflow.sleep(_SECONDS_UNTIL_A_SECOND_LOOK)
            await harvest.take(hints, ChannelSettings())
        return harvest.outcome("github")
