"""Users, apps, tokens and their rate limits."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from simulator.github.errors import Refusal

OWNER = "owner"
"""The user whom the default token belongs to."""


@dataclass(eq=False)
class User:
    id: int
    login: str
    type: str = "User"
    deleted: bool = False

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.github.com"


GHOST = User(10137, "ghost")


@dataclass(eq=False)
class App:
    """A GitHub App with one installation, which covers every repository but forks."""

    id: int
    installation_id: int
    slug: str
    permissions: Mapping[str, str]
    token_seconds: float

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"


@dataclass(eq=False)
class Token:
    value: str
    login: str
    permissions: Mapping[str, str] | None = None
    """Fine-grained, such as {"contents": "read"}. None is a classic token with the repo scope."""
    expires_at: float = float("inf")
    app: App | None = None

    def allows(self, permission: str, level: str) -> bool:
        if self.permissions is None or permission == "metadata":
            return True
        return self.permissions.get(permission) in (level, "write")

    def require(self, permission: str, level: str) -> None:
        if not self.allows(permission, level):
            holder = "integration" if self.app else "personal access token"
            raise Refusal(403, f"Resource not accessible by {holder}")


@dataclass
class Quota:
    """One user's primary rate limit for one resource."""

    resource: str
    limit: int
    window: float
    used: int = 0
    resets_at: float = 0.0

    @property
    def remaining(self) -> int:
        return max(0, self.limit - self.used)

    def renew_if_due(self) -> None:
        if time.time() >= self.resets_at:
            self.used = 0
            self.resets_at = time.time() + self.window

    def figures(self) -> dict[str, int]:
        reset = math.ceil(self.resets_at)
        return {"limit": self.limit, "remaining": self.remaining, "used": self.used, "reset": reset}

    def headers(self) -> dict[str, str]:
        values = {**self.figures(), "resource": self.resource}
        return {f"X-RateLimit-{name.title()}": str(value) for name, value in values.items()}
