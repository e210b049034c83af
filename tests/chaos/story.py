"""One task's story: what people do around it, and what it must leave behind."""

import asyncio
import re
import string
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from temporalio.service import RPCError

from activities.tasks import start_task, status_of
from domain.github.repository import PullRequestRef, Repository
from domain.settings import Settings
from domain.tasks.steering import Told
from domain.tasks.task import Decision, Kind, Status
from tests.chaos.stage import READ_LAG, eventually
from tests.support.remote import buttons
from tests.support.world import APP, merged


@dataclass
class Outcome:
    """The defaults describe a task that completes and writes nothing."""

    status: Status | None = Status.COMPLETED
    """None for a story that needs no task."""
    reason: str = ""
    commits: int = 0
    pushes: int | None = None
    """None if the commits say enough."""
    pulls: int = 0
    replies: int = 0
    comments: int = 0
    reviews: int = 0
    findings: int = 0
    reruns: int = 0
    cards: int = 0
    posts: int = 0
    """In a Slack channel or thread."""
    reactions: int = 0
    """To what the owner has said in Slack."""
    row: bool = False
    """Whether it must have one. None may have two."""


@dataclass(eq=False)
class Story:
    stage: object
    name: str
    number: int
    due: Outcome = field(default_factory=Outcome)
    task_id: str | None = None
    pull: object = None
    thread: object = None
    """The Slack message under which the task answers."""
    words: list = field(default_factory=list)
    """What the owner has said to Toban in Slack."""
    started_by: str | None = None
    """The id of the task that starts this one."""
    local: object = None
    """The folder of a local repository."""
    human_commits: list[str] = field(default_factory=list)
    wrongs: list[str] = field(default_factory=list)
    """What the plot itself has found amiss."""
    asked_instead: bool = False
    told: bool = False

    def __post_init__(self):
        self.world, self.slack = self.stage.world, self.stage.sim.slack
        self.repo = self.world.repo
        # In all of its texts, so that no two tasks ask the model the same. Digits would not do:
        # alerts that differ only in a number are one alert.
        letters = str.maketrans(string.digits, "ghjkmnpqvw")
        self.tag = f"zz{self.number:04}".translate(letters)

    def __str__(self):
        return f"{self.name} ({self.task_id or self.tag})"

    def expect(self, *ending, **counts):
        self.due = Outcome(*ending, **counts)

    def require(self, holds, what):
        if not holds:
            self.wrongs.append(what)

    def use_own_repo(self, owner, files=None):
        self.repo = self.world.github.create_repo(f"{owner}/{self.tag}", files)
        self.repo.add_collaborator("mika", "write")

    def owns(self, branch):
        """In its repository."""
        return self.tag in f"{self.repo.slug} {branch}"

    def opened_pulls(self):
        """By Toban. People open those of `pull` and of others' branches."""
        pushed = {push.branch for push in self.repo.pushes if push.over_http}
        return [
            each
            for each in self.repo.pulls
            if each is not self.pull and each.branch in pushed and self.owns(each.branch)
        ]

    def open_pull(self, kind=Kind.REVIEW_FIX, files=None, **options):
        """With one comment, if it is to be fixed."""
        files = files or {"app.py": f"{APP}# {self.tag}\n"}
        self.pull = self.repo.open_pull(self.tag, files, title=self.tag, **options)
        if kind is Kind.REVIEW_FIX:
            comment = f"Please see to {self.tag}."
            said = self.pull.comment_on_line("mika", next(iter(files)), 2, comment).comments[0]
            # Too old for the search on GitHub to start a task before the story does.
            said.created_at = said.updated_at = said.created_at - timedelta(days=30)
        self.human_commits.append(self.pull.head_sha)
        self.task_id = kind and f"{kind}/{self.repo.slug}/{self.pull.number}"
        return self.pull

    def script(self, *replies):
        self.world.script(*replies, when=self.tag)

    def announce(self, reply=None):
        """In Slack, as the review bot does."""
        reviews = self.stage.reviews
        reviews.reply(reviews.announce(self.pull), reply)

    def say(self, place, text):
        """To Toban, as its owner."""
        self.words.append(self.slack.post(place, self.slack.me, f"{self.slack.bot.mention} {text}"))
        return self.words[-1]

    def settings_with(self, **tables):
        now = self.world.settings.model_dump(mode="json", exclude_unset=True)
        return Settings.model_validate(merged(now, tables))

    async def start(self, request=None, *, settings=None, ticket=None, **fields):
        """As from the command line, by a person who has seen the pull request's comments."""
        await asyncio.sleep(READ_LAG)
        slug = self.repo.slug
        ref = self.pull and PullRequestRef(slug=slug, number=self.pull.number)
        fields = {"repository": Repository(slug=slug), "pull_request": ref} | fields
        request = request or self.world.request(self.pull, **fields)
        request = request.model_copy(update={"settings": settings or request.settings})
        self.task_id = request.task_id

        async def started():
            return await self.status() or await start_task(
                self.stage.client, request, ticket=ticket
            )

        await eventually(started)

    async def status(self):
        """Like any command, it sees nothing of a migration that is under way."""
        while True:
            await self.stage.up_to_date.wait()
            now = await status_of(self.stage.client, self.task_id)
            if self.stage.up_to_date.is_set():
                return now

    async def until(self, condition):
        """Its status once the condition holds, or once it has ended."""

        async def look():
            now = await self.status()
            return now and (now.status.ended or condition(now)) and now

        return await eventually(look)

    async def asked(self):
        return (await self.until(lambda now: now.approval)).approval

    async def failed(self, *summaries):
        """Whether an activity with one of these summaries has failed for good."""
        listing = partial(self.stage.client.list_workflows, f"WorkflowId = '{self.task_id}'")

        async def runs():
            return [each.run_id async for each in listing()]

        return any([await self._failed_in(run, summaries) for run in await eventually(runs)])

    async def _failed_in(self, run_id, summaries):
        handle = self.stage.client.get_workflow_handle(self.task_id, run_id=run_id)
        events = (await eventually(handle.fetch_history)).events
        scheduled = {
            each.activity_task_failed_event_attributes.scheduled_event_id
            or each.activity_task_timed_out_event_attributes.scheduled_event_id
            for each in events
        }
        decode = self.stage.client.data_converter.decode
        named = [each.user_metadata.summary for each in events if each.event_id in scheduled]
        return bool(set(await decode([each for each in named if each.data])) & set(summaries))

    async def approve(self, how):
        """Again every few seconds, as a person would whose approval has no effect."""
        while request := await self.asked():
            await how(request)
            await asyncio.sleep(3)

    async def approve_if_faults_made_it_ask(self):
        """Toban rightly asks if three tries at the trust record, or at a missing test, fail."""
        steps = ("Look for reverts", "Read today's trust", "editor: think", "risk: think")
        if await self.asked() and await self.failed(*steps):
            self.due.cards, self.asked_instead = 1, True
            await self.approve(self.by_signal)

    async def send_back(self, text):
        """The first request, as often as it takes."""
        handle = self.stage.client.get_workflow_handle(self.task_id)
        while (request := await self.asked()) and request.number == 1:
            with suppress(RPCError):
                await handle.signal("tell", Told(text=text, id="1"))
            await asyncio.sleep(3)

    async def by_signal(self, request, **edits):
        async def sent():
            if not (await self.status()).status.ended:
                handle = self.stage.client.get_workflow_handle(self.task_id)
                await handle.signal("approve", Decision(digest=request.digest, **edits))
            return True

        await eventually(sent)

    async def by_button(self, _):
        for card in self.direct_messages():
            if buttons(card.content["blocks"]):
                with suppress(ConnectionError, LookupError):
                    self.slack.click(card, self.slack.me, "Approve")

    def direct_messages(self):
        mine = re.compile(rf"{re.escape(self.task_id or self.tag)}(?![\w/-])")
        return [each for each in self.slack.dms() if mine.search(each.text)]

    async def tell(self, plot):
        await plot(self)
        if self.task_id:
            await self.until(lambda _: False)
        self.told = True
        # Every pass reads each one that is open.
        for pull in filter(None, (self.pull, *self.opened_pulls())):
            asyncio.get_running_loop().call_later(60, pull.close)
