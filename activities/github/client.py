"""One connection to GitHub's API. Every failure leaves here as `Stop` or `TryAgain`."""

import json
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NamedTuple

import httpx
from githubkit import AppAuthStrategy, GitHub
from githubkit.exception import GraphQLFailed, RequestError
from pydantic import ValidationError

from activities.environment import Environment
from activities.errors import Stop, TryAgain
from activities.github.app import AppAuth
from activities.github.errors import classify, unreachable
from activities.repeat import require_current_attempt
from domain.tasks.reason import Code
from domain.value import BadInput

Json = dict[str, Any]
Query = Mapping[str, str | int]

_TIMEOUT_SECONDS = 30
_VERSION = {"X-GitHub-Api-Version": "2022-11-28"}  # the one that Enterprise Server has too
_CACHED_BYTES = 32 * 2**20
_DOWNLOAD_CHUNK_BYTES = 2**16


class _Page(NamedTuple):
    etag: str | None
    content: bytes
    next_query: Query | None


class _PooledGitHub(GitHub[Any]):
    """githubkit would connect anew for each request made outside the task that entered it."""

    pool: httpx.AsyncClient | None = None

    @asynccontextmanager
    async def get_async_client(self) -> AsyncGenerator[httpx.AsyncClient, None]:
        self.pool = self.pool or await self._create_async_client()
        yield self.pool


class GitHubClient:
    """Paths start with a slash, as in `/repos/owner/name`. Replies are plain JSON."""

    def __init__(self, environment: Environment) -> None:
        self._api = _checked_address(environment.github_api_url)
        self._token = _checked_token(environment)
        self._app = AppAuth(environment, self._exchange) if environment.github_app_id else None
        self._owner = (environment.toban_github_owner or "").removeprefix("@")
        self._github = _PooledGitHub(
            self._app or self._token,
            base_url=self._api,
            user_agent="toban",
            timeout=_TIMEOUT_SECONDS,
            auto_retry=False,
            http_cache=False,  # githubkit's cache has no bound, and a worker runs for months
        )
        self._pages: OrderedDict[str, _Page] = OrderedDict()
        self._viewer: Json | None = None

    async def token(self) -> str:
        """The credential for git."""
        if self._app:
            return await self._app.token()
        if not self._token:
            raise Stop(Code.NEEDS_GITHUB_TOKEN.of())
        return self._token

    async def login(self) -> str:
        """Whose comments the token writes. Unlike `GET /user`, this also answers for an App."""
        return str((await self._account())["login"])

    async def author(self) -> tuple[str, str]:
        """The name and the address under which GitHub knows the token's account in commits."""
        account = await self._account()
        return account["name"] or account["login"], self.no_reply(
            account["databaseId"], account["login"]
        )

    def no_reply(self, account_id: int, login: str) -> str:
        host = httpx.URL(self._api).host if self._api.endswith("/api/v3") else "github.com"
        return f"{account_id}+{login}@users.noreply.{host}"

    @property
    def git_origin(self) -> str:
        """The one scheme, host and port that git may send the token to."""
        api = httpx.URL(self._api)
        return f"{api.scheme}://{api.netloc.decode().removeprefix('api.')}/"

    async def _account(self) -> Json:
        if self._viewer is None:
            self._viewer = (await self.graphql("query { viewer { login name databaseId } }"))[
                "viewer"
            ]
        return self._viewer

    async def owner(self) -> str:
        """Whose work Toban does: the token's user, unless the environment names another."""
        return self._owner or await self.login()

    async def get(self, path: str, query: Mapping[str, str | int] = {}) -> Any:
        return self._parse((await self._revalidate(path, query)).content)

    async def get_all(
        self, path: str, query: Mapping[str, str | int] = {}, *, under: str | None = None
    ) -> list[Json]:
        """Every page of a list. `under` names the list in a reply that is an object."""
        found: list[Json] = []
        page_query: Query | None = {**query, "per_page": 100}
        while page_query is not None:
            page = await self._revalidate(path, page_query)
            body = self._parse(page.content)
            found += body[under] if under else body
            page_query = page.next_query
        return found

    async def send(self, method: str, path: str, body: Json | None = None) -> Any:
        """A write. After `TryAgain` it may have landed, so look before sending it again."""
        await self.token()
        await require_current_attempt()
        with self._classified(f"{method} {path}"):
            response = await self._github.arequest(method, path, json=body, headers=_VERSION)
        return self._parse(response.content) if response.content else None

    async def graphql(self, query: str, variables: Json | None = None) -> Json:
        await self.token()
        if query.startswith("mutation"):
            await require_current_attempt()
        with self._classified("a GraphQL request"):
            return await self._github.graphql.arequest(query, variables)

    async def graphql_all(self, query: str, variables: Json, *path: str) -> list[Json]:
        """Every node of the connection at `path`. The query takes `$cursor` and reads `pageInfo`."""
        nodes: list[Json] = []
        cursor = None
        while True:
            connection = await self.graphql(query, variables | {"cursor": cursor})
            for name in path:
                connection = connection[name]
            nodes += filter(None, connection["nodes"])
            if not connection["pageInfo"]["hasNextPage"]:
                return nodes
            cursor = connection["pageInfo"]["endCursor"]

    async def download_end(self, path: str, limit: int) -> str:
        """About the last `limit` bytes of a text, such as a log, which can run to gigabytes."""
        chunks: deque[bytes] = deque(maxlen=limit // _DOWNLOAD_CHUNK_BYTES + 1)
        with self._classified(f"GET {path}"):
            response = await self._github.arequest("GET", path, headers=_VERSION, stream=True)
            try:
                async for chunk in response.raw_response.aiter_bytes(_DOWNLOAD_CHUNK_BYTES):
                    chunks.append(chunk)
            finally:
                await response.raw_response.aclose()
        return b"".join(chunks).decode(errors="replace")

    async def aclose(self) -> None:
        if self._github.pool:
            await self._github.pool.aclose()

    async def _exchange(self, path: str, app: AppAuthStrategy) -> Json:
        as_app = GitHub(app, config=self._github.config)
        try:
            with self._classified(f"POST {path}"):
                response = await as_app.arequest("POST", path, headers=_VERSION)
        except Stop as refusal:
            said = refusal.message.partition(";")[0]
            raise Stop(Code.APP_SIGN_IN_FAILED.of(detail=said)) from None
        return dict(self._parse(response.content))

    async def _revalidate(self, path: str, query: Query) -> _Page:
        """Always asks GitHub. An unchanged answer costs none of the rate limit."""
        key = f"{path}?{httpx.QueryParams(query)}"
        known = self._pages.get(key)
        headers = _VERSION | ({"If-None-Match": known.etag} if known and known.etag else {})
        with self._classified(f"GET {path}"):
            response = await self._github.arequest("GET", path, params=query, headers=headers)
        raw = response.raw_response
        # Only the link's query is used, so the token goes to no address but the configured one.
        link = raw.links.get("next")
        next_query = dict(httpx.URL(link["url"]).params) if link else None
        if known and raw.status_code == httpx.codes.NOT_MODIFIED:
            page = known._replace(next_query=next_query or known.next_query)
        else:
            page = _Page(raw.headers.get("etag"), raw.content, next_query)
        self._remember(key, page, full=self._is_full_last_page(page, query))
        return page

    def _remember(self, key: str, page: _Page, *, full: bool) -> None:
        self._pages.pop(key, None)
        if page.etag and not full:
            self._pages[key] = page
        size = sum(len(each.content) for each in self._pages.values())
        while size > _CACHED_BYTES:
            size -= len(self._pages.popitem(last=False)[1].content)

    def _is_full_last_page(self, page: _Page, query: Query) -> bool:
        """Its ETag stays the same when a next page appears, so a 304 would hide that page."""
        if page.next_query or "per_page" not in query:
            return False
        body = self._parse(page.content)
        return isinstance(body, list) and len(body) >= int(query["per_page"])

    def _parse(self, content: bytes) -> Any:
        try:
            return json.loads(content)
        except ValueError:
            raise self._not_the_api() from None

    def _not_the_api(self) -> Stop:
        return Stop(Code.NOT_GITHUBS_API.of(url=self._api))

    @contextmanager
    def _classified(self, request: str) -> Iterator[None]:
        try:
            yield
        except (RequestError, GraphQLFailed) as error:
            if isinstance(error, RequestError) and isinstance(error.exc, Stop | TryAgain):
                raise error.exc from None  # From renewing the App's token.
            has_token = bool(self._token or self._app)
            raise classify(error, request, api=self._api, has_token=has_token) from None
        except httpx.HTTPError as error:
            raise unreachable(error, self._api) from None
        except ValidationError:
            raise self._not_the_api() from None


def _checked_address(written: str) -> str:
    try:
        url = httpx.URL(written)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise BadInput("GITHUB_API_URL is not an address; write one like https://HOST/api/v3")
    return written.rstrip("/")


def _checked_token(environment: Environment) -> str | None:
    token = environment.github_token.get_secret_value() if environment.github_token else ""
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise BadInput("GITHUB_TOKEN holds a character that no token has; copy it again")
    return token or None
