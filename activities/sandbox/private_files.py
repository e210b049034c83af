"""Files that lie inside a toolchain or a system folder, and that no program needs to run."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from activities.sandbox.addresses import private_parts
from activities.secrets import redact

_PRIVATE = re.compile(
    r"\.env(?:rc|\..+)?|.+\.env|\.(?:netrc|pgpass|pypirc|git-credentials|rbenv-vars|ssh|aws|gnupg)"
    r"|credentials(?:\.toml|\.json)?|auth\.(?:json|toml)|id_(?:rsa|ecdsa|ed25519)|.*_history"
    r"|settings-security\.xml|conda-meta|(?:de)?activate\.d"
)
# A package manager's settings. The system's stay readable unless they hold a secret.
_SETTINGS = re.compile(
    r"settings\.xml|gradle\.properties|pip\.(?:conf|ini)|uv\.toml|go\.env|environment"
    r"|\.?(?:npmrc|yarnrc(?:\.yml)?|condarc|mambarc|gemrc)"
)
_LOGIN = re.compile(
    r"""(?i:pass(?:word|wd|phrase)?|_pwd|secret|token|_key|apikey|_auth)\w*["']?\s*[=:>]\s*["']?"""
    r"[^\s\"'$<({\[`]{6}|(?i:bearer|basic) [\w+/=.-]{12}| -u ?\w+:\w| -p['\"]?\w*\d\w{4}|sshpass"
)
_COMMENT = re.compile(r"<!--.*?-->|<settings\s[^>]*>", re.DOTALL)
# Large, and filled by installers alone.
_NOT_SEARCHED = frozenset(("__pycache__", "test", "doc", "man", "include", "src", "pkgs", "Cellar"))
_DEPTH = 4
_MOST_BYTES = 1_000_000


def private_files(folder: Path, *, of_the_system: bool, depth: int = _DEPTH) -> Iterator[Path]:
    try:
        about = folder.stat()
        private, settings, inner = _listing(folder, about.st_ctime_ns, about.st_mode)
    except OSError:
        return
    yield from private
    for file in settings:
        # Go's own defaults are in go.env.
        may_stay = of_the_system or file.name == "go.env" or not _SETTINGS.fullmatch(file.name)
        if not may_stay or holds_a_secret(text := read_start(file)) or private_parts(text):
            yield file
    for each in inner if depth > 1 else ():
        yield from private_files(each, of_the_system=of_the_system, depth=depth - 1)


def holds_a_secret(text: str) -> bool:
    return bool(_LOGIN.search(text)) or redact(text) != text


def read_start(file: Path, size: int = _MOST_BYTES) -> str:
    """Without XML comments, in which Maven's settings come with sample passwords, or schemas."""
    with suppress(OSError), file.open("rb") as opened:
        return _COMMENT.sub("", opened.read(size).decode("latin-1"))
    return ""


@lru_cache(maxsize=20_000)
def _listing(folder: Path, _changed: int, mode: int) -> tuple[list[Path], list[Path], list[Path]]:
    """A folder's private entries, those that depend on their content, and the folders to search next."""
    private, settings, inner = list[Path](), list[Path](), list[Path]()
    if folder.name == ".git":  # Flutter and Homebrew ask git for their own version.
        return [], [folder / "config"], []
    for entry in list(os.scandir(folder)):
        is_folder = entry.is_dir(follow_symlinks=False)
        if not (is_folder or entry.is_file(follow_symlinks=False)):
            continue
        own = entry.stat(follow_symlinks=False).st_mode
        # Under a strict umask everything is closed to others, and that says nothing.
        kept_from_others = mode & stat.S_IROTH and not own & (stat.S_IRGRP | stat.S_IROTH)
        is_package = is_folder and entry.name == "credentials"
        is_own_program = kept_from_others and own & stat.S_IXUSR
        if not is_folder and (is_own_program or _SETTINGS.fullmatch(entry.name)):
            settings.append(Path(entry))
        elif kept_from_others or (_PRIVATE.fullmatch(entry.name) and not is_package):
            private.append(Path(entry))
        elif is_folder and entry.name not in _NOT_SEARCHED:
            inner.append(Path(entry))
    return private, settings, inner
