"""The short cut for one GitHub webhook. A scheduled pass finds whatever it misses."""

from temporalio import workflow

from domain.collect.outcome import Collected
from domain.github.webhook import WEBHOOK_WORKFLOW, WebhookWake
from domain.settings.slack import ChannelSettings
from workflows.collect.hint_pass import HintPass

# GitHub's reads can trail its webhooks.
_SECONDS_UNTIL_A_SECOND_LOOK = 10


@workflow.defn(name=WEBHOOK_WORKFLOW)
class CollectWebhook:
    @workflow.run
    async def run(self, wake: WebhookWake) -> Collected:
        hint_pass, hints = HintPass(wake.settings), [wake.hint] if wake.hint else []
        await hint_pass.take(hints, ChannelSettings())
        if wake.settings.queue.commands_from:
            await hint_pass.take_commands()
        if not hint_pass.found:
            await workflow.sleep(_SECONDS_UNTIL_A_SECOND_LOOK)
            await hint_pass.take(hints, ChannelSettings())
        return hint_pass.outcome("github")
