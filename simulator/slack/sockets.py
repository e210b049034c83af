"""Socket Mode: each payload goes to one open connection, and again if it is not acknowledged."""

import asyncio
import threading
import uuid
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import WSMsgType, web

from simulator.slack.workspace import APP, Json

_RETRIES = 3


@dataclass
class Envelope:
    """One delivery of a payload. A redelivery is a new envelope."""

    type: str
    payload: Json
    attempt: int
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    acknowledged: threading.Event = field(default_factory=threading.Event)


class Sockets:
    def __init__(self) -> None:
        self.ack_timeout = 3.0
        self.connected = threading.Event()  # set while any connection is open
        self.envelopes: list[Envelope] = []
        self._tickets: set[str] = set()
        self._open: list[web.WebSocketResponse] = []
        self._tasks: set[asyncio.Task[None]] = set()

    def ticket(self) -> str:
        """Each is good for one connection."""
        self._tickets.add(ticket := str(uuid.uuid4()))
        return ticket

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if request.query.get("ticket") not in self._tickets:
            return web.Response(status=401)
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        hello = {"num_connections": len(self._open) + 1, "connection_info": {"app_id": APP}}
        await socket.send_json({"type": "hello", **hello})
        self._open.append(socket)
        self.connected.set()
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self._acknowledge(frame.json().get("envelope_id"))
        finally:
            self._forget(socket)
        return socket

    def send(self, kind: str, payload: Json) -> Envelope | None:
        """With no connection open, the payload is lost."""
        if not self._open:
            return None
        envelope = Envelope(kind, payload, 0)
        self._spawn(self._deliver(envelope))
        return envelope

    def disconnect(self, reason: str | None) -> None:
        for socket in self._open.copy():
            self._forget(socket)
            self._spawn(self._close(socket, reason))

    async def _deliver(self, envelope: Envelope) -> None:
        if self._open:
            frame = {
                "envelope_id": envelope.id,
                "type": envelope.type,
                "payload": envelope.payload,
                "accepts_response_payload": False,
                "retry_attempt": envelope.attempt,
                "retry_reason": "timeout" if envelope.attempt else "",
            }
            self.envelopes.append(envelope)
            with suppress(ConnectionError):
                await self._open[len(self.envelopes) % len(self._open)].send_json(frame)
        await asyncio.sleep(self.ack_timeout)
        if not envelope.acknowledged.is_set() and envelope.attempt < _RETRIES:
            await self._deliver(Envelope(envelope.type, envelope.payload, envelope.attempt + 1))

    async def _close(self, socket: web.WebSocketResponse, reason: str | None) -> None:
        with suppress(ConnectionError):
            if reason:
                await socket.send_json({"type": "disconnect", "reason": reason})
            await socket.close()

    def _acknowledge(self, envelope_id: str) -> None:
        for envelope in reversed(self.envelopes):
            if envelope.id == envelope_id:
                envelope.acknowledged.set()
                return

    def _forget(self, socket: web.WebSocketResponse) -> None:
        if socket in self._open:
            self._open.remove(socket)
        if not self._open:
            self.connected.clear()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)  # the loop alone would not keep it alive
        task.add_done_callback(self._tasks.discard)
