"""A queue and its board, for tests."""

from dataclasses import replace

from activities.contracts.queue import Order
from activities.environment import Environment
from activities.notion.setup import ensure_board
from activities.queue.inbox import InboxActivities
from activities.queue.messages import execute, queue_state
from domain.github.repository import PullRequestRef
from domain.queue.trigger import Trigger
from domain.tasks.task import Kind
from tests.support.waiting import eventually

STATUSES = ("pending", "in_progress", "completed", "skipped")
BARE_BOARD = {
    "Name": "title",
    "Status": ("status", *STATUSES),
    "PR URL": "url",
    "Risk Level": ("select", "Low", "Medium", "High"),
}


def feedback(slug, number, *keys, **fields):
    ref = PullRequestRef(slug=slug, number=number)
    defaults = {
        "kind": Kind.REVIEW_FIX,
        "title": f"Pull {number}",
        "link": f"https://github.com/{slug}/pull/{number}",
    }
    return Trigger(keys=keys or (str(ref),), pull_request=ref, **defaults | fields)


def alert(key, fingerprint="disk", **fields):
    return Trigger(
        keys=(key,),
        kind=Kind.ALERT_TRIAGE,
        title=f"{fingerprint} is full",
        instruction=f"{fingerprint} is at 99%",
        fingerprint=fingerprint,
        **fields,
    )


class QueueRig:
    def __init__(self, world):
        self.world, self.notion = world, world.sim.notion

    async def with_board(self, columns=None):
        self.world.connect("notion")
        self.notion.limits.window = 0
        if columns:
            self.board = self.notion.board(columns)
        else:
            await ensure_board(Environment(), self.world.settings, self.notion.page().id)
            self.board = self.notion.boards[-1]
        self.world.configure(notion={"database": self.board.url})
        return self

    async def hand_over(self, *triggers):
        world = self.world
        inbox = InboxActivities(world.client, world.settings, world.store)
        return await inbox.hand_over(list(triggers))

    async def execute(self, **fields):
        await self.world.serve()
        order = Order(settings=self.world.settings, ui_url="http://localhost:8233", **fields)
        return await execute(self.world.client, order)

    async def tickets(self):
        return (await queue_state(self.world.client, self.world.settings)).tickets

    async def emptied(self):
        async def is_empty():
            state = await queue_state(self.world.client, self.world.settings)
            return not state.tickets and not state.arrivals

        await eventually(is_empty)

    def rows(self):
        return self.notion.rows(self.board)

    async def row_with(self, **values):
        def look():
            return next((row for row in self.rows() if values.items() <= row.items()), None)

        return await eventually(look)


def changed(ticket, **changes):
    """A ticket with changes to its own fields, or to those of its row."""
    of_row = {name: changes.pop(name) for name in list(changes) if hasattr(ticket.row, name)}
    return replace(ticket, row=replace(ticket.row, **of_row), **changes)
