"""A command's environment. It is built from a list, so a secret under any name stays out."""

import os
from pathlib import Path

from activities.sandbox.toolchains import search_path, toolchain_variables
from activities.secrets import redact

_CERTIFICATES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
)
_MIRRORS = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "NPM_CONFIG_REGISTRY", "GOPROXY")
_PREFERENCES = ("LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "PYENV_VERSION", "RUSTUP_TOOLCHAIN")
_FIXED = {
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "CI": "true",
    "PAGER": "cat",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "UV_LINK_MODE": "copy",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
}
# Installers copy out of these, so nothing needs them afterwards.
DOWNLOADS = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "npm_config_store_dir": "pnpm",
}
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "POETRY_CACHE_DIR": "poetry",
    "YARN_CACHE_FOLDER": "yarn",
    "COREPACK_HOME": "corepack",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    "COMPOSER_CACHE_DIR": "composer",
}


def build_variables(cache: Path, scratch: Path, downloads: Path | None = None) -> dict[str, str]:
    return {
        **_FIXED,
        **_inherited(*_PREFERENCES, *_CERTIFICATES),
        **{name: url for name, url in _inherited(*_MIRRORS).items() if _is_public(url)},
        **{name: str(cache / folder) for name, folder in _CACHES.items()},
        **{name: str((downloads or cache) / folder) for name, folder in DOWNLOADS.items()},
        **toolchain_variables(),
        "MAVEN_OPTS": f"-Dmaven.repo.local={cache / 'maven'}",
        "PATH": os.pathsep.join(map(str, search_path())),
        "HOME": str(scratch / "home"),
        "TMPDIR": str(scratch),
    }


def proxies() -> dict[str, str]:
    """Not one with a password, which the agent could read."""
    given = _inherited(*_PROXIES, *map(str.lower, _PROXIES))
    return {name: value for name, value in given.items() if _is_public(value)}


def launcher_variables() -> dict[str, str]:
    """For the program that confines. A wrapper such as Docker has to find its own settings."""
    return _inherited("PATH", "HOME", "XDG_RUNTIME_DIR", "DOCKER_HOST")


def certificate_paths() -> list[Path]:
    return [Path(place) for place in _inherited(*_CERTIFICATES).values()]


def _inherited(*names: str) -> dict[str, str]:
    return {name: value for name in names if (value := os.environ.get(name))}


def _is_public(url: str) -> bool:
    return "@" not in url and "?" not in url and redact(url) == url
