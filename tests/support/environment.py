"""The environment that tests run in: built from a short list, so no credential can slip in."""

import os
import sys
from pathlib import Path

from starter.server.program import installed_program

_KEPT = ("TMPDIR", "USER", "LOGNAME", "LD_LIBRARY_PATH", "PYTEST_CURRENT_TEST")
_KEPT_PREFIXES = ("PYTEST_XDIST_", "COVERAGE_", "TOBAN_TRUSTED_ACCOUNTS")


def _path() -> str:
    """This interpreter first. A version manager's shims need the real home, so they are left out."""
    folders = [str(Path(sys.executable).parent)]
    folders += [folder for folder in os.get_exec_path() if Path(folder).name != "shims"]
    if temporal := installed_program():
        folders.append(str(temporal.parent))
    return os.pathsep.join(dict.fromkeys(folders))


# Found on import, while the user's cache folder is still in view.
_PATH = _path()


def build_environment(root: Path, **variables: str) -> dict[str, str]:
    """A whole environment with its homes under `root`, for this process or for a subprocess."""
    home = root / "home"
    home.mkdir(parents=True, exist_ok=True)
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT or name.startswith(_KEPT_PREFIXES)
    }
    return kept | {
        "PATH": _PATH,
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "TOBAN_HOME": str(root / "toban"),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        **variables,
    }
