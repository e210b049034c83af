"""How this machine can keep other accounts from a server that asks nobody for a password."""

import os
import pwd
import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from activities.errors import Stop
from starter.server import gate

TRUSTED_VARIABLE = "TOBAN_TRUSTED_ACCOUNTS"

_GATE = (sys.executable, "-I", "-S", gate.__file__)
# The first is for root. The last works where AppArmor lets only bubblewrap make a namespace.
_NAMESPACE_MAKERS = (
    ("unshare", "--net"),
    ("unshare", "--net", "--map-root-user"),
    ("bwrap", "--unshare-net", "--dev-bind", "/", "/"),
)
_FIRST_PERSON = 500 if sys.platform == "darwin" else 1000
_NO_LOGIN = ("nologin", "false", "sync")


def can_tell_callers() -> bool:
    """Whether the kernel says which account is behind a connection."""
    if sys.platform != "linux":
        return False
    try:
        with (
            gate.socket_table() as table,
            socket.create_server((gate.LOOPBACK, 0)) as door,
            socket.create_connection(door.getsockname()),
            door.accept()[0] as caller,
        ):
            return gate.comes_from(os.getuid(), table, caller)
    except OSError:
        return False


def namespace_maker() -> list[str]:
    """The words that run a command in an empty network namespace. Empty if nothing here can."""
    path = os.pathsep.join([*os.get_exec_path(), os.defpath])
    for name, *options in _NAMESPACE_MAKERS if can_tell_callers() else ():
        if program := shutil.which(name, path=path):
            trial = subprocess.run([program, *options, *_GATE], capture_output=True, check=False)
            if trial.returncode == 0:
                return [program, *options]
    return []


def behind_gate(command: Sequence[str], table: int, doors: Sequence[int]) -> list[str]:
    return [*_GATE, str(os.getuid()), str(table), ",".join(map(str, doors)), *command]


def refuse_a_shared_machine() -> None:
    """With no namespace, every account reaches the server. So no other person may have one."""
    trusted = os.environ.get(TRUSTED_VARIABLE, "").replace(",", " ").split()
    if others := sorted(_other_people().difference(trusted)):
        raise Stop(
            f"other accounts ({', '.join(others):.200}) could read tasks and approve them, because "
            f"the embedded Temporal server cannot have a network of its own here; {cure()}, or name "
            f"the accounts that you trust in {TRUSTED_VARIABLE}"
        )


def _other_people() -> set[str]:
    accounts = pwd.getpwall()
    names = {
        account.pw_name
        for account in accounts
        if account.pw_uid >= _FIRST_PERSON
        and account.pw_uid != os.getuid()
        and Path(account.pw_shell).name not in _NO_LOGIN
    }
    # A directory such as LDAP often lists nobody. It shows only in that it knows the owner.
    with suppress(KeyError):
        if pwd.getpwuid(os.getuid()).pw_name not in {account.pw_name for account in accounts}:
            names.add("network-accounts")
    return names


def cure() -> str:
    elsewhere = "set TEMPORAL_ADDRESS to a cluster that asks for credentials"
    if sys.platform != "linux":
        return elsewhere
    return (
        f"install bubblewrap and let it make namespaces (`toban doctor` says how), or {elsewhere}"
    )
