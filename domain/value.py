"""The base of every value that crosses a boundary."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Frozen and typed. Stored data holds these, so a new field needs a default."""

    model_config = ConfigDict(frozen=True)

    def but(self, **fields: object) -> Self:
        """A copy with these fields changed. They are not validated."""
        return self.model_copy(update=fields)


class BadInput(ValueError):
    """Something that a person typed or configured is wrong. The message names the cause."""
