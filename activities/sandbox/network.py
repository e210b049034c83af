"""Where a command with network may connect: the internet, and the private hosts named for it."""

import re
import socket
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv4Network
from pathlib import Path

from activities.sandbox.addresses import URL, sources
from activities.sandbox.private_files import read_start
from activities.sandbox.variables import inherited_sources

# A range of addresses and a port. Port 0 stands for every port.
Destination = tuple[str, int]

CLOSED = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16"),
    "100.64.0.0/10",  # carriers' networks and VPNs such as Tailscale
    *("0.0.0.0/8", "192.0.0.0/24", "224.0.0.0/3"),  # reserved, and multicast
    "168.63.129.16/32",  # Azure's services for its own machines
)
RESOLVER = Path("/etc/resolv.conf")
_SYSTEM_SETTINGS = (
    "/etc/pip.conf",
    "/etc/uv/uv.toml",
    "/etc/npmrc",
    "/usr/local/etc/npmrc",
    "/etc/maven/settings.xml",
)
_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
# Some networks answer for a tool's default registry with a cache of their own.
_DEFAULT_REGISTRIES = {
    r"pip3?|pipx|pipenv|uvx?|poetry|pdm|hatch|tox|nox": ("pypi.org", "files.pythonhosted.org"),
    r"np[mx]|pnpm|yarn|bun|corepack": ("registry.npmjs.org", "registry.yarnpkg.com"),
    r"go": ("proxy.golang.org", "sum.golang.org"),
    r"cargo": ("index.crates.io", "static.crates.io"),
    r"bundle|gem": ("rubygems.org", "index.rubygems.org"),
    r"mvnw?|gradlew?|sbt": ("repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org"),
    r"conda|(?:micro)?mamba|pixi": ("conda.anaconda.org",),
    r"composer": ("repo.packagist.org",),
    r"dotnet": ("api.nuget.org",),
}


def open_destinations(
    hosts: Iterable[str], env: Mapping[str, str], command: str, *, is_set_up: bool
) -> list[Destination]:
    """The exceptions to `CLOSED`. Names are looked up now, so this blocks."""
    given = [*inherited_sources().values(), *sources(env).values()]
    named = [*hosts, *(each for each in given if ":" in each)]
    texts = [each if "://" in each else f"tcp://{each}" for each in named]
    texts += map(_read_settings, _SYSTEM_SETTINGS)
    # The owner wrote a set-up command. The agent's commands open nothing by naming it.
    texts.append(command if is_set_up else "")
    for tools, registries in _DEFAULT_REGISTRIES.items():
        if re.search(rf"\b(?:{tools}|make|just)\b", command):
            texts += map("https://{}".format, registries)
    with ThreadPoolExecutor(16) as pool:
        found = pool.map(_look_up, set(_places("\n".join(texts))))
    resolvers = re.findall(r"(?m)^nameserver\s+(\d+(?:\.\d+){3})", _read_settings(RESOLVER))
    return sorted(
        {*(each for some in found for each in some), *((f"{r}/32", 53) for r in resolvers)}
    )


def _places(text: str) -> Iterator[tuple[str, int]]:
    for url in URL.finditer(text):
        is_range = url["scheme"] == "tcp" and re.fullmatch(r"/\d+", url["rest"])
        port = int(url["port"] or _PORTS.get(url["scheme"].lower(), 0))
        if port < 0xFFFF:
            yield url["host"] + (url["rest"] if is_range else ""), port


def _look_up(place: tuple[str, int]) -> list[Destination]:
    host, port = place
    with suppress(ValueError):
        return [(str(IPv4Network(host, strict=False)), port)]
    try:
        return [(f"{address}/32", port) for address in socket.gethostbyname_ex(host)[2]]
    except (OSError, UnicodeError):  # The command will fail to find it too, and say so.
        return []


def _read_settings(file: str | Path) -> str:
    return re.sub(r"(?m)^\s*[#;].*", "", read_start(Path(file)))
