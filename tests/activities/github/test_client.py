import asyncio
from contextlib import aclosing
from datetime import timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from activities.environment import Environment
from activities.errors import Stop, TryAgain
from activities.github.client import GitHubClient
from domain.value import BadInput

REPO = "/repos/acme/shop"
COMMENTS = f"{REPO}/issues/1/comments"


async def test_each_answer_is_either_tried_again_or_a_stop_with_its_cause(scene):
    minute = timedelta(minutes=1)
    for status, how, kind, cause, wait in [
        (503, {}, TryAgain, "503 to GET /repos/acme/shop", None),
        (503, {"retry_after": 7}, TryAgain, "503", timedelta(seconds=7)),
        (429, {}, TryAgain, "rate limit", minute),
        (403, {"retry_after": 90}, TryAgain, "rate limit holds for 1m30s", 1.5 * minute),
        (403, {"message": "You have exceeded a secondary rate limit"}, TryAgain, "limit", minute),
        (422, {"message": "was submitted too quickly"}, TryAgain, "rate limit", minute),
        (401, {}, Stop, "rejected the token", None),
        (403, {}, Stop, "check the token's permissions", None),
        (404, {}, Stop, "check the name", None),
    ]:
        scene.github.before("GET", REPO).fail(status, **how)
        with pytest.raises(kind, match=cause) as raised:
            await scene.client.get(REPO)
        assert raised.value.next_retry_delay == wait


async def test_an_exhausted_limit_is_waited_out_in_rest_and_in_graphql(scene):
    for resource, ask in {"core": scene.client.get(REPO), "graphql": scene.client.login()}.items():
        scene.github.limit_rate(0, resets_in=600, resource=resource)
        with pytest.raises(TryAgain) as raised:
            await ask
        assert timedelta(minutes=5) < raised.value.next_retry_delay < timedelta(minutes=11)


async def test_a_write_is_sent_once_whatever_goes_wrong(scene):
    scene.github.after("POST", COMMENTS).fail(502)
    scene.github.after("POST", COMMENTS).drop()
    for _ in range(2):
        with pytest.raises(TryAgain):
            await scene.client.send("POST", COMMENTS, {"body": "Hello"})
    assert len(scene.pull.comments) == 2


async def test_an_unchanged_answer_is_free_and_a_changed_one_is_seen(scene):
    assert await scene.client.get_all(COMMENTS) == await scene.client.get_all(COMMENTS) == []
    scene.pull.comment("mika", "Hello")
    assert len(await scene.client.get_all(COMMENTS)) == 1
    assert [call.status for call in scene.github.calls("GET", COMMENTS)] == [200, 304, 200]


async def test_the_cache_does_not_hide_a_page_that_appears_after_a_full_one(scene):
    for number in range(100):
        scene.pull.comment("mika", f"Comment {number}")
    assert len(await scene.client.get_all(COMMENTS)) == 100
    scene.pull.comment("mika", "One more")
    for _ in range(2):
        assert len(await scene.client.get_all(COMMENTS)) == 101


async def test_an_enterprise_address_serves_rest_and_graphql(scene):
    async with scene.client_with(scene.github.token, f"{scene.github.url}/api/v3/") as client:
        assert (await client.get(REPO))["name"] == "Shop"
        assert await client.login() == "owner"
    assert [call.path for call in scene.github.requests] == [f"/api/v3{REPO}", "/api/graphql"]


async def test_without_a_token_public_things_are_read_and_the_rest_names_the_variable(scene):
    async with scene.client_with(None) as client:
        for ask in (
            client.get(REPO),
            client.token(),
            client.login(),
            client.send("POST", COMMENTS),
        ):
            with pytest.raises(Stop, match="set GITHUB_TOKEN"):
                await ask
        scene.repo.private = False
        assert (await client.get(REPO))["name"] == "Shop"


async def test_a_web_page_is_not_taken_for_the_api_and_tasks_share_one_connection():
    connections = set()

    async def sign_in_page(request):
        connections.add(request.transport)
        await request.read()
        return web.Response(text="<html>Sign in</html>", content_type="text/html")

    async with RawTestServer(sign_in_page) as server:
        environment = Environment(github_token="dummy", github_api_url=str(server.make_url("/")))
        async with aclosing(GitHubClient(environment)) as client:
            for ask in (client.get(REPO), client.login()):
                with pytest.raises(Stop, match="check GITHUB_API_URL"):
                    await asyncio.create_task(ask)
    assert len(connections) == 1


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("github_api_url", "github.example.com"),
        ("github_api_url", "http://[::1"),
        ("github_token", "ghp_one\nghp_two"),
        ("github_token", "“ghp_one”"),
    ],
)
def test_a_mistyped_variable_is_named_and_its_value_is_not(variable, value):
    with pytest.raises(BadInput, match=variable.upper()) as raised:
        GitHubClient(Environment(**{variable: value}))
    assert "ghp_" not in str(raised.value)
