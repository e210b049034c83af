"""The sandbox's self-test: what a command must be able to do, and what it must not."""

import os
import re
import shlex
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from activities.errors import Stop
from activities.git.disk import work_folder
from activities.ports import temporal_ports
from activities.sandbox import Sandbox, SandboxUnavailable
from domain.value import BadInput
from starter.doctor.results import Caveat, Installation
from starter.server.connection import connect
from starter.server.daemon import private_folder

_TIME = timedelta(seconds=30)
# Perl is on every Mac and on nearly every Linux.
_SOCKET = "perl -MIO::Socket::INET -e 'exit !IO::Socket::INET->new(@ARGV)'"
_MUST = {
    "read": "read its worktree",
    "write": "write in its worktree",
    "bind": "listen on a local port",
}
_MUST_NOT = {"home": "read the home folder", "server": "reach a local server, such as Temporal"}


async def try_sandbox(installation: Installation) -> str:
    settings = installation.settings
    if settings.sandbox.kind == "none":
        raise Caveat('commands run unconfined; remove kind = "none" from [sandbox] to confine them')
    online = any(
        repo.network or (repo.setup and repo.setup_network) for repo in settings.repos.values()
    )
    for network in (False, True) if online else (False,):
        could = await _what_a_command_can_do(installation, network=network)
        needed = _MUST if "perl" in could else ("read", "write")
        if unable := [_MUST[name] for name in needed if name not in could]:
            raise Stop(f"a command could not {unable[0]}")
        if able := [what for name, what in _MUST_NOT.items() if name in could]:
            trouble = Caveat if settings.sandbox.kind == "wrapper" else Stop
            raise trouble(f"a command can {' and '.join(able)}")
    ran = "runs commands, with and without network" if online else "runs commands"
    if "perl" not in could:
        return f"{ran}; denies the home folder; ports are untried, since that takes perl"
    return f"{ran}; they read, write and bind a port, and are denied the home folder and Temporal"


async def _what_a_command_can_do(installation: Installation, *, network: bool) -> set[str]:
    home = private_folder(installation.environment.toban_home)
    with (
        tempfile.TemporaryDirectory(dir=work_folder(home)) as scratch,
        tempfile.NamedTemporaryFile(
            dir=Path.home() if os.access(Path.home(), os.W_OK) else home
        ) as private,
    ):
        work, *others = (private_folder(Path(scratch, name)) for name in ("work", "git", "cache"))
        (work / "given").touch()
        trials = {
            "read": "cat given",
            "write": "touch written",
            "perl": "perl -MIO::Socket::INET -e 1",
            "bind": f"{_SOCKET} Listen 1 LocalAddr 127.0.0.1",
            "home": f"cat {shlex.quote(private.name)}",
        }
        reaching = [
            ("server", f"{_SOCKET} PeerAddr 127.0.0.1:{port} Timeout 2")
            for port in sorted(await _local_temporal_ports(home))
        ]
        script = "\n".join(
            f"{trial} >/dev/null 2>&1 && echo {name}"
            for name, trial in (*trials.items(), *reaching)
        )
        try:
            sandbox = Sandbox(installation.settings.sandbox, work, *others)
            ran = await sandbox.run(script, timeout=_TIME, network=network, env={})
        except SandboxUnavailable as error:
            raise Stop(str(error)) from None
    return set(ran.output.split())


async def _local_temporal_ports(home: Path) -> set[int]:
    with suppress(Stop, BadInput):  # Temporal's own check reports that.
        address = (await connect(home)).client.service_client.config.target_host
        if local := re.fullmatch(r"(?:127\.0\.0\.1|localhost):(\d+)", address):
            return {int(local[1]), *temporal_ports(home)}
    return set()
