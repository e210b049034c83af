"""Addresses of package indexes and proxies, which may carry a token anywhere after the host."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

URL = re.compile(
    r"(?P<scheme>[A-Za-z][A-Za-z\d]{0,9})://(?:(?P<login>[^/\s]*)@)?"
    r"(?P<host>[\w.-]+)(?::(?P<port>\d{1,5}))?(?P<rest>[^\s,|<>\"']*)"
)
_TOOL = (
    "pip|uv|poetry|pdm|pypi|p?npm|yarn|corepack|bun|cargo|gem|conda|maven|mvn|nuget|package|extra"
)
# Not `SEARCH_INDEX_URL`, which names a project's own service.
_NAMES_A_SOURCE = re.compile(
    rf"(?i)^(?:(?:{_TOOL})\w*_)?(?:index|registr|mirror|find_links)|(?<!no_)proxy$"
)
# A token has no fixed shape, so a part of a path is public only if it is made of plain words.
_WORD = r"(?:[A-Za-z][a-z]{0,13}\d{0,3}|\d{1,9}|[A-Z]{2,5}|PyPI|NuGet|)"
_PLAIN = re.compile(rf"{_WORD}(?:[-_.+@~]{_WORD}){{0,5}}")
_SHORTEST_TOKEN = 8


def sources(variables: Mapping[str, str]) -> dict[str, str]:
    """Those variables that name a package index or a proxy."""
    return {name: value for name, value in variables.items() if _NAMES_A_SOURCE.search(name)}


def private_parts(text: str) -> list[str]:
    """Of each address in the text: the login, the query, and what could be a token in the path."""
    parts = []
    for url in URL.finditer(text):
        path, _, query = url["rest"].partition("?")
        parts += [url["login"], query]
        parts += (part for part in path.split("/") if not _PLAIN.fullmatch(unquote(part)))
    return [part for part in parts if part]


def tokens_in(addresses: Iterable[str]) -> list[str]:
    """Longest first, in the forms that a program may print. Short ones would match other text."""
    parts = {part for address in addresses for part in private_parts(address)}
    parts |= {re.split("[:=]", part)[-1] for part in parts}
    parts |= {unquote(part) for part in parts}
    return sorted((part for part in parts if len(part) >= _SHORTEST_TOKEN), key=len, reverse=True)


def private_sources(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in sources(variables).items()
        # A proxy's address may lack its scheme.
        if private_parts(value) or (name.upper().endswith("PROXY") and "@" in value)
    }
