"""Lengths of time as people write them: 30s, 5m, 2h, 1d, 1h30m."""

import re
import unicodedata
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from domain.value import BadInput

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = (
    r"(\d{1,9}(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
)
_LONGEST = timedelta(days=3650)


def parse_duration(written: object) -> timedelta:
    if isinstance(written, timedelta):
        return written
    text = unicodedata.normalize("NFKC", str(written)).strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise BadInput(f'{written!r} is not a duration; write one like "30s", "5m", "2h" or "1d"')
    seconds = sum(float(count) * _SECONDS[unit[0]] for count, unit in re.findall(_PART, text))
    if seconds > _LONGEST.total_seconds():
        raise BadInput(f"{written!r} is longer than ten years")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    rest = round(duration.total_seconds(), 3)
    parts = []
    for unit in "dhm":
        count, rest = divmod(rest, _SECONDS[unit])
        if count:
            parts.append(f"{count:.0f}{unit}")
    if rest or not parts:
        parts.append(f"{round(rest, 3):g}s")
    return "".join(parts)


Duration = Annotated[timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
