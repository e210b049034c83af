"""The base of every simulated service: a loopback server, a request log, latency and faults."""

import asyncio
import functools
import math
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, Concatenate, ParamSpec, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from simulator.faults import Call, Drop, Fault, Outcome, Refusal

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Service")

CALL = web.RequestKey("call", Call)
_PHRASES = {status.value: status.phrase for status in HTTPStatus} | {529: "Overloaded"}


class Service(ABC):
    """A subclass gives its routes and its error shape. Start it with `serving`."""

    def __init__(self) -> None:
        self.url = ""  # http://127.0.0.1:PORT, once started
        self.requests: list[Call] = []
        self.latency = 0.0  # seconds added to every request
        self.down = False  # while true, every request is answered with 503
        self._before: list[Fault] = []
        self._after: list[Fault] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    @abstractmethod
    def routes(self) -> Iterable[web.AbstractRouteDef]:
        """The service's endpoints. A handler may read the request's body again."""

    @abstractmethod
    def error(self, status: int, message: str) -> web.Response:
        """An error as this service words it. Used for injected faults and unknown routes."""

    def lost_reply(self, reply: web.StreamResponse, status: int, message: str) -> web.Response:
        """The error that replaces the reply to a request which took effect."""
        return self.error(status, message)

    async def close(self) -> None:  # noqa: B027
        """End the service's own background work."""

    def before(
        self,
        method: str = "*",
        path: str = "",
        *,
        where: Callable[[Call], bool] | None = None,
        times: int | None = None,
        chance: float | None = None,
        seed: int = 0,
    ) -> Fault:
        """Select requests just before their effect: `before("POST", "/comments$").fail(502)`.

        `path` is a regular expression, searched for. A fault strikes once unless `times` says
        otherwise; with `chance` alone it has no limit.
        """
        fault = Fault(method, path, where, times, chance, seed)
        self._before.append(fault)
        return fault

    def after(
        self,
        method: str = "*",
        path: str = "",
        *,
        where: Callable[[Call], bool] | None = None,
        times: int | None = None,
        chance: float | None = None,
        seed: int = 0,
    ) -> Fault:
        """Like `before`, but between a request's effect and its reply."""
        fault = Fault(method, path, where, times, chance, seed)
        self._after.append(fault)
        return fault

    @contextmanager
    def outage(self) -> Iterator[None]:
        self.down = True
        try:
            yield
        finally:
            self.down = False

    def calls(self, method: str = "*", path: str = "") -> list[Call]:
        """The logged requests that match, oldest first."""
        return [
            call
            for call in self.requests.copy()
            if method in ("*", call.method) and re.search(path, call.path)
        ]

    def wait_for(self, coroutine: Coroutine[Any, Any, R]) -> R:
        """From another thread: run a coroutine on the service's loop and return its result."""
        assert self._loop, "The service is not running."
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def start(self) -> None:
        app = web.Application(middlewares=[self._serve], client_max_size=256 * 2**20)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._loop, self._thread = asyncio.get_running_loop(), threading.current_thread()

    async def stop(self) -> None:
        await self.close()
        await self._runner.cleanup()
        self._loop = self._thread = None

    @web.middleware
    async def _serve(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        body = await request.read()
        call = Call(
            request.method, request.path, dict(request.query), request.headers, body, time.time()
        )
        self.requests.append(call)
        request[CALL] = call
        await asyncio.sleep(self.latency)
        reply = None
        outcome = Refusal(503) if self.down else await strike(self._before, call)
        if outcome is None:
            reply = await self._answer(request, handler)
            outcome = await strike(self._after, call)
        if isinstance(outcome, Refusal):
            reply = self._refuse(outcome, reply)
        if isinstance(outcome, Drop) or reply is None:
            call.status = 0
            if request.transport:
                request.transport.abort()
            return web.Response()
        call.status = reply.status
        return reply

    async def _answer(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if missing := request.match_info.http_exception:
            return self.error(missing.status, missing.reason)
        try:
            return await handler(request)
        except web.HTTPException as raised:
            return web.Response(status=raised.status, body=raised.body, headers=raised.headers)

    def _refuse(self, refusal: Refusal, lost: web.StreamResponse | None) -> web.Response:
        message = refusal.message or _PHRASES.get(refusal.status, "Error")
        if lost is None:
            reply = self.error(refusal.status, message)
        else:
            reply = self.lost_reply(lost, refusal.status, message)
        if refusal.retry_after is not None:
            reply.headers["Retry-After"] = str(math.ceil(refusal.retry_after))
        return reply


async def strike(faults: list[Fault], call: Call) -> Outcome:
    """Apply the faults in order, until one ends the request."""
    for fault in faults.copy():
        if outcome := await fault.strike(call):
            return outcome
    return None


def on_loop(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
    """Run a method of the arranging API on the service's thread, so that state needs no lock."""

    @functools.wraps(method)
    def wrapper(self: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._thread in (None, threading.current_thread()):
            return method(self, *args, **kwargs)

        async def call() -> R:
            return method(self, *args, **kwargs)

        return self.wait_for(call())

    return wrapper


@contextmanager
def serving(*services: Service) -> Iterator[None]:
    """Run the services on one background thread's event loop."""
    started, finish = threading.Event(), asyncio.Event()
    loops: list[asyncio.AbstractEventLoop] = []

    async def main() -> None:
        loops.append(asyncio.get_running_loop())
        # Tests' callbacks may all block at once, and the default pool is sized by cores.
        loops[0].set_default_executor(ThreadPoolExecutor(64))
        started.set()
        await finish.wait()

    # asyncio.run cancels whatever still hangs or is held when the test ends.
    thread = threading.Thread(target=lambda: asyncio.run(main()), name="simulator", daemon=True)
    thread.start()
    started.wait()
    running = []
    try:
        for service in services:
            asyncio.run_coroutine_threadsafe(service.start(), loops[0]).result()
            running.append(service)
        yield
    finally:
        for service in running:
            service.wait_for(service.stop())
        loops[0].call_soon_threadsafe(finish.set)
        thread.join()
