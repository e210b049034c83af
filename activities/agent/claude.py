"""One request to the Messages API."""

import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, cast

import anthropic
import httpx2
from anthropic.types import Message

from activities.agent.prices import cost_of
from activities.agent.transcript import Block, Entry, Opening
from activities.environment import Environment
from activities.errors import Stop, TryAgain
from domain.agent import Next, after_reply
from domain.settings.tasks import AgentSettings

MAX_TOKENS = 32_000
_PASSING_STATUSES = (408, 409, 429)
_ADVICE = {
    401: "check ANTHROPIC_API_KEY",
    402: "check the account's billing",
    404: "check the model's name in the settings",
}


class Claude:
    def __init__(self, environment: Environment) -> None:
        if not environment.anthropic_api_key:
            raise Stop("ANTHROPIC_API_KEY is not set")
        self._client = anthropic.AsyncAnthropic(
            api_key=environment.anthropic_api_key.get_secret_value(),
            base_url=environment.anthropic_base_url,
            max_retries=0,
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def reply(
        self,
        opening: Opening,
        messages: list[Block],
        settings: AgentSettings,
        on_begun: Callable[[], Awaitable[None]] | None = None,
        max_tokens: int = MAX_TOKENS,
    ) -> Entry:
        cost_of(opening.model, {}, settings.prices)  # Stops before an unpriced call is made.
        started = time.monotonic()
        try:
            message = await self._stream(opening, messages, settings, on_begun, max_tokens)
        except Stop:
            if on_begun:
                await on_begun()  # It never will, so nobody need wait for it.
            raise
        content = [block.to_dict(mode="json", exclude_none=True) for block in message.content]
        # The API sometimes writes an empty text block, and refuses to take one back.
        content = [b for b in content if b["type"] != "text" or str(b["text"]).strip()]
        usage = {name: n for name, n in message.usage if isinstance(n, int)}
        entry = Entry(
            role="assistant",
            content=content,
            stop_reason=message.stop_reason,
            usage=usage,
            cost=cost_of(opening.model, usage, settings.prices),
            seconds=time.monotonic() - started,
        )
        return entry.model_copy(update={"discarded": what_follows(entry) in _UNUSABLE})

    async def _stream(
        self,
        opening: Opening,
        messages: list[Block],
        settings: AgentSettings,
        on_begun: Callable[[], Awaitable[None]] | None,
        max_tokens: int,
    ) -> Message:
        try:
            async with self._client.messages.stream(
                model=opening.model,
                max_tokens=max_tokens,
                system=opening.system,
                tools=cast(Any, opening.tools),
                messages=cast(Any, messages),
                output_config={"effort": settings.effort},
                cache_control={"type": "ephemeral"},
            ) as stream:
                if await anext(stream, None) is None:
                    raise TryAgain("the model's reply was empty")
                if on_begun:
                    await on_begun()
                message = await stream.get_final_message()
        except anthropic.APIStatusError as error:
            raise _classified(error) from None
        except (anthropic.APIConnectionError, httpx2.TransportError) as error:
            raise TryAgain(f"cannot reach the model at {self._client.base_url}: {error}") from None
        if message.stop_reason is None:
            raise TryAgain("the model's reply broke off")
        return message


_UNUSABLE = (Next.ASK_AGAIN, Next.GIVE_UP)


def what_follows(reply: Entry) -> Next:
    said_nothing = not any(block["type"] in ("text", "tool_use") for block in reply.content)
    tools = [call["name"] for call in reply.calls]
    return after_reply(reply.stop_reason, tools, empty=said_nothing)


def _classified(error: anthropic.APIStatusError) -> Stop | TryAgain:
    status = error.status_code
    detail = error.body.get("error") if isinstance(error.body, dict) else None
    said = detail.get("message") if isinstance(detail, dict) else error.message
    cause = f"the model's API answered {status}: {str(said)[:500]}"
    # An error in the middle of a stream arrives under status 200.
    if status >= 500 or status < 400 or status in _PASSING_STATUSES:
        wait = error.response.headers.get("retry-after", "")
        return TryAgain(cause, after=timedelta(seconds=int(wait)) if wait.isdigit() else None)
    return Stop(f"{cause}; {_ADVICE[status]}" if status in _ADVICE else cause)
