"""Rate limits over a sliding window."""

import time
from collections import defaultdict, deque
from collections.abc import Hashable


class RateLimits:
    def __init__(self) -> None:
        self.window = 60.0  # seconds that stand for a minute; 0 lifts every limit
        self._calls: defaultdict[Hashable, deque[float]] = defaultdict(deque)

    def wait(self, key: Hashable, per_minute: int) -> float:
        """Count a call and return 0, or return the seconds until one is allowed."""
        now, calls = time.monotonic(), self._calls[key]
        while calls and calls[0] <= now - self.window:
            calls.popleft()
        if len(calls) >= per_minute:
            return calls[-per_minute] + self.window - now
        calls.append(now)
        return 0
