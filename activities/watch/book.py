"""What is watched, and each pull request's journal. They are in the store, so all hosts agree."""

from dataclasses import dataclass
from enum import StrEnum

from activities.store import Store
from domain.github.repository import PullRequestRef
from domain.settings import Settings
from domain.watch.journal import Journal


class WatchEntry(StrEnum):
    NAMED = "named"
    FOUND = "found"
    """One of the owner's open pull requests."""
    LEFT_OUT = "left_out"
    """Stopped by name, so finding it again starts nothing."""


@dataclass(frozen=True)
class WatchBook:
    """Commands write the entries. Only a round writes journals, and rounds never overlap."""

    store: Store
    settings: Settings

    async def watches_mine(self) -> bool:
        return self.settings.watch.mine or await self.store.get(self._mine) is not None

    async def watched(self) -> list[PullRequestRef]:
        wanted = (
            (WatchEntry.NAMED, WatchEntry.FOUND)
            if await self.watches_mine()
            else (WatchEntry.NAMED,)
        )
        refs = []
        for key in await self.store.keys(self._entries):
            if (await self.store.get(key) or b"").decode() in wanted:
                slug, _, number = key.removeprefix(f"{self._entries}/").rpartition("/")
                refs.append(PullRequestRef(slug=slug, number=int(number)))
        return sorted(refs, key=lambda ref: (ref.slug, ref.number))

    async def is_empty(self) -> bool:
        return not await self.watches_mine() and not await self.watched()

    async def watch_mine(self) -> None:
        await self.store.put(self._mine, b"")

    async def enter(self, ref: PullRequestRef, entry: WatchEntry) -> None:
        write = self.store.put_once if entry is WatchEntry.FOUND else self.store.put
        await write(self._entry(ref), entry.encode())

    async def clear(self) -> None:
        """The journals stay, so that watching again repeats nothing."""
        for key in [self._mine, *await self.store.keys(self._entries)]:
            await self.store.delete(key)

    async def journal(self, ref: PullRequestRef) -> Journal:
        kept = await self.store.get(self._journal(ref))
        return Journal.model_validate_json(kept) if kept else Journal()

    async def keep(self, ref: PullRequestRef, journal: Journal) -> None:
        await self.store.put(self._journal(ref), journal.model_dump_json().encode())
        if journal.closed:
            await self.store.delete(self._entry(ref))

    def folder(self, ref: PullRequestRef) -> str:
        return f"pull-requests/{ref.slug}/{ref.number}/watch/{self.settings.scope}"

    @property
    def _mine(self) -> str:
        return f"watches/{self.settings.scope}/mine"

    @property
    def _entries(self) -> str:
        return f"watches/{self.settings.scope}/entries"

    def _entry(self, ref: PullRequestRef) -> str:
        return f"{self._entries}/{ref.slug}/{ref.number}"

    def _journal(self, ref: PullRequestRef) -> str:
        return f"{self.folder(ref)}/journal"
