"""Talking to Toban in Slack, from the message to the task."""

import asyncio
from datetime import timedelta
from functools import partial

import pytest

from activities.collect.hearing import Hearing
from activities.contracts.queue import Order
from activities.errors import TryAgain
from activities.limits import LimitsClient
from activities.queue.memory import QueueMemory
from activities.queue.messages import execute, queue_state
from activities.slack.topics import topic_of
from activities.tasks import list_statuses, request_of
from domain.slack.thread import SlackThread
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.tasks.task import Kind, Status
from simulator.model import call
from simulator.slack import bots
from tests.support.collect import collect
from tests.support.remote import connect_slack, read
from tests.support.waiting import eventually
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, answered, changed, edit


def direct(slack, person=None):
    return slack.workspace.direct(slack.bot, person or slack.me)


def tobans(slack, thread):
    return [read(each) for each in thread.replies if each.author == slack.bot]


async def tasks(world):
    return [each async for each in list_statuses(world.client, world.scope)]


async def task_of(world, kind):
    async with asyncio.timeout(120):
        while not (found := [each for each in await tasks(world) if each.kind is kind]):
            await asyncio.sleep(0.1)
    return world.client.get_workflow_handle(found[0].id)


async def runs(world, handle):
    """How many there are, once the listing has the latest."""
    latest = (await handle.describe()).run_id

    async def count():
        listing = world.client.list_workflows(f"WorkflowId = '{handle.id}'")
        listed = [each.run_id async for each in listing]
        return latest in listed and len(listed)

    return await eventually(count)


async def card_for(world, person):
    """Once Toban has noted which task its thread is about, which follows the post."""
    [card] = await eventually(lambda: world.sim.slack.dms(person))
    thread = SlackThread(channel=card.channel.id, ts=card.ts)
    await eventually(lambda: topic_of(world.store, thread))
    return card


async def listening(world, **settings):
    slack = connect_slack(world, "slack", "slack_app", **settings)
    await world.serve()
    await eventually(slack.sockets.connected.is_set)
    return slack


async def test_a_word_under_a_triage_starts_one_change_that_asks_before_it_pushes(world):
    world.create_repo({"app.py": APP})
    channel = world.sim.slack.channel("alerts")
    texts = {"likely_cause": "Prices are floats.", "next_step": "Round them."}
    world.model.on("first responder", then=call("report", severity="low", evidence=["x"], **texts))
    world.script(FIX_LOGIC, changed())
    slack = await listening(world, channels={channel.id: {"repository": world.slug}})
    alert = slack.post(channel, slack.app("datadog"), bots.datadog("5xx rate", "TypeError"))
    await eventually(lambda: tobans(slack, alert))
    await (await task_of(world, Kind.ALERT_TRIAGE)).result()

    unheard = [
        slack.post(alert, slack.me, "I am looking at the dashboards"),
        slack.post(alert, slack.person("ken"), f"{slack.bot.mention} please fix this"),
        slack.post(alert, slack.app("pager"), f"{slack.bot.mention} please fix this"),
    ]
    # Events overtake each other, and once the change is open the owner's words go to it.
    heard = f"collect/{world.scope}/heard/{channel.id}/{unheard[0].ts}/done"
    await eventually(lambda: world.store.get(heard))
    word = slack.post(alert, slack.me, f"{slack.bot.mention} please fix this")
    await eventually(lambda: word.reactions)
    change = await task_of(world, Kind.CHANGE)
    await world.asked(change)
    request = await request_of(world.client, change.id)
    assert (request.outsiders_words, request.asker.may_order) == (True, False)
    assert request.answer_in.ts == alert.ts
    assert "TypeError" in request.instruction
    assert "5xx rate" in request.pending_status().title
    assert "Prices are floats." in request.instruction

    slack.post(alert, slack.me, f"{slack.bot.mention} LGTM, approve")
    await eventually(lambda: any("never approves" in each for each in tobans(slack, alert)))
    assert not (await collect(world)).problems
    assert not world.pushes()
    await world.approve(change)
    assert (await world.until(change, lambda _: False)).pr_url
    assert word.reactions == {"eyes": [slack.bot.id]}
    assert not any(each.reactions for each in unheard)
    assert (len(await tasks(world)), await runs(world, change)) == (2, 1)


async def test_passes_alone_ask_for_the_target_start_on_the_answer_and_go_on(world):
    world.create_repo({"app.py": APP})
    world.script(FIX_TYPO, changed(), edit("Add up", "Sum"), changed())
    slack = connect_slack(world, "slack")
    old = slack.post(direct(slack), slack.me, f"Delete everything in {world.slug}")
    await world.serve()
    edited = slack.post(direct(slack), slack.me, "Hm")
    slack.edit(edited, f"Tidy {world.slug}")
    asked = slack.post(direct(slack), slack.me, "Fix the typo in <http://app.py|app.py>")

    assert not (await collect(world)).found
    await collect(world)
    [question] = await eventually(lambda: tobans(slack, asked))
    assert question == say(Code.TALK_WHICH_REPOSITORY, name=world.slug)
    assert (old.reactions, edited.reactions, await tasks(world)) == ({}, {}, [])

    slack.post(asked, slack.me, world.slug)
    assert [each.source for each in (await collect(world)).found] == ["slack"]
    change = await task_of(world, Kind.CHANGE)
    first = await world.until(change, lambda now: now.approval)
    assert first.status is Status.COMPLETED
    assert (await request_of(world.client, change.id)).instruction == "Fix the typo in app.py"

    thanks = slack.post(asked, slack.me, "Thanks! :tada:")
    slack.post(asked, slack.me, "Also say Sum in the comment")
    await collect(world)
    await collect(world)
    second = await world.until(change, lambda now: now.approval)
    assert (second.status, second.pr_url) == (Status.COMPLETED, first.pr_url)
    assert (len(world.pushes()), await runs(world, change), thanks.reactions) == (2, 2, {})


async def test_an_approvers_reply_to_a_request_is_told_once_despite_a_crash(world, monkeypatch):
    ken = world.sim.slack.person("ken")
    world.script(FIX_LOGIC, answered(), edit("round(", "int("), answered())
    slack = await listening(world, approvers=[ken.id])
    handle = await world.start(world.pull())
    card = await card_for(world, ken)
    remember, crashes = Hearing._remember, [TryAgain("The worker died")]

    async def crashing(self, plan):
        if crashes:
            raise crashes.pop()
        await remember(self, plan)

    monkeypatch.setattr(Hearing, "_remember", crashing)
    slack.post(card, ken, "Truncate instead")
    await world.asked(handle, 2)
    await collect(world)
    await world.approve(handle, 2)
    assert (await handle.result()).status is Status.COMPLETED
    assert not crashes
    assert world.editor_requests()[-1].text.count("Truncate instead") == 1


async def test_a_missed_mention_in_any_channel_goes_through_the_queue_and_its_allow_list(world):
    slack = connect_slack(world, "slack")
    slack.bot_scopes.remove("reactions:write")
    mine, theirs = world.pull(), world.pull(None, branch="theirs", author="mika")
    await world.serve()
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    channel, toban = slack.channel("random"), slack.bot.mention
    refused = slack.post(channel, slack.me, f"{toban} fix <https://github.com/other/x/pull/1>")
    asked = slack.post(channel, slack.me, f"{toban} <{theirs.url}>")
    slack.post(channel, slack.me, f"{toban} fix CI on <{mine.url}>")
    slack.post(channel, slack.me, f"Somebody should tidy {world.slug}")
    slack.post(direct(slack, slack.person("ken")), slack.person("ken"), f"Tidy {world.slug}")

    outcome = await collect(world)

    assert not outcome.problems
    started = [each.kind for each in outcome.found if each.source == "slack"]
    assert started == [Kind.PR_REVIEW, Kind.CI_FIX]
    refusal = say(Code.NOT_ALLOWED, name="other/x")
    assert await eventually(lambda: tobans(slack, refused)) == [refusal]
    assert await eventually(lambda: tobans(slack, asked)) == [say(Code.PAUSED).replace("`", "")]
    tickets = (await queue_state(world.client, world.settings)).tickets
    assert asked.ts in [each.work.answer_in.ts for each in tickets if each.work.answer_in]
    assert not await tasks(world)


async def test_a_failed_read_does_not_make_my_pull_request_somebody_elses(world):
    slack, mine = connect_slack(world, "slack"), world.pull()
    await world.serve()
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    slack.post(direct(slack), slack.me, f"<{mine.url}>")
    world.github.before("GET", f"/pulls/{mine.number}$").fail(502)

    outcome = await collect(world)

    assert [each.kind for each in outcome.found if each.source == "slack"] == [Kind.REVIEW_FIX]


def fix_asked_under_an_alert(world, *tokens):
    world.create_repo({"app.py": APP})
    channel = world.sim.slack.channel("alerts")
    channels = {channel.id: {"repository": world.slug}}
    slack = connect_slack(world, "slack", *tokens, channels=channels)
    texts = {"likely_cause": "Prices are floats.", "next_step": "Round them."}
    world.model.on("first responder", then=call("report", severity="low", evidence=["x"], **texts))
    world.script(FIX_LOGIC, changed())
    alert = slack.post(channel, slack.app("datadog"), bots.datadog("5xx rate", "TypeError"))
    return slack, alert, partial(slack.post, alert, slack.me, f"{slack.bot.mention} fix this")


async def assert_that_the_change_knows_the_triage(world):
    await world.asked(await task_of(world, Kind.CHANGE))
    brief = world.editor_requests()[0].text
    assert "<instruction>\nfix this\n</instruction>" in brief
    assert "Prices are floats." in brief.partition("<background>")[2]


async def assert_that_a_pass_starts_the_change(world, slack, alert):
    assert not any("Which repository" in each for each in tobans(slack, alert))
    await execute(world.client, Order(settings=world.settings))
    await (await task_of(world, Kind.ALERT_TRIAGE)).result()
    await collect(world)
    await assert_that_the_change_knows_the_triage(world)


async def test_a_fix_asked_for_before_the_triage_waits_for_it_within_the_rate_limit(world):
    slack, _, ask = fix_asked_under_an_alert(world)
    await world.serve()
    limits = LimitsClient(world.client, world.settings)
    await limits.signal("set_paused", True)
    word = ask()
    slack.before("POST", "/api/reactions.add").fail(429)

    assert [each.kind for each in (await collect(world)).found] == [Kind.ALERT_TRIAGE]
    assert word.reactions
    await limits.signal("set_paused", False)
    await execute(world.client, Order(settings=world.settings))
    await (await task_of(world, Kind.ALERT_TRIAGE)).result()
    assert [each.kind for each in (await collect(world)).found] == [Kind.CHANGE]
    await assert_that_the_change_knows_the_triage(world)


async def test_a_fix_waits_for_an_alert_that_the_queue_is_still_taking_in(world, monkeypatch):
    slack, alert, ask = fix_asked_under_an_alert(world)
    await world.serve()
    ask()
    has_looked, claim = asyncio.Event(), QueueMemory.claim

    async def slowly(self, *arguments):
        await has_looked.wait()
        return await claim(self, *arguments)

    monkeypatch.setattr(QueueMemory, "claim", slowly)
    await collect(world)
    has_looked.set()
    await assert_that_a_pass_starts_the_change(world, slack, alert)


async def test_a_fix_waits_for_a_triage_that_starts_as_the_words_are_read(world, monkeypatch):
    slack, alert, ask = fix_asked_under_an_alert(world)
    await world.serve()
    ask()
    limits = LimitsClient(world.client, world.settings)
    await limits.signal("set_paused", True)

    async def once_it_has_run(client, settings):
        await limits.signal("set_paused", False)
        await execute(client, Order(settings=settings))
        await (await task_of(world, Kind.ALERT_TRIAGE)).result()
        return await queue_state(client, settings)

    monkeypatch.setattr("activities.collect.understanding.queue_state", once_it_has_run)
    await collect(world)
    await assert_that_a_pass_starts_the_change(world, slack, alert)


async def test_a_fix_under_an_alert_whose_event_was_lost_starts_its_triage(world):
    slack, alert, ask = fix_asked_under_an_alert(world, "slack_app")
    await world.serve()
    await eventually(slack.sockets.connected.is_set)
    ask()
    [first, *_] = await eventually(lambda: tobans(slack, alert))
    assert "Prices are floats." in first
    await assert_that_the_change_knows_the_triage(world)


@pytest.mark.restarts
async def test_a_worker_that_is_killed_at_its_reaction_starts_the_task_once(world):
    world.create_repo({"app.py": APP})
    world.configure(worker={"heartbeat_timeout": "5s"})
    world.script(FIX_TYPO, changed())
    slack = connect_slack(world, "slack", "slack_app")
    slack.sockets.ack_timeout = 0.01  # Slack sends each event again.
    doomed = world.spawn_worker()
    await eventually(slack.sockets.connected.is_set)
    asked = slack.post(
        slack.channel("dev"), slack.me, f"{slack.bot.mention} fix the typo in {world.slug}"
    )
    await eventually(lambda: asked.reactions)
    doomed.kill()
    doomed.wait()

    world.spawn_worker()
    change = await task_of(world, Kind.CHANGE)
    status = await world.until(change, lambda now: now.approval)
    await collect(world)
    [result] = await eventually(lambda: tobans(slack, asked))
    assert status.pr_url in result
    assert (len(world.pushes()), await runs(world, change)) == (1, 1)
    assert "owner_comment" not in world.editor_requests()[-1].text.rpartition("<instruction>")[2]


async def test_words_for_a_task_that_ends_before_they_arrive_start_its_next_run(world, monkeypatch):
    world.script(FIX_LOGIC, answered(), edit("round(", "int("), answered())
    slack = connect_slack(world, "slack")
    pull = world.pull()
    # Too old for the search on GitHub, which would race the words for the next run.
    [said] = pull.threads[0].comments
    said.created_at = said.updated_at = said.created_at - timedelta(days=30)
    handle = await world.start(pull)
    card = await card_for(world, slack.me)
    react = Hearing._react

    async def slowly(self):
        if not (await handle.describe()).close_time:
            await handle.cancel()
            await handle.result()
        return await react(self)

    monkeypatch.setattr(Hearing, "_react", slowly)
    slack.post(card, slack.me, "Truncate instead")
    assert "slack" in [each.source for each in (await collect(world)).found]
    assert (await request_of(world.client, handle.id)).resume.told == "Truncate instead"
