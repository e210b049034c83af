"""What a test can make go wrong with a request. Arranged from any thread."""

import asyncio
import json
import random
import re
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass
class Call:
    """One request to a service. `status` is None while it is open, and 0 if it was dropped."""

    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    time: float
    status: int | None = None

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Refusal:
    """Answer with this status, in the service's own error shape."""

    status: int
    retry_after: float | None = None
    message: str | None = None


class Drop:
    """Close the connection without an answer."""


Outcome = Refusal | Drop | None


class Hold:
    """Keeps requests waiting until the test lets them go."""

    def __init__(self) -> None:
        self._arrived = threading.Event()
        self._outcome: Future[Outcome] = Future()

    def wait(self, timeout: float = 60) -> None:
        """Block until a request is held."""
        if not self._arrived.wait(timeout):
            raise TimeoutError(f"No request reached the hold within {timeout} s.")

    def release(self) -> None:
        """Let held requests, and later ones, go on."""
        self._outcome.set_result(None)

    def drop(self) -> None:
        """Close their connections. A request held before its effect never has one."""
        self._outcome.set_result(Drop())

    async def __call__(self, call: Call) -> Outcome:
        self._arrived.set()
        return await asyncio.shield(asyncio.wrap_future(self._outcome))


class Fault:
    """Selects requests. It does nothing until one of its verbs says what happens to them."""

    def __init__(
        self,
        method: str,
        path: str,
        where: Callable[[Call], bool] | None,
        times: int | None,
        chance: float | None,
        seed: int,
    ) -> None:
        self.hits = 0
        self._method, self._path, self._where = method, re.compile(path), where
        self._times = 1 if times is None and chance is None else times
        self._chance, self._random = chance, random.Random(seed)
        self._action: Callable[[Call], Awaitable[Outcome]] | None = None

    def fail(
        self, status: int, *, retry_after: float | None = None, message: str | None = None
    ) -> Self:
        """Answer with an error. After the effect, the write stands all the same."""
        return self._ends_in(Refusal(status, retry_after, message))

    def drop(self) -> Self:
        """Close the connection."""
        return self._ends_in(Drop())

    def hang(self, seconds: float = 3600) -> Self:
        """Say nothing for this long, then close the connection."""
        return self._ends_in(Drop(), seconds)

    def delay(self, seconds: float) -> Self:
        """Wait, then go on as usual."""
        return self._ends_in(None, seconds)

    def run(self, callback: Callable[[Call], object]) -> Self:
        """Call back on a thread of its own, then go on. It may block, and arrange more."""

        async def action(call: Call) -> None:
            await asyncio.to_thread(callback, call)

        self._action = action
        return self

    def hold(self) -> Hold:
        """Keep the request waiting, so that the test can act at exactly this instant."""
        self._action = hold = Hold()
        return hold

    def cancel(self) -> None:
        self._action = None

    async def strike(self, call: Call) -> Outcome:
        """What this fault does to the request, if it is selected."""
        action = self._action
        if action is None or not self._selects(call):
            return None
        self.hits += 1
        return await action(call)

    def _selects(self, call: Call) -> bool:
        return (
            (self._times is None or self.hits < self._times)
            and self._method in ("*", call.method)
            and self._path.search(call.path) is not None
            and (self._where is None or self._where(call))
            and (self._chance is None or self._random.random() < self._chance)
        )

    def _ends_in(self, outcome: Outcome, seconds: float = 0) -> Self:
        async def action(call: Call) -> Outcome:
            await asyncio.sleep(seconds)
            return outcome

        self._action = action
        return self
