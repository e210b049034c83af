"""One request to the Messages API."""

import time
from collections.abc import Awaitable, Callable
from datetime import timedelta

import anthropic
import httpx2
from anthropic.types import Message

from activities.agent.platforms import CREDENTIALS, Client, open_client, request_for
from activities.agent.prices import Tariff
from activities.agent.transcript import Block, Entry, Opening
from activities.environment import Environment
from activities.errors import Stop, TryAgain
from domain.agent.turns import Next, after_reply
from domain.settings.tasks import AgentSettings, Platform

MAX_TOKENS = 32_000
_PASSING_STATUSES = (408, 409, 429)
# A gateway's answer says nothing of what happened behind it.
_GATEWAY_STATUSES = (502, 504)
_CLOUD_LIBRARIES = ("botocore.", "google.auth.")


class OutcomeUnknown(TryAgain):
    """The call may have been billed. After every other error it was not."""


class Claude:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._clients: dict[Platform, Client] = {}

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()

    def tariff(self, model: str, settings: AgentSettings) -> Tariff:
        return Tariff(model, settings, self._environment.cloud_ml_region)

    async def reply(
        self,
        opening: Opening,
        messages: list[Block],
        settings: AgentSettings,
        on_begun: Callable[[], Awaitable[None]] | None = None,
        max_tokens: int = MAX_TOKENS,
    ) -> Entry:
        tariff = self.tariff(opening.model, settings)
        tariff.cost({})  # Stops before an unpriced call is made.
        started = time.monotonic()
        request = request_for(settings.platform, opening, messages)
        request |= {"max_tokens": max_tokens, "output_config": {"effort": settings.effort}}
        message = await self._stream(settings.platform, request, on_begun)
        content = [block.to_dict(mode="json", exclude_none=True) for block in message.content]
        # The API sometimes writes an empty text block, and refuses to take one back.
        content = [b for b in content if b["type"] != "text" or str(b["text"]).strip()]
        usage = {name: n for name, n in message.usage if isinstance(n, int)}
        entry = Entry(
            role="assistant",
            content=content,
            stop_reason=message.stop_reason,
            usage=usage,
            cost=tariff.cost(usage),
            seconds=time.monotonic() - started,
        )
        return entry.model_copy(update={"discarded": what_follows(entry) in _UNUSABLE})

    async def _stream(
        self, platform: Platform, request: Block, on_begun: Callable[[], Awaitable[None]] | None
    ) -> Message:
        if platform not in self._clients:
            self._clients[platform] = open_client(platform, self._environment)
        client = self._clients[platform]
        try:
            async with client.messages.stream(**request) as stream:
                if await anext(stream, None) is None:
                    raise OutcomeUnknown("the model's reply was empty")
                if on_begun:
                    await on_begun()
                message: Message = await stream.get_final_message()
        except anthropic.APIStatusError as error:
            raise _classified(error, platform) from None
        except (anthropic.APIConnectionError, httpx2.TransportError) as error:
            never_sent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            failure = TryAgain if never_sent else OutcomeUnknown
            raise failure(f"cannot reach the model at {client.base_url}: {error}") from None
        except Exception as error:
            if not _is_about_credentials(error):
                raise
            raise Stop(f"cannot sign in: {error}; check {CREDENTIALS[platform]}") from None
        if message.stop_reason is None:
            raise OutcomeUnknown("the model's reply broke off")
        return message


_UNUSABLE = (Next.ASK_AGAIN, Next.GIVE_UP)


def what_follows(reply: Entry) -> Next:
    said_nothing = not any(block["type"] in ("text", "tool_use") for block in reply.content)
    tools = [call["name"] for call in reply.calls]
    return after_reply(reply.stop_reason, tools, empty=said_nothing)


def _is_about_credentials(error: Exception) -> bool:
    """The clouds' libraries are extras, so their errors cannot be named here."""
    return type(error).__module__.startswith(_CLOUD_LIBRARIES) or (
        isinstance(error, RuntimeError | anthropic.AnthropicError) and "credentials" in str(error)
    )


def _classified(error: anthropic.APIStatusError, platform: Platform) -> Stop | TryAgain:
    status = error.status_code
    # Google wraps the error of a streaming call in a list.
    body = error.body[0] if isinstance(error.body, list) and error.body else error.body
    detail = body.get("error") if isinstance(body, dict) else None
    said = detail.get("message") if isinstance(detail, dict) else error.message
    cause = f"the model's API answered {status}: {str(said)[:500]}"
    wait = error.response.headers.get("retry-after", "")
    after = timedelta(seconds=int(wait)) if wait.isdigit() else None
    # An error in the middle of a stream arrives under status 200.
    if status < 400 or status in _GATEWAY_STATUSES:
        return OutcomeUnknown(cause, after=after)
    if status >= 500 or status in _PASSING_STATUSES:
        return TryAgain(cause, after=after)
    advice = {
        401: CREDENTIALS[platform],
        402: "the account's billing",
        403: CREDENTIALS[platform],
        404: "the model's name in the settings",
    }
    return Stop(f"{cause}; check {advice[status]}" if status in advice else cause)
