"""The queue's pending rows, for a dry run: worked out on a copy, so that nothing starts."""

from contextlib import aclosing
from datetime import UTC, datetime

from activities.contracts.queue import BoardReading, Executed
from activities.errors import Stop, TryAgain
from activities.notion.board import BoardActivities
from activities.notion.client import NotionClient
from activities.queue.memory import QueueMemory
from activities.queue.messages import queue_state
from domain.queue.ledger import Tickets
from domain.queue.plan import still_waiting
from domain.queue.ticket import short_key
from starter.session import Session
from workflows.queue.board import query_of, take_in


async def preview_rows(session: Session) -> Executed:
    """What a pass that may start nothing would answer. A real one needs a worker that acts."""
    settings = session.settings
    async with session.answering_queries():
        state = await queue_state(session.client, settings)
    ledger, memory = Tickets(settings, state.tickets), QueueMemory(session.store, settings.scope)
    for arrival in state.arrivals:
        if new := [key for key in arrival.keys if not await memory.has_seen(key)]:
            ledger.admit(short_key(new[0]), arrival, datetime.now(UTC))
    try:
        reading = await _read_board(session, ledger)
    except (Stop, TryAgain) as trouble:
        return Executed(board_trouble=trouble.message)
    left, ready = still_waiting(ledger, (), (*reading.left, *take_in(reading, ledger)))
    return Executed(ready=ready, left=left)


async def _read_board(session: Session, ledger: Tickets) -> BoardReading:
    if not ledger.has_board:
        return BoardReading()
    async with aclosing(NotionClient(session.environment)) as notion:
        board = BoardActivities(notion, session.store, session.settings.worker.write_lag)
        return await board.read_board(query_of(ledger))
