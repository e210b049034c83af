"""What all parts of the settings file share."""

import re
from datetime import timedelta
from typing import Annotated, ClassVar, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from domain.timing.duration import Duration
from domain.value import Value

_T = TypeVar("_T")


class Section(Value):
    """A table of toban.toml. The docstring under a field is its entry in the manual.

    The file is read strictly. In a workflow's input, keys of a newer release are carried along.
    """

    model_config = ConfigDict(extra="allow")
    guards: ClassVar[bool] = False
    """Whether its keys steer the gate or the sandbox, so that none may be passed over."""

    def unknown_guards(self) -> list[str]:
        unknown = list(self.model_extra or ()) if self.guards else []
        for _, value in self:
            for inner in value.values() if isinstance(value, dict) else (value,):
                unknown += inner.unknown_guards() if isinstance(inner, Section) else ()
        return unknown


def added(default: _T) -> _T:
    """A setting that format v1 lacks. While unset it stays off the wire, which v1 reads strictly."""
    return Field(default=default, exclude_if=lambda value: value == default)


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _above_zero(duration: timedelta) -> timedelta:
    if not duration:
        raise ValueError("must be longer than zero")
    return duration


Pattern = Annotated[str, AfterValidator(_compiles)]
Period = Annotated[Duration, AfterValidator(_above_zero)]
Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Scope = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\w-]{1,60}$")]
