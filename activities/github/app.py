"""Signing in as a GitHub App, whose installation tokens last an hour."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx
import jwt
from githubkit.auth import BaseAuthStrategy

from activities.environment import Environment
from domain.value import BadInput

Exchange = Callable[[str, str], Awaitable[dict[str, Any]]]
"""Posts to a path with a JSON web token."""

# GitHub refuses a web token that is from the future by its clock, or lasts over ten minutes.
_CLOCK_DRIFT = timedelta(minutes=1)
_WEB_TOKEN_LIFE = timedelta(minutes=8)
_SHARE_OF_LIFE_USED = 0.75


class AppAuth(BaseAuthStrategy, httpx.Auth):
    def __init__(self, environment: Environment, exchange: Exchange) -> None:
        key = environment.github_app_private_key
        if not (environment.github_app_id and environment.github_app_installation_id and key):
            raise BadInput(
                "a GitHub App needs GITHUB_APP_ID, GITHUB_APP_INSTALLATION_ID and GITHUB_APP_PRIVATE_KEY"
            )
        self._app = environment.github_app_id
        self._path = f"/app/installations/{environment.github_app_installation_id}/access_tokens"
        self._key = _read_key(key.get_secret_value())
        self._exchange = exchange
        self._token = ""
        self._renew_at = datetime.now(UTC)
        self._renewing = asyncio.Lock()
        self._web_token()  # A bad key is reported now, and not by the first task.

    async def token(self, *, refused: str | None = None) -> str:
        async with self._renewing:
            now = datetime.now(UTC)
            if now >= self._renew_at or self._token == refused:
                issued = await self._exchange(self._path, self._web_token())
                life = datetime.fromisoformat(issued["expires_at"]) - now
                self._token, self._renew_at = issued["token"], now + life * _SHARE_OF_LIFE_USED
            return self._token

    def get_auth_flow(self, github: Any) -> httpx.Auth:
        return self

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        if request.url.path.endswith(self._path):
            yield request
            return
        token = await self.token()
        request.headers["Authorization"] = f"Bearer {token}"
        if (yield request).status_code == httpx.codes.UNAUTHORIZED:
            request.headers["Authorization"] = f"Bearer {await self.token(refused=token)}"
            yield request

    def _web_token(self) -> str:
        now = datetime.now(UTC)
        claims = {"iss": self._app, "iat": now - _CLOCK_DRIFT, "exp": now + _WEB_TOKEN_LIFE}
        try:
            return jwt.encode(claims, self._key, algorithm="RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise BadInput(
                "GITHUB_APP_PRIVATE_KEY is not the App's private key in PEM form"
            ) from None


def _read_key(given: str) -> str:
    """The key itself, where an environment file may have spelled its line ends, or its path."""
    if "-----BEGIN" in given:
        return given.replace("\\n", "\n")
    try:
        return Path(given).expanduser().read_text("utf-8-sig", errors="replace")
    except OSError:
        raise BadInput("GITHUB_APP_PRIVATE_KEY is neither a PEM key nor a readable file") from None
