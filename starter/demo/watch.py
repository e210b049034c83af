"""A watched pull request goes from red to green."""

import asyncio

from activities.watch.book import WatchBook, WatchEntry
from activities.watch.schedule import apply_watches, look_now
from domain.github.repository import PullRequestRef
from domain.watch.journal import WatchEvent
from domain.watch.text import describe
from simulator import Simulator
from simulator.model import call
from starter import output
from starter.demo.stage import DemoStage

_REF = PullRequestRef(slug="acme/handbook", number=1)
_CHECK = "! grep -n recieve *.md"
_PATIENCE_SECONDS = 120


class WatchScene:
    settings = f'[watch]\nevery = "1s"\n\n[repos."{_REF.slug}"]\nchecks.lint = "{_CHECK}"'

    def arrange(self, sim: Simulator) -> None:
        repo = sim.github.create_repo(_REF.slug, ci=_CHECK)
        page = {"welcome.md": "You recieve a laptop on your first day.\n"}
        repo.open_pull("welcome", page, title="Add a welcome page")
        message = "Correct a spelling"
        sim.model.on(
            "<ci_log>",
            str(_REF),
            replies=[
                call("edit", file_path="welcome.md", old_string="recieve", new_string="receive")
            ],
            then=call("report", summary=f"{message}.", commit_message=message),
        )

    async def play(self, stage: DemoStage) -> None:
        session = stage.session
        book = WatchBook(session.store, session.settings)
        output.progress(f"\n$ toban watch {_REF}")
        await book.enter(_REF, WatchEntry.NAMED)
        await apply_watches(session.client, session.settings, session.store)
        await look_now(session.client, session.settings.scope)
        await _show(book, WatchEvent.FIX_STARTED)
        await stage.watch(f"ci_fix/{_REF.slug}/{_REF.number}", f"{_REF} ")
        await _show(book, WatchEvent.GREEN)
        await book.clear()
        await apply_watches(session.client, session.settings, session.store)


async def _show(book: WatchBook, event: WatchEvent) -> None:
    async with asyncio.timeout(_PATIENCE_SECONDS):
        while True:
            for notice in (await book.journal(_REF)).notices:
                if notice.event is event:
                    output.progress(f"{_REF} {describe(notice)}")
                    return
            await asyncio.sleep(0.1)
