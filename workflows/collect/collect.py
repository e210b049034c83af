"""A pass over every source, and the short cut for one Slack event."""

import asyncio

from temporalio import workflow

from activities.contracts.collect import (
    Batch,
    ChannelQuery,
    GitHubFacts,
    HintSettlement,
    SlackHints,
)
from domain.collect.event import EVENT_WORKFLOW, Wake
from domain.collect.outcome import COLLECT_WORKFLOW, Collected
from domain.collect.verdict import is_settled
from domain.settings import Settings
from domain.settings.slack import ChannelSettings
from workflows.collect.hint_pass import THOROUGHLY, HintPass

# Seconds until an event's pull request is read again, since GitHub's reads can lag.
_LOOKS_AGAIN = (2, 10, 45)


@workflow.defn(name=COLLECT_WORKFLOW)
class Collect:
    @workflow.init
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._hint_pass = HintPass(settings)

    @workflow.run
    async def run(self, settings: Settings) -> Collected:
        has_places = bool(settings.queue.allow or settings.repos)
        if settings.slack.channels:
            await asyncio.gather(*map(self._from_channel, settings.slack.channels))
        if has_places and (not settings.slack.channels or workflow.patched("both-sources")):
            await self._from_github()
        elif not (has_places or settings.slack.channels):
            self._hint_pass.problems.append("no repository is allowed; name some in queue.allow")
        if has_places and workflow.patched("commands"):
            await self._hint_pass.take_commands()
        outcome = self._hint_pass.outcome("slack" if settings.slack.channels else "github")
        for problem in outcome.problems:
            workflow.logger.warning("Collecting: %s", problem)
        return outcome

    async def _from_github(self) -> None:
        hints = await self._hint_pass.attempt(
            GitHubFacts.search_for_work, workflow.time(), "GitHub"
        )
        await self._hint_pass.take(hints or [], ChannelSettings())

    async def _from_channel(self, name: str) -> None:
        hint_pass, subject = self._hint_pass, f"#{name}"
        query = ChannelQuery(settings=self._settings, name=name, now=workflow.time())
        if batch := await hint_pass.attempt(SlackHints.read_channel, query, subject, THOROUGHLY):
            hint_pass.problems += [f"{subject}: {problem}" for problem in batch.problems]
            if batch.hints or batch.watched:
                await self._drain(batch, subject)

    async def _drain(self, batch: Batch, subject: str) -> None:
        hint_pass, channel = self._hint_pass, self._settings.slack.channels[batch.name]
        hints, watched = list(batch.hints), list(batch.watched)
        # A huge backlog goes on in the next pass.
        while (hints or watched) and not workflow.info().is_continue_as_new_suggested():
            now = workflow.time()
            taken = await hint_pass.take(hints, channel, batch.site)
            standings = None
            if watched:
                standings = await hint_pass.attempt(GitHubFacts.read_standings, watched, "GitHub")
            settlement = HintSettlement(
                scope=self._settings.scope,
                channel=batch.channel,
                settled=tuple(hint.id for hint in taken if is_settled(hint, now)),
                last=hints[-1].id if hints else "",
                standings=standings or {},
            )
            hints = await hint_pass.attempt(SlackHints.settle_hints, settlement, subject) or []
            watched = []


@workflow.defn(name=EVENT_WORKFLOW)
class CollectEvent:
    """It moves no cursor, so it waits for no pass, and a pass finds whatever it misses."""

    @workflow.run
    async def run(self, wake: Wake) -> Collected:
        hint_pass = HintPass(wake.settings)
        if batch := await hint_pass.attempt(SlackHints.read_slack_event, wake, "Slack"):
            channel = wake.settings.slack.channels[batch.name]
            await hint_pass.take(batch.hints, channel, batch.site)
            for seconds in _LOOKS_AGAIN:
                if hint_pass.found or not any(hint.pull_request for hint in batch.hints):
                    break
                await workflow.sleep(seconds)
                await hint_pass.take(batch.hints, channel, batch.site)
        return hint_pass.outcome("slack")
