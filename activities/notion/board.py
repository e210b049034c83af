"""The board's activities."""

from datetime import timedelta

from temporalio import activity

from activities.contracts.queue import Board, BoardQuery, BoardReading, RowUpdate, Written
from activities.errors import TryAgain
from activities.notion.client import Invalid, NotionClient
from activities.notion.layout import BoardLayout
from activities.notion.reading import Reader
from activities.notion.writing import Writer
from activities.queue.memory import QueueMemory
from activities.store import Store


class BoardActivities(Board):
    def __init__(self, notion: NotionClient, store: Store, write_lag: timedelta) -> None:
        self._notion = notion
        self._store = store
        self._write_lag = write_lag
        self._layout: BoardLayout | None = None

    @activity.defn
    async def read_board(self, query: BoardQuery) -> BoardReading:
        settings = query.settings
        self._layout = await BoardLayout.read(self._notion, settings.notion)
        memory = QueueMemory(self._store, settings.scope)
        return await Reader(self._notion, self._layout, memory, settings).read(query)

    @activity.defn
    async def ensure_row(self, update: RowUpdate) -> Written:
        kept = self._layout if self._layout and self._layout.settings == update.board else None
        self._layout = layout = kept or await BoardLayout.read(self._notion, update.board)
        writer = Writer(
            self._notion, layout, QueueMemory(self._store, update.scope), self._write_lag
        )
        try:
            return await writer.ensure(update)
        except Invalid as refusal:
            if not kept:
                raise
            self._layout = None  # Somebody may have changed the columns.
            raise TryAgain(refusal.message) from None
