"""A task that was asked for in Slack answers there."""

from activities.queue.inbox import InboxActivities
from activities.slack.topics import topic_of
from domain.queue.trigger import Trigger
from domain.slack.thread import SlackThread
from tests.support.remote import buttons, connect_slack, delivered, read
from tests.support.waiting import eventually
from tests.support.world import FIX_LOGIC, answered


def asking(slack, channel, person=None):
    message = slack.post(channel, person or slack.me, "Please see to it")
    return message, SlackThread(channel=channel.id, ts=message.ts)


async def test_a_channel_gets_the_result_and_the_diff_goes_to_the_direct_messages(world):
    slack = connect_slack(world, "slack")
    world.script(FIX_LOGIC, answered())
    asked, thread = asking(slack, slack.channel("dev"))

    await world.approve(handle := await world.start(pull := world.pull(), answer_in=thread))
    await handle.result()
    await delivered(world, handle)

    [result], [card] = asked.replies, slack.dms()
    assert pull.url in read(result)
    assert ("round(sum" in read(card), "round(sum" in read(result)) == (True, False)
    assert (await topic_of(world.store, thread)).tasks == (handle.id,)


async def test_a_direct_thread_gets_the_card_and_even_an_ending_that_asks_nothing(world):
    slack = connect_slack(world, "slack")
    world.script(FIX_LOGIC, answered())
    asked, thread = asking(slack, slack.workspace.direct(slack.bot, slack.me))

    handle = await world.start(world.pull(), answer_in=thread)
    [card] = await eventually(lambda: list(asked.replies))
    assert buttons(card.content["blocks"])
    await handle.cancel()
    await handle.result()
    await delivered(world, handle)

    assert slack.dms() == [asked, *asked.replies]
    assert f"toban retry {handle.id}" in read(asked.replies[1])


async def test_the_owner_hears_once_of_what_is_left_whoever_has_asked(world):
    ken = world.sim.slack.person("ken")
    slack = connect_slack(world, "slack", approvers=[world.sim.slack.me.id, ken.id])
    for person, owner_has in ((ken, 1), (slack.me, 2)):
        pull = world.pull(files={"payments/refund.py": "a = 1\nb = 2\n"}, branch=person.name)
        asked, thread = asking(slack, slack.workspace.direct(slack.bot, person), person)

        await (handle := await world.start(pull, answer_in=thread)).result()
        await delivered(world, handle)

        assert ["--allow-high-risk" in read(each) for each in asked.replies] == [True]
        assert len([each for each in slack.dms() if each.author == slack.bot]) == owner_has


async def test_a_deleted_card_is_shown_again_before_its_reminder(world):
    slack = connect_slack(world, "slack")
    world.configure(approval={"remind_every": "1s"})
    world.script(FIX_LOGIC, answered())
    handle = await world.start(world.pull())

    def cards():
        return [each for each in slack.dms() if buttons(each.content.get("blocks", ()))]

    slack.delete((await eventually(cards))[0])
    assert len(await eventually(cards)) == 1
    await handle.cancel()
    await handle.result()


async def test_the_queue_answers_for_a_task_that_was_terminated(world):
    slack = connect_slack(world, "slack")
    world.script(FIX_LOGIC, answered())
    asked, thread = asking(slack, slack.channel("dev"))
    request = world.request(pull := world.pull(), answer_in=thread)
    await world.serve()
    inbox = InboxActivities(world.client, world.settings, world.store)
    await inbox.hand_over([Trigger.asking_for(request, ["a word"], "Totals", pull.url)])
    await world.asked(handle := world.client.get_workflow_handle(request.task_id))

    await handle.terminate()
    await world.client.get_workflow_handle(f"queue/{world.scope}").execute_update("catch_up")

    [result] = await eventually(lambda: list(asked.replies))
    assert f"toban retry {handle.id}" in read(result)
