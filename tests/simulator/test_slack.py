import asyncio
import time
from datetime import UTC, datetime

import pytest
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient

from simulator.service import serving
from simulator.slack import Slack, bots

PR = "https://github.com/acme/shop/pull/7"
DAY = 86_400


@pytest.fixture
def slack():
    service = Slack()
    with serving(service):
        yield service


@pytest.fixture
def channel(slack):
    return slack.channel("reviews")


def client(slack, token, kind=WebClient):
    return kind(token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
def bot(slack):
    return client(slack, slack.bot_token)


@pytest.fixture
def user(slack):
    return client(slack, slack.user_token)


def error(method, **arguments):
    with pytest.raises(SlackApiError) as raised:
        method(**arguments)
    return raised.value.response["error"]


def texts(reply):
    return [message["text"] for message in reply["messages"]]


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **more}}


def button(label="Approve", **more):
    return {"type": "button", "text": {"type": "plain_text", "text": label}, **more}


def test_tokens_scopes_and_membership_decide_what_is_allowed(slack, bot, user, channel):
    outside = slack.channel("outside", joined=False)
    secret = slack.channel("secret", private=True, joined=False)
    assert bot.auth_test()["user_id"] == slack.bot.id
    assert "search:read" in user.auth_test().headers["x-oauth-scopes"]
    assert error(client(slack, "xoxb-wrong").auth_test) == "invalid_auth"
    assert error(bot.search_messages, query="a") == "not_allowed_token_type"
    assert error(bot.conversations_history, channel=outside.id) == "not_in_channel"
    assert error(bot.conversations_history, channel=secret.id) == "channel_not_found"
    assert error(bot.conversations_history, channel="#reviews") == "channel_not_found"
    assert error(bot.chat_postMessage, channel=outside.id, text="a") == "not_in_channel"
    assert user.conversations_history(channel=secret.id)["messages"] == []
    slack.bot_scopes.remove("channels:history")
    assert error(bot.conversations_history, channel=channel.id) == "missing_scope"


def test_the_directory_lists_people_groups_and_channels(slack, bot, channel):
    group = slack.group("backend", slack.me)
    slack.channel("other", joined=False)
    slack.behaviour.page_size = 1
    listed = [c for page in bot.conversations_list(limit=200) for c in page["channels"]]
    assert [(c["name"], c["is_member"]) for c in listed] == [("reviews", True), ("other", False)]
    assert bot.conversations_info(channel=channel.id)["channel"]["name"] == "reviews"
    assert bot.users_info(user=slack.me.id)["user"]["name"] == "owner"
    assert bot.usergroups_list(include_users=True)["usergroups"][0]["users"] == [slack.me.id]
    assert bot.usergroups_users_list(usergroup=group.id)["users"] == [slack.me.id]


async def test_history_pages_through_ten_thousand_messages(slack, channel):
    def fill(call):
        for n in range(10_000):
            slack.workspace.post(channel, slack.me, {"text": str(n)}, at=1_700_000_000 + n)

    slack.before().run(fill)
    bot = client(slack, slack.bot_token, AsyncWebClient)
    pages = await bot.conversations_history(channel=channel.id, limit=5000)
    seen = [text async for page in pages for text in texts(page)]
    assert seen == [str(n) for n in reversed(range(10_000))]
    assert len(slack.requests) == 11


def test_bounds_are_exclusive_and_oldest_alone_pages_forwards(slack, bot, channel):
    ts = [slack.post(channel, slack.me, str(n), ago=100 - n).ts for n in range(5)]

    def pages(**bounds):
        return [texts(p) for p in bot.conversations_history(channel=channel.id, limit=2, **bounds)]

    assert pages(oldest=ts[0], latest=ts[4]) == [["3", "2"], ["1"]]
    assert pages(oldest=ts[3], latest=ts[4], inclusive=True) == [["4", "3"]]
    assert pages(oldest=ts[0]) == [["2", "1"], ["4", "3"]]
    assert error(bot.conversations_history, channel=channel.id, cursor="x") == "invalid_cursor"


def test_replies_stay_out_of_history_and_outlive_their_parent(slack, bot, channel):
    parent = slack.post(channel, slack.me, "parent", ago=3 * DAY)
    reply = slack.post(parent, slack.person("mika"), f"💬 a < b {PR}")
    shared = slack.post(reply, slack.me, "shared", broadcast=True)
    slack.react(reply, slack.me, "💬")
    slack.edit(shared, "edited")
    slack.delete(parent)
    newest, oldest = bot.conversations_history(channel=channel.id)["messages"]
    assert (newest["subtype"], "edited" in newest) == ("thread_broadcast", True)
    assert (oldest["subtype"], oldest["latest_reply"]) == ("tombstone", shared.ts)
    first, second = (
        page["messages"]
        for page in bot.conversations_replies(channel=channel.id, ts=parent.ts, limit=2)
    )
    assert [m["ts"] for m in first + second] == [parent.ts, reply.ts, parent.ts, shared.ts]
    assert first[1]["text"] == f":speech_balloon: a &lt; b <{PR}>"
    assert first[1]["reactions"][0]["name"] == "speech_balloon"
    assert error(bot.conversations_replies, channel=channel.id, ts="1.0") == "thread_not_found"
    slack.behaviour.bot_reads_threads = False
    refused = error(bot.conversations_replies, channel=channel.id, ts=parent.ts)
    assert refused == "not_allowed_token_type"


def test_history_and_search_lag(slack, bot, user, channel):
    slack.behaviour.history_lag = slack.behaviour.search_lag = 60
    slack.post(channel, slack.me, "old news", ago=120)
    slack.post(channel, slack.me, "fresh news")
    assert texts(bot.conversations_history(channel=channel.id)) == ["old news"]
    assert user.search_messages(query="fresh")["messages"]["total"] == 0


def test_search_collapses_neighbours_and_hides_threads_in_permalinks(slack, user, channel):
    notify, app = bots.ReviewNotify("en"), slack.app("review-notify")
    parent = slack.post(channel, app, notify.request(PR, "Fix", slack.me), ago=3 * DAY)
    slack.post(parent, app, notify.commented("mika"))
    last = slack.post(parent, app, notify.commented("ren"))

    def found(query):
        return user.search_messages(query=query)["messages"]["matches"]

    [match] = found("💬 in:#reviews")
    assert (match["ts"], match["user"], "thread_ts" in match) == (last.ts, "", False)
    assert f"thread_ts={parent.ts}" in match["permalink"]
    assert [m["ts"] for m in found(slack.me.mention)] == [parent.ts]
    day = datetime.fromtimestamp(parent.time, UTC).date()
    assert [len(found(f'"PR Title" {when}:{day}')) for when in ("on", "after")] == [1, 0]
    slack.behaviour.search_finds_bots = False
    assert found("💬") == []


def test_a_distributed_app_gets_fifteen_messages_and_then_waits(slack, bot, channel):
    for n in range(20):
        slack.post(channel, slack.me, str(n))
    slack.behaviour.distributed_app = True
    assert len(texts(bot.conversations_history(channel=channel.id, limit=200))) == 15
    with pytest.raises(SlackApiError) as raised:
        bot.conversations_history(channel=channel.id)
    assert raised.value.response.status_code == 429
    assert 1 < int(raised.value.response.headers["Retry-After"]) <= 60
    slack.limits.window = 0.01
    time.sleep(0.02)
    assert bot.conversations_history(channel=channel.id)["has_more"]


def test_each_method_has_its_own_tier(bot, user):
    for _ in range(20):
        user.search_messages(query="a")
    assert error(user.search_messages, query="a") == "ratelimited"
    assert bot.usergroups_list()["ok"]


def test_bad_blocks_and_sizes_are_refused(slack, bot, channel):
    for blocks in [
        [section("x" * 3001)],
        [section("")],
        [section("a")] * 51,
        [section("a", emoji=True)],
        [{"type": "header", "text": {"type": "plain_text", "text": "x" * 151}}],
        [{"type": "actions", "elements": [button("x" * 76)]}],
        [{"type": "actions", "elements": [button(value="x" * 2001)]}],
        [{"type": "actions", "elements": [button(action_id="a")] * 2}],
    ]:
        refused = error(bot.chat_postMessage, channel=channel.id, text="a", blocks=blocks)
        assert refused == "invalid_blocks"
    assert slack.messages(channel) == []
    posted = bot.chat_postMessage(channel=channel.id, text="x" * 50_000)
    assert len(posted["message"]["text"]) == 40_000
    refused = error(bot.chat_update, channel=channel.id, ts=posted["ts"], text="x" * 4001)
    assert refused == "msg_too_long"


def test_a_dm_keeps_its_metadata_through_an_update(slack, bot):
    metadata = {"event_type": "task_ended", "event_payload": {"key": "a"}}
    posted = bot.chat_postMessage(
        channel=slack.me.id, text="a", blocks=[section("a")], metadata=metadata
    )
    dm = bot.conversations_open(users=slack.me.id)["channel"]["id"]
    assert error(bot.chat_update, channel=slack.me.id, ts=posted["ts"], text="b") == (
        "channel_not_found"
    )
    bot.chat_update(channel=dm, ts=posted["ts"], text="b")
    [message] = slack.dms()
    assert message.content == {"text": "b", "metadata": metadata}
    assert bot.chat_getPermalink(channel=dm, message_ts=message.ts)["permalink"].count(dm) == 1
    for everything in (True, False):
        [read] = bot.conversations_history(channel=dm, include_all_metadata=everything)["messages"]
        assert ("event_payload" in read["metadata"]) == everything
    dotted = bot.chat_postMessage(channel=dm, text="a", metadata=metadata | {"event_type": "a.b"})
    assert ("metadata" in dotted["message"], "warning" in dotted.data) == (False, True)


def test_mentions_ping_unless_they_are_text(slack, bot, channel):
    group = slack.group("backend", slack.me)
    for text, blocks, pings in [
        ("<!channel>", [], True),
        (group.mention, [], True),
        ("a", [section(slack.me.mention)], True),
        ("a", [section("@here")], True),
        ("a", [section("@here", verbatim=True)], False),
        ("&lt;!channel&gt; @here", [], False),
        ("a", [{"type": "header", "text": {"type": "plain_text", "text": "<!here>"}}], False),
    ]:
        bot.chat_postMessage(channel=channel.id, text=text, blocks=blocks)
        assert slack.pinged(slack.messages(channel)[-1]) == ({slack.me} if pings else set())


def test_other_apps_post_without_text(slack, bot, channel):
    shapes = [
        (bots.ReviewNotify("ja").request(PR, "修正", slack.me), f"*URL*: <{PR}>"),
        (bots.github_app(PR, "Fix", "mika", reviewers=(slack.me,)), f"<{PR}|#7 Fix>"),
        (bots.datadog("CPU > 90"), "Triggered: CPU &gt; 90"),
        (bots.alertmanager("HighLatency", recovered=True), "[RESOLVED] HighLatency"),
        (bots.cloudwatch("5xx"), ":rotating_light: CloudWatch Alarm | 5xx"),
    ]
    for shape, seen in shapes:
        assert seen in slack.post(channel, slack.app("hook", webhook=True), shape).text
    read = bot.conversations_history(channel=channel.id)["messages"]
    assert {(m["text"], m["subtype"], m.get("user")) for m in read} == {("", "bot_message", None)}


def test_a_post_can_land_although_it_failed(slack, bot, channel):
    slack.after("POST", "chat.postMessage").fail(200, message="fatal_error")
    assert error(bot.chat_postMessage, channel=channel.id, text="a") == "fatal_error"
    assert len(slack.messages(channel)) == 1


@pytest.fixture
async def socket(slack):
    """The SDK's client, connected, with a queue of what it receives."""
    socket = SocketModeClient(slack.app_token, web_client=client(slack, None, AsyncWebClient))
    socket.received = asyncio.Queue()
    socket.socket_mode_request_listeners.append(lambda _, request: socket.received.put(request))
    await socket.connect()
    assert await asyncio.to_thread(slack.sockets.connected.wait, 10)
    yield socket
    await socket.close()


async def test_socket_mode_delivers_messages_reactions_and_clicks(slack, socket, channel):
    slack.post(slack.channel("outside", joined=False), slack.me, "unheard")
    blocks = [{"type": "actions", "elements": [button(action_id="approve", value="v")]}]
    message = slack.post(channel, slack.bot, {"blocks": blocks})
    slack.react(message, slack.me, "eyes")
    click = slack.click(message, slack.me, "Approve")
    posted, reacted, clicked = [await socket.received.get() for _ in range(3)]
    assert posted.payload["event"]["ts"] == reacted.payload["event"]["item"]["ts"] == message.ts
    assert (clicked.type, clicked.payload["user"]["id"]) == ("interactive", slack.me.id)
    assert clicked.payload["actions"][0]["value"] == "v"
    await socket.send_socket_mode_response(SocketModeResponse(clicked.envelope_id))
    assert await asyncio.to_thread(click.acknowledged.wait, 10)


async def test_socket_mode_survives_a_disconnect(slack, socket, channel):
    slack.disconnect()
    # The SDK may connect twice, and a message that falls between the two is lost.
    while socket.received.empty():
        slack.post(channel, slack.me, "hello")
        await asyncio.sleep(0.2)
    assert len(slack.calls(path="apps.connections.open")) >= 2


async def test_socket_mode_redelivers_what_is_not_acknowledged(slack, socket, channel):
    slack.sockets.ack_timeout = 0.01
    slack.post(channel, slack.me, "hello")
    first, again = [await socket.received.get() for _ in range(2)]
    assert first.retry_attempt != again.retry_attempt
    assert first.payload["event_id"] == again.payload["event_id"]
