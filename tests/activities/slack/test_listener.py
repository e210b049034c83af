import asyncio

from activities.environment import Environment
from activities.slack.client import SlackClient
from activities.slack.listener import Listener
from tests.support.waiting import eventually


async def test_it_acknowledges_however_slow_the_work_and_outlives_every_fault(slack):
    heard, released = [], asyncio.Event()

    async def on_event(event):
        heard.append(event["text"])
        await released.wait()
        raise RuntimeError("A handler's fault")

    channel = slack.channel("reviews")
    slack.before("POST", "/api/apps.connections.open").fail(503)
    async with Listener(SlackClient(Environment()), on_event, on_event).listening():
        for count, reason in enumerate(["refresh_requested", None, None], 1):
            await eventually(slack.sockets.connected.is_set)
            slack.post(channel, slack.me, f"Number {count}")
            await eventually(lambda count=count: len(heard) == count)
            await eventually(slack.sockets.envelopes[-1].acknowledged.is_set)
            released.set()
            slack.disconnect(reason)
    assert heard == ["Number 1", "Number 2", "Number 3"]
