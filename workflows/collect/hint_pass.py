"""From hints to the queue, for a pass and for an event alike."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Literal

from temporalio import workflow
from temporalio.exceptions import ActivityError, CancelledError

from activities.contracts.collect import GitHubFacts, Look
from activities.contracts.github import PullRequestContext
from activities.contracts.inbox import Inbox
from domain.collect.hint import Hint
from domain.collect.outcome import Collected, Found, Left
from domain.collect.verdict import HintVerdict, alert_trigger
from domain.github.repository import PullRequestRef
from domain.queue.belonging import is_allowed
from domain.queue.trigger import Trigger
from domain.settings import Settings
from domain.settings.slack import ChannelSettings
from domain.watch.journal import Notice, WatchEvent
from workflows.calls import USUAL, ContractT, InputT, ResultT, RetrySettings, call, cause_of
from workflows.watch import tell_about

# Passes never overlap, so one that waited for a service would hold up all later ones.
_BRIEFLY = RetrySettings(4, timeout=timedelta(minutes=30), pickup=timedelta(minutes=2))
THOROUGHLY = replace(_BRIEFLY, attempts=USUAL.attempts)
_AT_ONCE = 6
_MOST_REPORTED = 500


class HintPass:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self.found: list[Found] = []
        self.problems: list[str] = []
        self._left: dict[str, str] = {}

    async def attempt(
        self,
        activity: Callable[[ContractT, InputT], Awaitable[ResultT]],
        argument: InputT,
        subject: str,
        retries: RetrySettings = _BRIEFLY,
    ) -> ResultT | None:
        """None after a failure, which becomes one of the pass's problems."""
        try:
            return await call(activity, argument, self._settings, subject, retries)
        except ActivityError as failure:
            if isinstance(failure.cause, CancelledError):
                raise
            self.problems.append(f"{subject}: {cause_of(failure)}")
            return None

    async def take(
        self, hints: Sequence[Hint], channel: ChannelSettings, site: str = ""
    ) -> list[Hint]:
        """Returns those that were dealt with: the queue has their triggers, if they have any."""
        taken = [hint for hint in hints if hint.alert]
        await self._hand_over([alert_trigger(h, h.alert, channel, site) for h in hints if h.alert])
        by_pull_request = defaultdict[PullRequestRef, list[Hint]](list)
        for hint in hints:
            if hint.pull_request:
                by_pull_request[hint.pull_request].append(hint)
        verdicts = await asyncio.gather(
            *(self._confirm(ref, own, channel) for ref, own in by_pull_request.items())
        )
        triggers: list[Trigger] = []
        for (ref, own), verdict in zip(by_pull_request.items(), verdicts, strict=True):
            if verdict:
                taken += own
                triggers += verdict.triggers
                if ready := verdict.ready:
                    notice = Notice(at=ready.at, event=WatchEvent.READY, detail=ready.sha[:10])
                    await tell_about(ref, ready.url, notice, self._settings)
                if verdict.why_not:
                    self._left[str(ref)] = verdict.why_not
        await self._hand_over(triggers)
        return taken

    async def take_commands(self) -> None:
        found = await self.attempt(PullRequestContext.find_commands, self._settings, "GitHub")
        await self._hand_over(found or [])

    def outcome(self, source: Literal["slack", "github"]) -> Collected:
        left = [Left(pull_request=name, reason=reason) for name, reason in self._left.items()]
        return Collected(
            source=source,
            found=tuple(self.found[:_MOST_REPORTED]),
            left=tuple(left[:_MOST_REPORTED]),
            problems=tuple(dict.fromkeys(self.problems))[:_MOST_REPORTED],
        )

    async def _confirm(
        self, ref: PullRequestRef, hints: list[Hint], channel: ChannelSettings
    ) -> HintVerdict | None:
        if not is_allowed(self._settings, ref.repository):
            return HintVerdict(why_not=f"{ref.slug} is not in queue.allow")
        look = Look(
            pull_request=ref,
            hints=tuple(hints),
            allow_feedback_from=self._settings.of(ref.repository).allow_feedback_from,
            scope=channel.scope,
            since=workflow.now() - self._settings.slack.look_back,
        )
        async with self._turns:
            return await self.attempt(GitHubFacts.confirm_hints, look, str(ref))

    async def _hand_over(self, triggers: list[Trigger]) -> None:
        if triggers and (new := await call(Inbox.hand_over, triggers, self._settings)):
            self.found += [
                Found(kind=each.kind, title=each.title, link=each.link, recovery=each.recovery)
                for each in new
            ]
            await call(Inbox.execute_soon, workflow.info().workflow_type, self._settings)
