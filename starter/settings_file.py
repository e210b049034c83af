"""Finding and reading toban.toml."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import platformdirs
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from domain.repository import Repository
from domain.settings import Settings
from domain.settings.section import Section
from domain.value import BadInput
from starter.options import CONFIG_VARIABLE

_EXPECTED = {
    "tuple_type": 'must be a list, such as ["a", "b"]',
    "model_type": "must be a table",
    "dict_type": "must be a table",
    "string_type": "must be text in quotes",
    "string_too_short": "must not be empty",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
}


def settings_path(path: Path | None) -> Path:
    """Where the settings are, or would be. A checkout is never searched: others write to it."""
    chosen = _named(path) or platformdirs.user_config_path("toban") / "toban.toml"
    return chosen.expanduser().absolute()


def load_settings(path: Path | None) -> Settings:
    """A file that was named must exist. Without the default file, the defaults apply."""
    file = settings_path(path)
    if file.exists():
        return parse_settings(read_settings_text(file), file)
    if _named(path):
        raise BadInput(f"the settings file {file} does not exist; `toban init` writes one")
    return Settings()


def read_settings_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8; save it as UTF-8") from None


def parse_settings(text: str, file: Path) -> Settings:
    try:
        settings = Settings.model_validate(tomllib.loads(text))
        return settings.model_copy(update={"repos": _by_repository(settings.repos, file)})
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{file} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise BadInput(f"{file}: {'; '.join(map(_describe, error.errors()))}") from None


def repository_key(written: str, file: Path) -> str:
    """A key of `repos` as tasks look it up: a full path, or owner/name in lower case."""
    key = written.strip()
    if key.startswith(("/", "~", "./", "../")) or key in {".", ".."}:
        return str((file.parent / os.path.expanduser(key)).resolve())  # noqa: PTH111
    try:
        return Repository.parse(key).name
    except BadInput:
        raise BadInput(
            f'{file}: repos.{_quoted(written)} names no repository; write [repos."owner/name"], '
            "its URL, or a path that starts with /, ~ or ./"
        ) from None


def tables(
    section: type[Section] = Settings, at: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], type[Section]]]:
    """Every table of the file, with its place. `*` stands for a name of the user's."""
    yield at, section
    for name, field in section.model_fields.items():
        if _is_section(field.annotation):
            yield from tables(field.annotation, (*at, name))
        for inner in filter(_is_section, get_args(field.annotation)):
            named = get_args(field.annotation)[0] is str
            yield from tables(inner, (*at, name, "*") if named else (*at, name))


def _is_section(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Section)


def _named(path: Path | None) -> Path | None:
    variable = os.environ.get(CONFIG_VARIABLE, "").strip()
    return path or (Path(variable) if variable else None)


def _by_repository(repos: dict[str, Any], file: Path) -> dict[str, Any]:
    keyed = {}
    for written, repo in repos.items():
        if (key := repository_key(written, file)) in keyed:
            raise BadInput(f"{file}: two tables of repos mean {key}; merge them")
        keyed[key] = repo
    return keyed


def _describe(error: ErrorDetails) -> str:
    place, kind = error["loc"], error["type"]
    if kind == "extra_forbidden":
        return f"{_dotted(place)} is not a setting{_suggestion(place)}"
    if kind == "value_error":
        return f"{_dotted(place)}: {error['ctx']['error']}"
    if kind == "missing":
        return f"{_dotted(place)} is missing"
    expected = _EXPECTED.get(kind) or error["msg"].replace("Input should", "must")
    return f"{_dotted(place)} {expected}, not {error['input']!r:.60}"


def _suggestion(place: Sequence[int | str]) -> str:
    """The nearest key of the same table, or else the same key in another table."""
    *table, key = (str(part) for part in place if isinstance(part, str))
    spelling = key.strip().lower().replace("-", "_")
    for at, section in tables():
        here = len(at) == len(table) and all(a in ("*", t) for a, t in zip(at, table, strict=True))
        if here and (near := get_close_matches(spelling, section.model_fields, n=1)):
            return f" (did you mean {near[0]}?)"
    for at, section in tables():
        if spelling in section.model_fields:
            home = f"under [{_dotted(at)}]" if at else "above the first table"
            return f" ({spelling} belongs {home})"
    return ""


def _dotted(place: Sequence[int | str]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{_quoted(part)}" for part in place)
    return "".join(parts).removeprefix(".")


def _quoted(key: str) -> str:
    if key == "*":
        return '"NAME"'
    return key if key.replace("-", "_").isidentifier() else f'"{key}"'
