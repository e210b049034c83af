"""What all parts of the settings file share."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, StringConstraints

from domain.duration import Duration
from domain.value import Value


class Section(Value):
    """A table of toban.toml. The docstring under a field is its entry in the manual."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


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
