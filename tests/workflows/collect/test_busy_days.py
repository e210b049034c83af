"""500 seeded messages, with rate limits, an outage of Notion and a worker that is killed."""

import asyncio
import random
from collections import Counter

import pytest

import worker
from activities.environment import Environment
from simulator.slack import bots
from tests.support.collect import ELSEWHERE, Reviews, found, start_collect
from tests.support.queue import QueueRig
from tests.support.waiting import eventually
from tests.support.world import FIX_TYPO, answered

MESSAGES = 500
HOUR = 3600
ALERTS = {"Disk": bots.datadog, "Errors": bots.alertmanager, "Latency": bots.cloudwatch}


class Days:
    """Writes the messages, and notes by its own reckoning which rows they call for."""

    def __init__(self, world):
        self.world, self.random = world, random.Random(3)
        self.reviews = Reviews(world, "slack_user", scope=ELSEWHERE)
        self.slack, self.mika = self.reviews.slack, self.reviews.mika
        self.shared, self.own = self.reviews.channel, self.slack.channel("own")
        world.configure(slack={"channels": {"own": {}}})
        self.team = self.slack.group("backend", self.slack.me)
        self.posted, self.expected, self.threads = 0, Counter(), []

    def post(self, to, content, by=None):
        # Oldest first, over the last twenty hours.
        ago = 20 * HOUR * (1 - self.posted / (MESSAGES + 5))
        self.posted += 1
        return self.slack.post(to, by or self.reviews.app, content, ago=ago)

    def write(self):
        stories = [self.feedback, self.review] * 4 + [self.answered, self.not_mine, self.merged]
        scripts = [story(f"pull-{index}", self.shared) for index, story in enumerate(stories)]
        scripts += [self.feedback(f"own-{index}", self.own) for index in range(2)]
        scripts += [self.alerts(name) for name in ALERTS]
        while self.posted < MESSAGES:
            if scripts and self.random.random() < 0.4:
                script = self.random.choice(scripts)
                if next(script, None) is None:
                    scripts.remove(script)
            else:
                self.noise()
        assert not scripts

    def noise(self):
        me, pick = self.slack.me.mention, self.random.choice
        texts = ["Lunch?", f"{me} thanks!", "<!channel> [FIRING:1] a joke", "了解です", "x" * 5000]
        texts.append(f"{me} https://github.com/other/repo/pull/{self.random.randint(1, 3)}")
        self.post(
            pick([self.shared] * 3 + [self.own, pick(self.threads or [self.own])]),
            pick(texts),
            self.mika,
        )

    def opening(self, pull, channel, to=""):
        notify = bots.ReviewNotify(self.random.choice(["ja", "en"]))
        thread = self.post(channel, notify.request(pull.url, pull.title, self.mika, to))
        self.threads.append(thread)
        return notify, thread

    def feedback(self, name, channel):
        pull = self.world.pull(branch=name, title=name)
        self.expected["review_fix", name] += 1
        notify, thread = self.opening(pull, channel, self.team.mention)
        routes = [
            lambda: self.post(thread, notify.commented("mika")),
            lambda: self.post(thread, notify.changes_requested("mika")),
            lambda: self.slack.react(self.post(thread, "Notes", self.mika), self.mika, "💬"),
            lambda: self.post(channel, bots.github_app(pull.url, name, "mika", "commented")),
        ]
        for route in self.random.sample(routes, self.random.randint(1, 3)):
            yield True
            route()

    def review(self, name, channel):
        pull, me = self.world.pull(None, branch=name, title=name, author="mika"), self.slack.me
        self.expected["pr_review", name] += 1
        notify, thread = self.opening(pull, channel)
        routes = [
            lambda: self.post(thread, notify.assigned(me)),
            lambda: self.post(thread, notify.reminder(me)),
            lambda: self.post(channel, f"{self.team.mention} {pull.url}", self.mika),
            lambda: self.post(channel, bots.github_app(pull.url, name, "mika", "opened", (me,))),
        ]
        for route in self.random.sample(routes, self.random.randint(1, 3)):
            yield True
            route()

    def answered(self, name, channel):
        notify, thread = self.opening(self.world.pull(None, branch=name), channel)
        yield self.post(thread, notify.commented("mika"))

    def not_mine(self, name, channel):
        notify, thread = self.opening(self.world.pull(branch=name, author="mika"), channel)
        yield self.post(thread, notify.assigned(self.mika))
        yield self.post(thread, notify.commented("mika"))

    def merged(self, name, channel):
        pull = self.world.pull(branch=name, files={"other.py": "a = 1\nb = 2\n"})
        pull.merge()
        notify, thread = self.opening(pull, channel)
        yield self.post(thread, notify.commented("mika"))
        yield self.post(thread, notify.merged())

    def alerts(self, name):
        firing = False
        for _ in range(20):
            recovered = self.random.random() < 0.12
            self.expected["alert_triage", name] += not (firing or recovered)
            firing = not recovered
            yield self.post(self.shared, ALERTS[name](name, "Details", recovered=recovered))


@pytest.mark.restarts
async def test_500_mixed_messages_yield_exactly_the_expected_tasks(world):
    days, rig = Days(world), await QueueRig(world).with_board()
    days.write()
    slack, notion = days.slack, world.sim.notion
    world.script(FIX_TYPO, answered())
    world.configure(worker={"heartbeat_timeout": "5s"})
    slack.behaviour.page_size, slack.limits.window = 15, 1
    limited = slack.before("POST", "/conversations", chance=0.15, times=5, seed=3).fail(429)
    midway = slack.before(
        "POST", "history", where=lambda call: call.body.count(b"cursor=") and limited.hits
    ).hold()

    with notion.outage():
        doomed = world.spawn_worker()
        first = await start_collect(world)
        await asyncio.to_thread(midway.wait, 120)
        doomed.kill()
        midway.drop()
        async with worker.serve(world.client, world.settings, Environment()):
            assert (await first.result()).problems == ()
            await eventually(lambda: len(world.pushes()) == 2)
    assert rig.rows() == []

    async with worker.serve(world.client, world.settings, Environment()):
        assert found(await (await start_collect(world)).result()) == []
        await rig.execute()
        await eventually(
            lambda: (
                [row["status"] for row in rig.rows() if row["scope"] == world.scope]
                == ["completed"] * 2
            )
        )
        await eventually(lambda: len(rig.rows()) >= days.expected.total())

    rows = Counter((row["kind"], row["title"].partition(" |")[0]) for row in rig.rows())
    assert rows == days.expected
    assert sum(len(slack.messages(each)) for each in (days.shared, days.own)) == MESSAGES
    assert (limited.hits, len(world.pushes())) == (5, 2)
