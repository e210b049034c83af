"""One look for work: from hints to decisions, and from decisions to the queue. It calls no model."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, CancelledError

from activities.contracts.collect import (
    ChannelQuery,
    GitHubFacts,
    HearingQuery,
    HintedPullRequest,
    HintSettlement,
    SlackHints,
)
from activities.contracts.github import GitHub
from activities.contracts.inbox import Inbox
from activities.contracts.watch import Watching
from domain.collect.hint import Hint
from domain.collect.said import Said
from domain.collect.verdict import alert_trigger, is_settled
from domain.github.repository import PullRequestRef
from domain.intake.decision import Decision, when_rerun_is_refused
from domain.intake.look import LOOK, Collected, Found, Left, LookRequest
from domain.queue.belonging import allowed_names, is_allowed
from domain.queue.trigger import Trigger
from domain.settings.slack import ChannelSettings
from domain.slack.notices import keeping_commands
from domain.slack.thread import Topic
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from domain.text.markdown import literal
from domain.watch.journal import WatchEvent
from workflows.calls import (
    USUAL,
    ContractT,
    InputT,
    ResultT,
    RetrySettings,
    call,
    found_no_worker,
    reason_of,
)
from workflows.steps.notify import post_to_slack

# Scheduled looks never overlap, so one that waited for a service would hold up all later ones.
_BRIEFLY = RetrySettings(4, timeout=timedelta(minutes=30), pickup=timedelta(minutes=2))
_THOROUGHLY = replace(_BRIEFLY, attempts=USUAL.attempts)
# The settings may name an owner although no worker has Slack's token.
_IF_CONNECTED = replace(_BRIEFLY, pickup=timedelta(seconds=15))
_AT_ONCE = 6
_MOST_REPORTED = 500
_NO_CHANNEL = ChannelSettings()


@workflow.defn(name=LOOK)
class Look:
    @workflow.init
    def __init__(self, request: LookRequest) -> None:
        self._settings = request.settings
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._found: dict[frozenset[str], Found] = {}
        """By its keys: Slack and the search can both find it before the queue has taken it in."""
        self._left: dict[PullRequestRef | Left, Left] = {}
        self._renamed: dict[str, str] = {}
        """By a repository's new name, what is to be said about its old one."""
        self._problems: list[Reason] = []
        self._heard: set[Said] = set()

    @workflow.run
    async def run(self, request: LookRequest) -> Collected:
        if request.at == "everything":
            await asyncio.gather(self._at_everything(), self._at_conversations())
        elif request.at == "watches":
            await self._at_watches()
        elif request.at == "webhook":
            if self._settings.queue.commands_from:
                await self._at_commands()
            await self._take_news(request.hints, pauses=(10,))
        elif request.event and (
            batch := await self._attempt(SlackHints.read_slack_event, request, "Slack")
        ):
            channel = self._settings.slack.channels.get(batch.name, _NO_CHANNEL)
            await self._take_news(batch.hints, (2, 10, 45), channel, batch.site)
        await self._hand_over(request.triggers)
        return Collected(
            source="slack" if self._settings.slack.channels else "github",
            found=tuple(self._found.values())[:_MOST_REPORTED],
            left=tuple(self._left.values())[:_MOST_REPORTED],
            problems=tuple(dict.fromkeys(self._problems))[:_MOST_REPORTED],
        )

    async def _at_everything(self) -> None:
        settings = self._settings
        if names := allowed_names(settings):
            for old in await self._attempt(GitHubFacts.find_old_names, names, "GitHub") or []:
                self._renamed[old.new] = str(old.why)
                self._note_problem(old.why.but(then=old.cure))
        await asyncio.gather(*map(self._at_channel, settings.slack.channels))
        if settings.queue.allow or settings.repos:
            hints = await self._attempt(GitHubFacts.search_for_work, workflow.time(), "GitHub")
            await self._take(hints or [])
            await self._at_commands()
        elif not settings.slack.channels:
            self._note_problem(Code.NO_REPOSITORY_ALLOWED.of())

    async def _at_conversations(self) -> None:
        """One after the other, since Slack's rate limit is the watched channels' too."""
        if not (settings := self._settings).slack.speakers:
            return
        try:
            found = await call(SlackHints.list_conversations, settings, settings, "", _IF_CONNECTED)
        except ActivityError as failure:
            if isinstance(failure.cause, CancelledError):
                raise
            if not found_no_worker(failure):
                self._note_problem(reason_of(failure), "Slack")
            return
        for channel in found:
            await self._at_channel(channel)

    async def _at_channel(self, name: str) -> None:
        settings, subject = self._settings, f"#{name}"
        query = ChannelQuery(settings=settings, name=name, now=workflow.time())
        if not (batch := await self._attempt(SlackHints.read_channel, query, subject, _THOROUGHLY)):
            return
        for problem in batch.problems:
            self._note_problem(problem, subject)
        hints, watched = list(batch.hints), list(batch.watched)
        # A huge backlog goes on in the next look.
        while (hints or watched) and not workflow.info().is_continue_as_new_suggested():
            now = workflow.time()
            taken = await self._take(
                hints, settings.slack.channels.get(name, _NO_CHANNEL), batch.site
            )
            standings = None
            if watched:
                standings = await self._attempt(GitHubFacts.read_standings, watched, "GitHub")
            settlement = HintSettlement(
                scope=settings.scope,
                channel=batch.channel,
                settled=tuple(hint.id for hint in taken if is_settled(hint, now)),
                last=hints[-1].id if hints else "",
                standings=standings or {},
            )
            hints = await self._attempt(SlackHints.settle_hints, settlement, subject) or []
            watched = []

    async def _at_commands(self) -> None:
        if found := await self._attempt(GitHub.find_commands, self._settings, "GitHub"):
            self._left.update({each: each for each in found.left})
            for problem in found.problems:
                self._note_problem(problem, "GitHub")
            await self._hand_over(found.triggers)

    async def _at_watches(self) -> None:
        settings = self._settings
        decisions = await self._attempt(Watching.look_at_watched, settings, "Watches", _THOROUGHLY)
        for decision in decisions or []:
            try:
                await self._carry_out_and_keep(decision)
            except ActivityError as error:  # Its journal is as it was, so the next look retries.
                self._note_problem(reason_of(error), str(decision.ref))

    async def _carry_out_and_keep(self, decision: Decision) -> None:
        if decision.rerun and not await call(Watching.ensure_rerun, decision, self._settings):
            decision = when_rerun_is_refused(decision)
        await self._carry_out([decision])
        await call(Watching.keep_watch_journal, decision, self._settings, str(decision.ref))

    async def _take_news(
        self,
        hints: Sequence[Hint],
        pauses: Iterable[int],
        channel: ChannelSettings = _NO_CHANNEL,
        site: str = "",
    ) -> None:
        """GitHub's reads can trail its news, so it looks again after each pause, in seconds."""
        await self._take(hints, channel, site)
        for seconds in pauses:
            unheard = any(hint.said and hint.said not in self._heard for hint in hints)
            if unheard or (not self._found and any(hint.pull_request for hint in hints)):
                await workflow.sleep(seconds)
                await self._take(hints, channel, site)

    async def _take(
        self, hints: Sequence[Hint], channel: ChannelSettings = _NO_CHANNEL, site: str = ""
    ) -> list[Hint]:
        """Returns those that were dealt with: the queue has their triggers, if they have any."""
        await self._hand_over([alert_trigger(h, h.alert, channel, site) for h in hints if h.alert])
        for said in (hint.said for hint in hints if hint.said and hint.said not in self._heard):
            await self._hear(said)
        by_pull_request = defaultdict[PullRequestRef, list[Hint]](list)
        for hint in hints:
            if hint.pull_request:
                by_pull_request[hint.pull_request].append(hint)
        looks = (self._confirm(ref, own) for ref, own in by_pull_request.items())
        decided = {each.ref: each for each in await asyncio.gather(*looks) if each}
        await self._carry_out(list(decided.values()), channel.scope)
        return [
            hint
            for hint in hints
            if hint.alert or hint.said in self._heard or hint.pull_request in decided
        ]

    async def _hear(self, said: Said) -> None:
        settings = self._settings
        query = HearingQuery(settings=settings, said=said)
        heard = await self._attempt(SlackHints.hear, query, "Slack")
        if heard and (ref := heard.whose):
            if (mine := await self._attempt(GitHubFacts.is_mine, ref, "GitHub")) is None:
                return  # A guess could start the wrong kind of task, so a later look tries again.
            heard = await self._attempt(SlackHints.hear, query.but(mine=mine), "Slack")
        if not (heard and heard.settled):
            return
        self._heard.add(said)
        self._note_found([heard.started] if heard.started else [])
        if heard.answers:
            lines = (keeping_commands(say(each, settings.language)) for each in heard.answers)
            text = "\n".join(lines)
            await post_to_slack(settings, said.key, text, said.thread)

    async def _confirm(self, ref: PullRequestRef, hints: list[Hint]) -> Decision | None:
        if not is_allowed(self._settings, ref.repository):
            why_not = self._renamed.get(ref.slug, f"{ref.slug} is not in queue.allow")
            return Decision(ref=ref, why_not=why_not)
        hinted = HintedPullRequest(
            ref=ref,
            hints=tuple(hints),
            allow_feedback_from=self._settings.of(ref.repository).allow_feedback_from,
            since=workflow.now() - self._settings.slack.look_back,
        )
        async with self._turns:
            return await self._attempt(GitHubFacts.confirm_hints, hinted, str(ref))

    async def _carry_out(self, decisions: Sequence[Decision], scope: str | None = None) -> None:
        triggers = (decision.trigger(self._settings, scope) for decision in decisions)
        await self._hand_over(list(filter(None, triggers)))
        for decision in decisions:
            if decision.why_not:
                left = Left(pull_request=str(decision.ref), reason=decision.why_not)
                self._left[decision.ref] = left
            await self._tell(decision)

    async def _tell(self, decision: Decision) -> None:
        ref, url, settings = decision.ref, decision.journal.url, self._settings
        for notice in decision.notices:
            workflow.logger.info("%s: %s", ref, notice.text())
            if notice.event.needs_the_owner:
                # Collecting and a watch both see readiness, and the key makes the two one message.
                ready = notice.event is WatchEvent.READY
                once = notice.detail if ready else f"{notice.at:%Y%m%dT%H%M%S}"
                name = f"[{literal(str(ref))}]({url})" if url else literal(str(ref))
                text = f"{name}: {literal(notice.text(settings.language))}"
                key = f"watch/{ref}/{notice.event}/{once}"
                await post_to_slack(settings, key, text, about=Topic(pull_request=ref))

    async def _hand_over(self, triggers: Sequence[Trigger]) -> None:
        if triggers and (new := await call(Inbox.hand_over, list(triggers), self._settings)):
            self._note_found(new)
            if not all(each.request for each in new):  # What a command asks has started already.
                await call(Inbox.execute_soon, LOOK, self._settings)

    def _note_found(self, new: Iterable[Trigger]) -> None:
        for each in new:
            found = Found(
                kind=each.kind,
                title=each.title,
                link=each.link,
                recovery=each.recovery,
                source="slack" if each.slack_thread or each.answer_in else "github",
            )
            self._found.setdefault(frozenset(each.keys), found)

    async def _attempt(
        self,
        activity: Callable[[ContractT, InputT], Awaitable[ResultT]],
        argument: InputT,
        subject: str,
        retries: RetrySettings = _BRIEFLY,
    ) -> ResultT | None:
        """None after a failure, which becomes one of the look's problems."""
        try:
            return await call(activity, argument, self._settings, subject, retries)
        except ActivityError as failure:
            if isinstance(failure.cause, CancelledError):
                raise
            self._note_problem(reason_of(failure), subject)
            return None

    def _note_problem(self, cause: Reason, subject: str = "") -> None:
        problem = Code.TROUBLE_WITH.of(name=subject, cause=cause) if subject else cause
        workflow.logger.warning("Looking for work: %s", problem)
        self._problems.append(problem)
