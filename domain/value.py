"""The base of every value that crosses a boundary."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Frozen and typed. Stored data holds these, so a new field needs a default."""

    model_config = ConfigDict(frozen=True)


class BadInput(ValueError):
    """Something that a person typed or configured is wrong. The message names the cause."""
