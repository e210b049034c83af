"""References to big things, which stay out of workflow histories."""

from domain.value import Value


class Stored(Value):
    key: str
    size: int
