"""Socket Mode: Slack's clicks and events, over a connection that Toban opens.

slack-sdk's own client is not used: when a connection fails, it tries the same single-use address
for ever.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import aiohttp

from activities.errors import Stop, TryAgain
from activities.secrets import redact
from activities.slack.client import Json, SlackClient

Handler = Callable[[Json], Awaitable[object]]

_log = logging.getLogger(__name__)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_PING_SECONDS = 20
_GRACE_SECONDS = 2
_ACKNOWLEDGE_SECONDS = 1  # Slack allows three.


@dataclass
class Listener:
    slack: SlackClient
    on_click: Handler
    on_event: Handler
    _pause: float = field(default=_SHORTEST_PAUSE, init=False)
    _handling: set[asyncio.Task[None]] = field(default_factory=set, init=False)

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """In the background, so that no fault of Slack's delays or ends the worker."""
        connection = asyncio.create_task(self._stay_connected())
        try:
            yield
        finally:
            connection.cancel()
            await asyncio.wait([connection, *self._handling], timeout=_GRACE_SECONDS)
            for unfinished in self._handling:
                unfinished.cancel()

    async def _stay_connected(self) -> None:
        while True:
            asked_to_wait = 0.0
            try:
                await self._listen()
            except Exception as error:
                if isinstance(error, TryAgain) and error.next_retry_delay:
                    asked_to_wait = error.next_retry_delay.total_seconds()
                _log.warning("Socket Mode is not connected: %s", _described(error))
            await asyncio.sleep(max(self._pause, asked_to_wait))
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    async def _listen(self) -> None:
        """Until the connection ends, as Slack makes it do every few hours."""
        url = (await self.slack.call("apps.connections.open", token="app"))["url"]
        async with (
            aiohttp.ClientSession(trust_env=True) as session,
            session.ws_connect(url, heartbeat=_PING_SECONDS) as socket,
        ):
            async for frame in socket:
                if frame.type is not aiohttp.WSMsgType.TEXT:
                    continue
                envelope = frame.json()
                if envelope.get("type") == "disconnect":
                    return
                self._pause = _SHORTEST_PAUSE
                if "envelope_id" in envelope:
                    work = self._in_background(self._handle(envelope))
                    self._in_background(_acknowledge(socket, envelope["envelope_id"], work))

    def _in_background(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._handling.add(task := asyncio.create_task(work))
        task.add_done_callback(self._handling.discard)
        return task

    async def _handle(self, envelope: Json) -> None:
        try:
            if envelope["type"] == "interactive":
                await self.on_click(envelope["payload"])
            elif envelope["type"] == "events_api":
                await self.on_event(envelope["payload"]["event"])
        except Exception as error:
            _log.warning("Could not act on what Slack sent: %s", _described(error))


async def _acknowledge(
    socket: aiohttp.ClientWebSocketResponse, envelope_id: str, work: asyncio.Task[None]
) -> None:
    """After the work if it is quick, so that Slack sends again what a dying worker drops."""
    await asyncio.wait([work], timeout=_ACKNOWLEDGE_SECONDS)
    with suppress(ConnectionError):
        await socket.send_json({"envelope_id": envelope_id})


def _described(error: Exception) -> str:
    if isinstance(error, Stop | TryAgain):
        return error.message
    if isinstance(error, aiohttp.ClientResponseError):
        return f"HTTP {error.status}"  # Its text has the address, which is a credential.
    return redact(f"{type(error).__name__}: {error}")
