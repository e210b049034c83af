"""A program that runs one command and ends all of its processes: `keeper.py NETWORK_JSON ARGV...`.

It stops the command when its own standard input closes, which also happens when the worker is
killed. `bwrap --die-with-parent` alone would follow the worker's thread, not its process.
With `--lifeline FIFO` in place of the JSON, the command gets the standard input, and the FIFO's
closing stops it.
It starts once per command, without site-packages, so it imports the standard library only.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_NS_GET_USERNS = 0xB701
_PASTA_SECONDS = 20
_CLOSED_TABLE, _MAIN_TABLE, _LOCAL_TABLE = 100, 254, 255


def main(network: dict[str, Any], argv: list[str], stdin: int = subprocess.DEVNULL) -> int:
    if sys.platform == "linux":
        # Orphans become our children, so neither setsid nor a double fork gets away.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    # A worker in the background ignores these, and a project's tests would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    command = None
    try:
        command = _start_connected(argv, network) if network else _start(argv, stdin=stdin)
        return _wait(command, woken)
    except (OSError, subprocess.TimeoutExpired) as error:
        sys.stderr.write(f"{error}\n")
        return 1
    finally:
        _end_all(command)


def _watch_instead(fifo: str) -> int:
    """Put the FIFO in the place of the standard input, and return that."""
    stdin = os.dup(0)
    os.dup2(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), 0)
    with contextlib.suppress(BlockingIOError):
        os.read(0, 1)
        sys.exit("the lifeline closed before the command began")
    return stdin


def _start(argv: list[str], *fds: int, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    return subprocess.Popen(argv, stdin=stdin, pass_fds=fds, start_new_session=True)


def _start_connected(argv: list[str], network: dict[str, Any]) -> subprocess.Popen[bytes]:
    """Hold bubblewrap back until pasta has connected its network namespace."""
    info, tell = os.pipe()
    held, release = os.pipe()
    bwrap = _start(
        [argv[0], "--info-fd", str(tell), "--block-fd", str(held), *argv[1:]], tell, held
    )
    os.close(tell)
    with os.fdopen(info) as told:
        report = told.read()
    if report:
        _connect(json.loads(report)["child-pid"], pasta := network["pasta"])
        _restrict(pasta[pasta.index("--ns-ifname") + 1], network["closed"], network["open"])
        os.close(release)
    return bwrap


def _connect(pid: int, pasta: list[str]) -> None:
    _await_loopback(pid)
    network = f"/proc/{pid}/ns/net"
    # bubblewrap moves on to a second user namespace; pasta needs the one that owns the network.
    owner = fcntl.ioctl(os.open(network, os.O_RDONLY), _NS_GET_USERNS)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        # pasta goes to the background once it is ready. Of inherited files it keeps only 0 to 2.
        argv = [*pasta, "--userns", "/proc/self/fd/0", "--netns", network]
        if subprocess.call(argv, stdin=owner, stdout=log, stderr=log, timeout=_PASTA_SECONDS):
            log.seek(0)
            said = [line.strip() for line in log if "syslog" not in line]
            raise OSError(f"pasta: {' '.join(said[-2:])}")
    for namespace in (owner, os.open(network, os.O_RDONLY)):
        if ctypes.CDLL(None).setns(namespace, 0):
            raise OSError("cannot enter the command's network namespace")


def _restrict(device: str, closed: list[str], exceptions: list[tuple[str, int]]) -> None:
    """Keep the host's loopback and the closed ranges inside the command's own network.

    They become local addresses of pasta's device. A route that only refuses would not do: the
    kernel sends the packets of a socket that is bound to a device even if no route allows it.
    """
    _add_local_route("127.0.0.0/8", device, _LOCAL_TABLE)
    _add_local_route("0.0.0.0/0", device, _CLOSED_TABLE)
    for addresses, port in exceptions:
        _add_rule(addresses, port, _MAIN_TABLE, priority=1)
    for addresses in closed:
        _add_rule(addresses, 0, _CLOSED_TABLE, priority=2)


def _add_local_route(addresses: str, device: str, table: int) -> None:
    """Do `ip route append local ADDRESSES dev DEVICE table TABLE`, without needing `ip`."""
    new_route, static, host_scope, local_type, interface = 24, 4, 254, 2, 4
    index = struct.pack("I", socket.if_nametoindex(device))
    _tell_kernel(new_route, addresses, [table, static, host_scope, local_type], {interface: index})


def _add_rule(addresses: str, port: int, table: int, priority: int) -> None:
    """Do `ip rule add to ADDRESSES dport PORT table TABLE priority PRIORITY`."""
    new_rule, to_table, priority_field, ports_field = 32, 1, 6, 24
    fields = {priority_field: struct.pack("I", priority)}
    if port:
        fields[ports_field] = struct.pack("HH", port, port)
    _tell_kernel(new_rule, addresses, [table, 0, 0, to_table], fields)


def _tell_kernel(request: int, addresses: str, head: list[int], fields: dict[int, bytes]) -> None:
    """One netlink request. Routes and rules share its form, and each field here has four bytes."""
    if sys.platform == "linux":
        create_append_and_ack, destination = 0xC05, 1
        address, _, prefix = addresses.partition("/")
        body = bytes([socket.AF_INET, int(prefix), 0, 0, *head, 0, 0, 0, 0])
        for field, value in {destination: socket.inet_aton(address), **fields}.items():
            body += struct.pack("HH4s", 8, field, value)
        header = struct.pack("IHHII", 16 + len(body), request, create_append_and_ack, 1, 0)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
            kernel.send(header + body)
            if error := -struct.unpack_from("i", kernel.recv(4096), len(header))[0]:
                raise OSError(f"cannot set the route to {addresses}: {os.strerror(error)}")


def _await_loopback(pid: int) -> None:
    """bubblewrap names its child before setting it up, and fails if pasta raises `lo` first."""
    while True:
        with open(f"/proc/{pid}/status") as status:  # noqa: PTH123
            fields = dict(line.split(":", 1) for line in status)
        if not int(fields["CapEff"], 16) or "Z" in fields["State"]:
            return
        time.sleep(0.002)


def _wait(command: subprocess.Popen[bytes], woken: int) -> int:
    while (status := command.poll()) is None:
        ready, _, _ = select.select([0, woken], [], [])
        if 0 in ready or signal.SIGTERM in os.read(woken, 4096):
            return 128 + signal.SIGKILL
    return status if status >= 0 else 128 - status


def _end_all(command: subprocess.Popen[bytes] | None) -> None:
    if command:
        with contextlib.suppress(OSError):
            os.killpg(command.pid, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for child in _children():
                with contextlib.suppress(OSError):
                    os.kill(child, signal.SIGKILL)
            time.sleep(0.002)


def _children() -> list[int]:
    children = []
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(pid))
    return children


if __name__ == "__main__":
    if sys.argv[1] == "--lifeline":
        sys.exit(main({}, sys.argv[3:], _watch_instead(sys.argv[2])))
    sys.exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
