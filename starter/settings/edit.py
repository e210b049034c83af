"""Changing toban.toml, and leaving the rest of it as its owner wrote it."""

import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from domain.github.repository import Repository
from starter.settings.file import parse_settings, read_settings_text, repository_key


def repository_table(key: str, values: dict[str, Any]) -> str:
    return tomlkit.dumps({"repos": {key: values}})


def with_repository(text: str, key: str, values: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    if isinstance(repos := document.get("repos"), InlineTable):
        repos[key] = values
        return document.as_string()
    # At the end, it comes between no comment and the table that the comment is about.
    return text.removesuffix("\n") + f"\n\n{repository_table(key, values)}"


def set_for_repository(file: Path, repository: Repository, name: str, value: object) -> None:
    text = read_settings_text(file) if file.exists() else ""
    document = tomlkit.parse(text)
    for written, table in document.get("repos", {}).items():
        if repository.is_called(repository_key(written, file)):
            table[name] = value
            text = document.as_string()
            break
    else:
        text = with_repository(text, repository.slug or repository.path or "", {name: value})
    parse_settings(text, file)
    save_settings(text, file)


def save_settings(text: str, file: Path) -> None:
    """Whole or not at all, through a link, with the line ends and permissions that it had."""
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    before, mode = (target.read_bytes(), target.stat().st_mode) if target.exists() else (b"", 0o666)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    draft.touch(mode=mode)
    draft.write_text(
        text,
        encoding="utf-8-sig" if before.startswith(BOM_UTF8) else "utf-8",
        newline="\r\n" if b"\r\n" in before else "\n",
    )
    draft.replace(target)
