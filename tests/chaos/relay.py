"""A worker's line to Temporal, which can be cut while all else goes on."""

import asyncio
from contextlib import suppress


class Relay:
    def __init__(self, address):
        self._target = address.split(":")
        self._open = asyncio.Event()
        self._open.set()

    async def start(self, stack):
        """Returns the address to connect to."""
        server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        stack.callback(server.close)
        return f"127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def cut(self, seconds):
        self._open.clear()
        try:
            await asyncio.sleep(seconds)
        finally:
            self._open.set()

    async def _serve(self, reader, writer):
        with suppress(OSError, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection(*self._target)
            await asyncio.gather(
                self._pass_on(reader, far_writer), self._pass_on(far_reader, writer)
            )
        writer.close()

    async def _pass_on(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                await self._open.wait()
                writer.write(data)
        writer.close()
