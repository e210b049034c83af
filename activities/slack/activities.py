"""The activities that write to Slack."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity

from activities.contracts.slack import Slack, SlackPost
from activities.repeat import let_earlier_write_show
from activities.secrets import redact
from activities.slack.client import SlackClient
from activities.slack.posting import Place, find_channel
from activities.store import Store
from domain.remote.blocks import rich_texts
from domain.remote.wording import Words
from domain.slack_thread import SlackThread

_MOST_MESSAGES = 5


@dataclass
class SlackActivities(Slack):
    slack: SlackClient
    store: Store
    write_lag: timedelta

    @activity.defn
    async def ensure_slack_post(self, post: SlackPost) -> None:
        parts = rich_texts(redact(await self.store.read_text(post.text)))
        messages = [[part] for part in parts[:_MOST_MESSAGES]]
        if left_out := len(parts) - len(messages):
            messages[-1] += rich_texts(Words.TEXT_CUT.say(post.language, count=left_out))
        place = await self._place(post.to)
        await let_earlier_write_show(self.write_lag)
        for number, blocks in enumerate(messages):
            ts = await place.ensure_posted(f"{post.key}#{number}", blocks, post.since)
            place = Place(self.slack, place.channel, place.thread or ts)

    async def _place(self, to: SlackThread | str) -> Place:
        if isinstance(to, SlackThread):
            return Place(self.slack, to.channel, to.ts)
        return Place(self.slack, await find_channel(self.slack, to))
