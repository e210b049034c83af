"""Waiting for what another process or thread will do."""

import asyncio
import inspect


async def eventually(look):
    """The first true result of `look`, which may be async."""
    async with asyncio.timeout(180):
        while True:
            seen = look()
            if seen := await seen if inspect.isawaitable(seen) else seen:
                return seen
            await asyncio.sleep(0.1)
