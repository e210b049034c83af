"""What a model takes."""

import re
from dataclasses import dataclass
from typing import get_args

import anthropic

from activities.agent.platforms import Client
from domain.settings.tasks import Effort

MAX_TOKENS = 32_000
_EFFORTS: tuple[Effort, ...] = get_args(Effort)
_BEFORE_EFFORT = re.compile(
    r"claude-(?:3|(?:haiku|sonnet)-4(?:-5)?(?!-\d\b)|opus-4(?:-[01])?(?!-\d\b))"
)


@dataclass(frozen=True)
class Abilities:
    efforts: tuple[Effort, ...]
    max_tokens: int = MAX_TOKENS

    def options(self, effort: Effort, max_tokens: int) -> dict[str, object]:
        """With the highest effort that it has, up to the one that is wanted."""
        fitting = [each for each in _EFFORTS[: _EFFORTS.index(effort) + 1] if each in self.efforts]
        thinking = {"output_config": {"effort": fitting[-1]}} if fitting else {}
        return {"max_tokens": min(max_tokens, self.max_tokens), **thinking}


def by_its_name(model: str) -> Abilities:
    """For the clouds and for gateways, which have no Models API."""
    return Abilities(() if _BEFORE_EFFORT.search(model) else _EFFORTS)


async def ask_abilities(client: Client, model: str) -> Abilities | None:
    """None if it is worth asking again. The request that follows reports any real trouble."""
    if not isinstance(client, anthropic.AsyncAnthropic):
        return by_its_name(model)
    try:
        info = await client.models.retrieve(model, timeout=10)
    except anthropic.APIError as error:
        return by_its_name(model) if isinstance(error, anthropic.NotFoundError) else None
    efforts = by_its_name(model).efforts
    if offered := getattr(getattr(info, "capabilities", None), "effort", None):
        efforts = tuple(
            e for e in _EFFORTS if getattr(getattr(offered, e, None), "supported", False)
        )
    return Abilities(efforts, getattr(info, "max_tokens", None) or MAX_TOKENS)
