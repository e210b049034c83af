"""What the simulated model billed, at the listed price of claude-sonnet-5-5."""

_DOLLARS_PER_MILLION = {
    "input_tokens": 2,
    "cache_creation_input_tokens": 2.5,
    "cache_read_input_tokens": 0.1,
    "output_tokens": 10,
}


def billed(model):
    return sum(
        call.usage[kind] * price / 1e6
        for call in model.answered.copy()
        for kind, price in _DOLLARS_PER_MILLION.items()
    )
