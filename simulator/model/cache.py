"""The prompt cache: exact prefixes, written at breakpoints, found by looking back from them."""

import time
from dataclasses import dataclass

from simulator.model.errors import Refused
from simulator.model.request import Request
from simulator.model.shapes import Json, as_blocks

MAX_BREAKPOINTS = 4
LOOK_BACK = 20
_SECONDS = {"5m": 300, "1h": 3600}


def breakpoints(request: Request) -> dict[int, str]:
    """The TTL of each marked position of the prompt, in order."""
    marks = {}
    count = 0
    for i, position in enumerate(request.prompt):
        for block in [position.block, *as_blocks(position.block.get("content", []))]:
            if control := block.get("cache_control"):
                marks[i] = control.get("ttl", "5m")
                count += 1
    if control := request.option("cache_control"):
        last, ttl = len(request.prompt) - 1, control.get("ttl", "5m")
        count += last not in marks
        if marks.setdefault(last, ttl) != ttl:
            raise Refused("cache_control: the last block has a breakpoint with a different ttl.")
    if count > MAX_BREAKPOINTS:
        raise Refused(
            f"A maximum of {MAX_BREAKPOINTS} blocks with cache_control may be provided. "
            f"Found {count}."
        )
    if list(marks.values()) != sorted(marks.values(), key=_SECONDS.__getitem__, reverse=True):
        raise Refused("cache_control: a ttl='1h' block must not come after a ttl='5m' block.")
    return marks


@dataclass(frozen=True)
class Lookup:
    usage: Json
    entries: dict[str, int]  # seconds to live, by prefix


class PromptCache:
    def __init__(self) -> None:
        self.minimum = 512  # tokens; a shorter prefix is silently not cached
        self._entries: dict[str, tuple[float, int]] = {}
        self._skipped = 0.0

    def age(self, seconds: float) -> None:
        """Let time pass for the cache alone."""
        self._skipped += seconds

    def look_up(self, request: Request) -> Lookup:
        prompt = request.prompt
        marks = {
            i: ttl for i, ttl in breakpoints(request).items() if prompt[i].tokens >= self.minimum
        }
        reachable = {i for mark in marks for i in range(max(0, mark - LOOK_BACK + 1), mark + 1)}
        hit = max((i for i in reachable if self._is_live(prompt[i].cache_digest)), default=None)
        entries = {prompt[i].cache_digest: _SECONDS[ttl] for i, ttl in marks.items()}
        read = 0
        if hit is not None:
            read, key = prompt[hit].tokens, prompt[hit].cache_digest
            entries[key] = self._entries[key][1]  # a read renews the entry
        written, cached = dict.fromkeys(_SECONDS, 0), read
        for i, ttl in marks.items():
            written[ttl] += max(0, prompt[i].tokens - cached)
            cached = max(cached, prompt[i].tokens)
        usage = {
            "input_tokens": request.tokens - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": n for ttl, n in written.items()},
        }
        return Lookup(usage, entries)

    def write(self, lookup: Lookup) -> None:
        for key, seconds in lookup.entries.items():
            self._entries[key] = (self._now() + seconds, seconds)

    def _is_live(self, key: str) -> bool:
        return key in self._entries and self._entries[key][0] > self._now()

    def _now(self) -> float:
        return time.monotonic() + self._skipped
