"""The user's compilers and interpreters, which commands may read although they live at home."""

import os
from collections.abc import Iterator
from pathlib import Path

# The variable that tells a version manager where it lives, and its usual place at home.
_MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "NODENV_ROOT": ".nodenv",
    "NVM_DIR": ".nvm",
    "FNM_DIR": ".local/share/fnm",
    "VOLTA_HOME": ".volta",
    "RUSTUP_HOME": ".rustup",
    "ASDF_DIR": ".asdf",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "SDKMAN_DIR": ".sdkman",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "UV_TOOL_DIR": ".local/share/uv/tools",
}
_NAMED_ONLY = ("GOROOT", "JAVA_HOME", "DOTNET_ROOT")
_ALSO_AT_HOME = (".local/share/pipx/venvs", ".local/pipx/venvs", ".tool-versions")
# What shows that the folder above a `bin` is one installation: venv, conda, Go, Java, Node, Python.
_INSTALLATION_MARKS = (
    "pyvenv.cfg",
    "conda-meta",
    "pkg/tool",
    "lib/modules",
    "include/node",
    "lib/pkgconfig/python3.pc",
)


def search_path() -> list[Path]:
    """PATH without relative entries, which would let a pull request stand in for any program."""
    entries = dict.fromkeys(map(Path, os.get_exec_path()))
    return [entry for entry in entries if entry.is_absolute()]


def toolchain_variables() -> dict[str, str]:
    """With a scratch HOME, each manager must be told where it really is."""
    usual = {name: str(Path.home() / place) for name, place in _MANAGERS.items()}
    found = {name: os.environ.get(name) or usual.get(name) for name in (*usual, *_NAMED_ONLY)}
    return {name: place for name, place in found.items() if place and os.path.isdir(place)}  # noqa: PTH112


def toolchain_paths() -> Iterator[Path]:
    yield from map(Path, toolchain_variables().values())
    yield from (Path.home() / place for place in _ALSO_AT_HOME)
    for entry in search_path():
        yield entry
        if os.access(entry, os.R_OK | os.X_OK):
            yield from _installation(entry)
            # A virtual environment's interpreter is a link into another installation.
            yield from _installation(Path(os.path.realpath(entry / "python")).parent)


def _installation(programs: Path) -> Iterator[Path]:
    root = programs.parent
    if root == Path.home() / ".local":  # also holds keyrings and application data
        yield root / "lib"
    elif any(os.access(root / mark, os.F_OK) for mark in _INSTALLATION_MARKS):
        yield root
