"""Slack's hints, and the cursors that keep them until the queue has them."""

import hashlib
import json
from datetime import timedelta
from functools import partial

from pydantic import TypeAdapter
from temporalio import activity
from temporalio.client import Client

from activities.collect.channel import ChannelPass
from activities.collect.hearing import Hearing, was_heard
from activities.collect.speakers import Speakers
from activities.collect.understanding import Opening, TooEarly
from activities.collect.workspace import SlackWorkspace
from activities.contracts.collect import (
    Batch,
    ChannelQuery,
    Heard,
    HearingQuery,
    HintSettlement,
    SlackHints,
)
from activities.errors import Stop, TryAgain
from activities.slack.client import SlackClient, SlackRefused
from activities.store import Store
from domain.collect.cursor import ChannelReading, Cursor
from domain.collect.detection import Detector, subjects_of
from domain.collect.hint import Hint, slack_time
from domain.collect.message import Message, plain
from domain.collect.permalink import permalink
from domain.collect.said import Said, is_direct
from domain.collect.verdict import alert_trigger
from domain.intake.look import LookRequest
from domain.queue.belonging import is_allowed
from domain.queue.work import Work
from domain.settings import Settings
from domain.slack.thread import Topic
from domain.tasks.reason import Code, Reason

_CURSOR = TypeAdapter(Cursor)
_BATCH = 50
_FIRST_ALERTS = timedelta(days=1)
# After these, the pass goes on with what it has, and the next takes up the rest.
_TRIES_AT_A_FAULT = 4
_TRIES_AT_A_RATE_LIMIT = 30


class SlackHintActivities(SlackHints):
    def __init__(
        self, client: SlackClient, store: Store, temporal: Client, speakers: Speakers
    ) -> None:
        self._client, self._temporal, self._speakers = client, temporal, speakers
        self._workspace = SlackWorkspace(client)
        self._store = store

    @activity.defn
    async def read_channel(self, query: ChannelQuery) -> Batch:
        settings, now = query.settings, slack_time(query.now)
        floor = slack_time(query.now - settings.slack.look_back.total_seconds())
        try:
            channel = await self._workspace.channel_id(query.name)
            is_watched = query.name in settings.slack.channels
            detector = await self._detector(settings, channel, is_watched=is_watched)
            site = await self._workspace.site()
        except (Stop, TryAgain) as fault:
            return Batch(name=query.name, problems=_as_problems([fault]))
        if not is_watched:
            floor = max(floor, min(detector.speakers.values(), default=now))
        basis = _basis(settings, detector)
        cursor = await self._load(settings.scope, channel) or Cursor.beginning(
            basis, floor, slack_time(query.now - _FIRST_ALERTS.total_seconds())
        )
        if cursor.basis != basis:
            cursor = cursor.anew(basis, floor)
        save = partial(self._save, settings.scope, channel, cursor)
        reading = ChannelReading(
            cursor, detector, lambda ref: is_allowed(settings, ref.repository), now
        )
        await (this_pass := ChannelPass(self._workspace, reading, save)).run()
        if not (problems := _as_problems(this_pass.faults)):
            cursor.forget_before(floor)
        await save()
        return Batch(
            name=query.name,
            channel=channel,
            site=site,
            hints=tuple(cursor.ready()[:_BATCH]),
            watched=tuple(cursor.to_check(now)),
            problems=problems,
        )

    @activity.defn
    async def settle_hints(self, settlement: HintSettlement) -> list[Hint]:
        if not (cursor := await self._load(settlement.scope, settlement.channel)):
            return []
        cursor.settle(settlement.settled)
        cursor.learn(settlement.standings)
        await self._save(settlement.scope, settlement.channel, cursor)
        return cursor.ready(after=settlement.last)[:_BATCH]

    @activity.defn
    async def read_slack_event(self, request: LookRequest) -> Batch | None:
        event = request.event
        if not event:
            return None
        name = await self._watched_as(request.settings, event.channel)
        if not (name or event.message):
            return None
        message = event.message or await self._message(event.channel, event.ts)
        parent = None
        if name and message.is_reply:
            parent = await self._message(event.channel, message.thread_ts)
        detector = await self._detector(request.settings, event.channel, is_watched=bool(name))
        hints = detector.hints(message, parent)
        # Words under an alert are for its triage, so the queue must have that alert before them.
        about = detector.hints(parent) if parent and any(each.said for each in hints) else hints
        if about and about[0].alert:
            missed = await self._missed_alerts(about[0], message, request.settings.scope, detector)
            hints = [*missed, *hints]
        if not (name or hints):
            return None
        return Batch(
            name=name or event.channel,
            channel=event.channel,
            site=await self._workspace.site(),
            hints=tuple(hints),
        )

    @activity.defn
    async def list_conversations(self, settings: Settings) -> list[str]:
        found = await self._workspace.conversations(await self._speakers.since())
        return [each for each in found if not await self._watched_as(settings, each)]

    @activity.defn
    async def hear(self, query: HearingQuery) -> Heard:
        if (said := query.said).member not in await self._speakers.since():
            return Heard()
        link = permalink(await self._workspace.site(), said.thread, said.ts)
        opening = partial(self._opening, query.settings, said)
        return await Hearing(self._client, self._temporal, self._store, query, link, opening).hear()

    async def _opening(self, settings: Settings, said: Said) -> Opening:
        channel = said.thread.channel
        if said.ts == said.thread.ts:
            return Opening()
        name = await self._watched_as(settings, channel)
        try:
            first = await self._message(channel, said.thread.ts)
        except SlackRefused:  # It was deleted, or Toban may not read here.
            return Opening()
        detector = await self._detector(settings, channel, is_watched=bool(name))
        for hint in detector.hints(first):
            if hint.said:
                if not await was_heard(self._store, settings.scope, hint.said):
                    raise TooEarly
                return Opening()
            if hint.alert and name:
                trigger = alert_trigger(hint, hint.alert, settings.slack.channels[name], "")
                topic = Topic(tasks=(Work.of(trigger, settings).task_id,))
                return Opening(topic=topic, text=hint.alert.text)
        subjects = subjects_of(first)
        topic = Topic(pull_request=subjects[0] if len(subjects) == 1 else None)
        return Opening(topic=topic, text=plain(first.text, addresses=True))

    async def _missed_alerts(
        self, alert: Hint, before: Message, scope: str, detector: Detector
    ) -> list[Hint]:
        """The alert and its earlier news, if no pass has taken them yet.

        Events get lost and overtake each other, but an alert and what follows it must keep order.
        """
        cursor = await self._load(scope, detector.channel)
        since = slack_time(float(before.ts) - _FIRST_ALERTS.total_seconds())
        page = await anext(
            self._workspace.pages(
                "conversations.history",
                detector.channel,
                oldest=cursor.history.read_to if cursor else since,
                latest=before.ts,
                limit=_BATCH,
            )
        )
        unread = (each for message in page.messages for each in detector.hints(message))
        earlier = [*(cursor.waiting if cursor else ()), *unread]
        missed = (each for each in earlier if each.id == alert.id or alert.follows(each))
        return sorted(missed, key=lambda each: each.id)[-_BATCH:]

    async def _watched_as(self, settings: Settings, channel: str) -> str | None:
        if channel in settings.slack.channels:
            return channel
        if is_direct(channel):
            return None
        for name in settings.slack.channels:
            try:
                if await self._workspace.channel_id(name) == channel:
                    return name
            except Stop as fault:
                activity.logger.warning("#%s: %s", name, fault.message)
        return None

    async def _message(self, channel: str, ts: str) -> Message:
        page = await anext(
            self._workspace.pages(
                "conversations.replies", channel, ts=ts, oldest=ts, latest=ts, inclusive=True
            )
        )
        if found := next((message for message in page.messages if message.ts == ts), None):
            return found
        raise TryAgain(Code.MESSAGE_NOT_SHOWN_YET.of())

    async def _detector(self, settings: Settings, channel: str, *, is_watched: bool) -> Detector:
        me, rules = await self._workspace.identity(settings.slack), settings.slack.rules.values()
        return Detector(channel, me, tuple(rules), await self._speakers.since(), is_watched)

    async def _load(self, scope: str, channel: str) -> Cursor | None:
        saved = await self._store.get(_key(scope, channel))
        return _CURSOR.validate_json(saved) if saved else None

    async def _save(self, scope: str, channel: str, cursor: Cursor) -> None:
        await self._store.put(_key(scope, channel), _CURSOR.dump_json(cursor))


def _key(scope: str, channel: str) -> str:
    return f"collect/{scope}/{channel}.json"


def _basis(settings: Settings, detector: Detector) -> str:
    if not detector.is_watched:
        return "not watched"
    facts = [
        detector.me.model_dump(),
        [rule.model_dump() for rule in detector.rules],
        sorted([*settings.queue.allow, *settings.repos]),
        settings.slack.look_back.total_seconds(),
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def _as_problems(faults: list[Stop | TryAgain]) -> tuple[Reason, ...]:
    """Raises what is worth another attempt, and of rate limits the longest."""
    passing = [fault for fault in faults if isinstance(fault, TryAgain)]
    if worst := max(passing, key=lambda f: f.next_retry_delay or timedelta(), default=None):
        tries = _TRIES_AT_A_RATE_LIMIT if worst.next_retry_delay else _TRIES_AT_A_FAULT
        if activity.info().attempt < tries:
            worst.skips_backoff = True
            raise worst
    return tuple(dict.fromkeys(fault.why for fault in faults))
