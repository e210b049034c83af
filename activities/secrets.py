"""The one scanner. What it finds is refused in a diff, and hidden everywhere else."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator

from activities.secret_shapes import Secret, find_shapes

REDACTED = "[redacted]"
OWN = "one of Toban's own secrets"

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|CREDENTIAL|API_?KEY|_KEYS?$", re.IGNORECASE)
_SHORTEST_SECRET = 8
_LINE = re.compile(r"[^\r\n]+")
# `POSTGRES_PASSWORD=postgres` must not blank that word in every file. No service issues such a token.
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,11}|\d{0,12}")
_NAMED_IN_THE_SETTINGS: set[str] = set()


def treat_as_secret(variables: Iterable[str]) -> None:
    _NAMED_IN_THE_SETTINGS.update(variables)


def is_secret_name(variable: str) -> bool:
    return variable in _NAMED_IN_THE_SETTINGS or bool(_SECRET_NAME.search(variable))


def scan(text: str) -> list[Secret]:
    """This process's secrets, and whatever has the shape of anybody's. They may overlap."""
    return [*_own_secrets(text), *find_shapes(text)]


def redact(text: str) -> str:
    """Hide all that `scan` finds. Every line stays, with its number."""
    return _hide(text, scan(text))


def hide_own_secrets(text: str) -> str:
    """Hide this process's secrets and nothing else, for text that must otherwise stay exact."""
    return _hide(text, _own_secrets(text))


def split_at_secrets(text: str, found: Iterable[Secret] | None = None) -> Iterator[tuple[str, str]]:
    """Pairs of plain text and the secret that follows it. The last pair's secret is empty."""
    plain = start = end = 0
    for secret in sorted(scan(text) if found is None else found, key=lambda each: each.start):
        if secret.start > end or not end:
            if end:
                yield text[plain:start], text[start:end]
            plain, start = end, secret.start
        end = max(end, secret.end)
    if end:
        yield text[plain:start], text[start:end]
    yield text[end:], ""


def _hide(text: str, found: Iterable[Secret]) -> str:
    return REDACTED.join(plain for plain, _ in split_at_secrets(text, found))


def _own_secrets(text: str) -> Iterator[Secret]:
    for name, value in os.environ.items():
        secret = value.strip()
        if (secret and name in _NAMED_IN_THE_SETTINGS) or (
            is_secret_name(name) and _could_be_a_secret(secret)
        ):
            for spelling in filter(None, spellings(secret)):
                for found in re.finditer(re.escape(spelling), text) if spelling in text else ():
                    for line in _LINE.finditer(text, *found.span()):
                        yield Secret(*line.span(), OWN)


def _could_be_a_secret(value: str) -> bool:
    return len(value) >= _SHORTEST_SECRET and not _PLAIN_WORD.fullmatch(value)


def spellings(secret: str) -> Iterator[str]:
    yield secret
    # Inside longer base64 text a secret starts at one of three offsets. The groups at either end
    # depend on its neighbours, so they are left off.
    for offset in range(3):
        whole_groups = os.fsencode(secret)[offset:]
        yield b64encode(whole_groups[: len(whole_groups) // 3 * 3]).decode()
