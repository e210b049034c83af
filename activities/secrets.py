"""Keeping secrets out of histories, logs, the store and anything posted."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|CREDENTIAL|API_?KEY|_KEYS?$", re.IGNORECASE)
_SHORTEST_SECRET = 8
# `POSTGRES_PASSWORD=postgres` must not blank that word in every file. No service issues such a token.
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,11}|\d{0,12}")
SAMPLE_LOGIN = (
    r"[^/\s:@]{0,200}:(?i:pass(?:word|wd)?|secret|postgres|root|guest|[$%{<*][^/\s@]{0,200})@"
)
_TOKEN_SHAPES = re.compile(
    r"\b(?:gh[pousr]_\w{30,}|github_pat_\w{30,}|sk-ant-[\w-]{20,}|x(?:ox[a-z]|app)-[\w-]{10,}"
    r"|ntn_\w{30,}|(?:AKIA|ASIA)[A-Z0-9]{16}|sk_live_\w{16,})"
    r"|(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=:,.]{0,8000}(?:-----END [A-Z ]{0,20}KEY-----)?"
    rf"|(?<=://)(?!{SAMPLE_LOGIN})"
    r"[^/\s:@]{0,200}:[^/\s@]{1,500}(?=@)"
)


_NAMED_IN_THE_SETTINGS: set[str] = set()


def treat_as_secret(variables: Iterable[str]) -> None:
    _NAMED_IN_THE_SETTINGS.update(variables)


def is_secret_name(variable: str) -> bool:
    return variable in _NAMED_IN_THE_SETTINGS or bool(_SECRET_NAME.search(variable))


def hide_own_secrets(text: str) -> str:
    """Hide this process's secrets and nothing else, for text that must otherwise stay exact."""
    for name, value in os.environ.items():
        secret = value.strip()
        if (secret and name in _NAMED_IN_THE_SETTINGS) or (
            is_secret_name(name) and _could_be_a_secret(secret)
        ):
            for spelling in filter(None, spellings(secret)):
                text = text.replace(spelling, REDACTED)
    return text


def redact(text: str) -> str:
    """Hide this process's secrets, and whatever has the shape of anybody's."""
    return _TOKEN_SHAPES.sub(REDACTED, hide_own_secrets(text))


def _could_be_a_secret(value: str) -> bool:
    return len(value) >= _SHORTEST_SECRET and not _PLAIN_WORD.fullmatch(value)


def spellings(secret: str) -> Iterator[str]:
    yield secret
    # Inside longer base64 text a secret starts at one of three offsets. The groups at either end
    # depend on its neighbours, so they are left off.
    for offset in range(3):
        whole_groups = os.fsencode(secret)[offset:]
        yield b64encode(whole_groups[: len(whole_groups) // 3 * 3]).decode()
