"""A routine: work that a schedule repeats."""

from domain.value import Value


class Routine(Value):
    name: str
