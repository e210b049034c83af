"""Approvals and notices in Slack, with the manifest's scopes and no others."""

import asyncio
import copy
from contextlib import asynccontextmanager

import pytest
from temporalio.client import Client

import worker
from activities.environment import Environment
from domain.tasks.task import Decision, Status
from tests.support.remote import buttons, connect_slack, delivered, read
from tests.support.waiting import eventually
from tests.support.world import FIX_LOGIC, answered, edit


@asynccontextmanager
async def another_worker(world):
    """With a connection of its own: Temporal allows one worker a queue on each."""
    address = world.client.service_client.config.target_host
    client = await Client.connect(address, data_converter=world.client.data_converter)
    async with worker.serve(client, world.settings, Environment()):
        yield


def cards(slack, person=None):
    return [message for message in slack.dms(person) if "Digest: " in read(message)]


async def test_only_an_approvers_first_click_on_the_current_diff_counts(world):
    ken = world.sim.slack.person("ken")
    slack = connect_slack(world, "slack", "slack_app", approvers=[world.sim.slack.me.id, ken.id])
    await world.serve()
    # The task's settings still list somebody whom the worker's no longer do.
    former = slack.person("former")
    world.configure(slack={"approvers": [slack.me.id, ken.id, former.id]})
    told = slack.workspace.ephemeral
    world.script(FIX_LOGIC, answered(), edit("round(", "int("), answered())
    pull = world.pull(title="Totals <!channel> @here")
    handle = await world.start(pull)
    [first] = await eventually(lambda: cards(slack, ken))
    assert "+    return round(sum(prices))" in read(first)
    assert "Totals <!channel> @here" in read(first)
    assert not slack.pinged(first)
    not_refreshed = copy.copy(first)

    await eventually(slack.sockets.connected.is_set)
    [formers] = await eventually(lambda: cards(slack, former))
    slack.click(formers, former, "Approve")
    await eventually(lambda: told)
    assert "not one of Toban's approvers" in told.pop()[1]

    await eventually(lambda: cards(slack))  # Or the owner's two cards may swap places.
    await handle.signal("reject", Decision(by="cli", comment="Truncate instead."))
    await eventually(lambda: "Sent back for changes by cli" in read(first))
    [second] = await eventually(lambda: cards(slack, ken)[1:])
    slack.click(not_refreshed, ken, "Approve")
    await eventually(lambda: told)
    assert "already closed" in told.pop()[1]
    assert not world.pushes()

    slack.click(second, ken, "Approve", times=2)
    assert (await handle.result()).status is Status.COMPLETED
    await delivered(world, handle)
    await eventually(lambda: told)
    assert [(who, "already closed" in text) for who, text in told] == [(ken, True)]
    assert len(world.pushes()) == 1
    assert "int(sum" in pull.read("app.py")
    for person in (slack.me, ken):
        _, last = slack.dms(person)
        assert read(last).endswith("Approved by ken")
        assert not buttons(last.content["blocks"])


async def test_a_task_ends_with_no_slack_worker_and_its_messages_come_later_and_once(world):
    slack = connect_slack(world)
    world.script(FIX_LOGIC, answered("for_owner", "fixed"))
    pull = world.pull()
    pull.comment_on_line("mika", "app.py", 3, "Round it.")
    handle = await world.start(pull)
    await world.approve(handle)
    assert (await handle.result()).status is Status.COMPLETED
    assert not slack.requests

    world.connect("slack")
    slack.before("POST", "/api/conversations.open", times=2).fail(503)
    slack.after("POST", "/api/chat.postMessage", times=2).drop()
    async with another_worker(world):
        await delivered(world, handle)
    card, notice = sorted(map(read, slack.dms()))
    assert card.endswith("Approved")
    assert "These are yours to decide: http" in notice


async def test_reminders_expiry_cancellation_and_rejection_show_in_japanese(world):
    slack = connect_slack(world, "slack", "slack_app")
    world.configure(language="ja", approval={"remind_every": "1s"})
    world.script(FIX_LOGIC, answered())
    pull = world.pull()

    async def card_of_a_new_run():
        before = len(slack.dms())
        handle = await world.start(pull)
        [card] = await eventually(lambda: [m for m in slack.dms()[before:] if "+++" in m.text])
        return handle, card

    async def notices_of(handle):
        assert (await handle.result()).status is Status.SKIPPED
        await delivered(world, handle)
        return [read(each) for each in slack.dms() if "スキップしました" in each.text]

    handle, card = await card_of_a_new_run()
    await eventually(lambda: card.replies)
    assert read(card.replies[0]).startswith("リマインド")
    await handle.cancel()
    assert not await notices_of(handle)
    assert read(card).endswith("タスクはキャンセルされました")

    handle, card = await card_of_a_new_run()
    slack.click(card, slack.me, "却下")
    assert not await notices_of(handle)
    assert read(card).endswith("却下されました（owner）")

    world.configure(approval={"expire_after": "0.5s"})
    handle, card = await card_of_a_new_run()
    [notice] = await notices_of(handle)
    assert "0.5s 以内に承認されませんでした" in notice
    assert f"やり直すには toban retry {handle.id} を実行" in notice
    assert read(card).endswith("期限が切れました")
    assert not world.pushes()


@pytest.mark.restarts
async def test_a_worker_killed_just_after_posting_leaves_one_card(world):
    slack = connect_slack(world, "slack")
    world.configure(worker={"heartbeat_timeout": "4s"})
    world.script(FIX_LOGIC, answered())
    posted = slack.after("POST", "/api/chat.postMessage").hold()
    doomed = world.spawn_worker()
    handle = await world.start(world.pull())
    await asyncio.to_thread(posted.wait, 180)
    doomed.kill()
    posted.drop()
    await handle.terminate()

    world.connect("slack_app")
    async with another_worker(world):
        await eventually(slack.sockets.connected.is_set)
        slack.click(slack.dms()[0], slack.me, "Approve")
        await delivered(world, handle)
        await eventually(lambda: slack.workspace.ephemeral)
    [card] = slack.dms()
    assert read(card).endswith("The task has ended")


async def test_the_owner_hears_of_a_card_that_slack_refuses(world, toban):
    slack = connect_slack(world, "slack", approvers=[world.sim.slack.me.id, "U0NOBODY00"])
    await world.serve()
    world.script(FIX_LOGIC, answered())
    handle = await world.start(world.pull())

    [told] = await eventually(lambda: [m for m in slack.dms() if "not delivered" in read(m)])
    for words in ("U0NOBODY00", "user_not_found", f"toban show {handle.id}"):
        assert words in read(told)
    # A card that is deleted before its evidence arrives is rightly posted again.
    [card] = await eventually(lambda: [m for m in cards(slack) if "no test runs" in read(m)])
    slack.delete(card)
    await world.approve(handle)
    await handle.result()
    await delivered(world, handle)
    assert [each for each in slack.dms() if not each.deleted] == [told]
    problems = (await toban.alongside("status", "--json")).json["problems"]
    assert "slack_refused" in [each["code"] for each in problems]
