"""A watched channel, for tests that go from Slack to the queue."""

import uuid

from domain.intake.look import LOOK, Collected, LookRequest
from simulator.slack import bots
from tests.support.remote import connect_slack

NOTIFY = bots.ReviewNotify("ja")
# Tasks of another installation get their rows, and cost no work here.
ELSEWHERE = "elsewhere"


class Reviews:
    def __init__(self, world, *tokens, **channel):
        self.world, self.channel = world, world.sim.slack.channel("reviews")
        self.slack = connect_slack(world, "slack", *tokens, channels={self.channel.id: channel})
        self.app, self.mika = self.slack.app("review-notify"), self.slack.person("mika")

    def announce(self, pull, *, to="", ago=None):
        request = NOTIFY.request(pull.url, pull.title, self.mika, to)
        return self.slack.post(self.channel, self.app, request, ago=ago)

    def reply(self, thread, content=None, *, ago=None):
        return self.slack.post(thread, self.app, content or NOTIFY.commented("mika"), ago=ago)


async def start_collect(world):
    return await world.client.start_workflow(
        LOOK,
        LookRequest(settings=world.settings),
        id=uuid.uuid4().hex,
        task_queue=world.settings.task_queue,
        result_type=Collected,
    )


async def collect(world):
    await world.serve()
    return await (await start_collect(world)).result()


def found(outcome):
    return sorted((each.kind, each.title) for each in outcome.found)
