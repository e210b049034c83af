"""What a model call costs."""

from collections.abc import Mapping

import genai_prices

from activities.errors import Stop
from domain.settings.tasks import Price

_CACHE_WRITE = 1.25
_CACHE_READ = 0.1


def cost_of(model: str, usage: Mapping[str, int], prices: Mapping[str, Price]) -> float:
    """In dollars. `usage` has the API's names, where `input_tokens` leaves the cached ones out."""
    plain, output = usage.get("input_tokens", 0), usage.get("output_tokens", 0)
    written = usage.get("cache_creation_input_tokens", 0)
    read = usage.get("cache_read_input_tokens", 0)
    if price := prices.get(model):
        weighted_input = plain + written * _CACHE_WRITE + read * _CACHE_READ
        return (weighted_input * price.input + output * price.output) / 1e6
    counts = genai_prices.Usage(
        input_tokens=plain + written + read,
        cache_write_tokens=written,
        cache_read_tokens=read,
        output_tokens=output,
    )
    try:
        return float(genai_prices.calc_price(counts, model, provider_id="anthropic").total_price)
    except LookupError:
        raise Stop(
            f'the price of {model} is unknown, so no cap could hold; set [agent.prices."{model}"]'
        ) from None
