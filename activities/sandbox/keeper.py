"""A program that runs one command and ends all of its processes: `keeper.py PASTA_JSON ARGV...`.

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

_PR_SET_CHILD_SUBREAPER = 36
_NS_GET_USERNS = 0xB701
_PASTA_SECONDS = 20


def main(pasta: list[str], argv: list[str], stdin: int = subprocess.DEVNULL) -> int:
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
        command = _start_connected(argv, pasta) if pasta else _start(argv, stdin=stdin)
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


def _start_connected(argv: list[str], pasta: list[str]) -> subprocess.Popen[bytes]:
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
        _connect(json.loads(report)["child-pid"], pasta)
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
    _keep_loopback_local(pasta[pasta.index("--ns-ifname") + 1])


def _keep_loopback_local(device: str) -> None:
    """Do `ip route append local 127.0.0.0/8 dev DEVICE table local`, without needing `ip`.

    Otherwise a socket bound to pasta's device sends 127.0.0.1 out through it, and pasta connects
    that to the host's loopback.
    """
    if sys.platform == "linux":
        new_route, create_append_and_ack = 24, 0xC05
        local_table, static, host_scope, local_type = 255, 4, 254, 2
        route = bytes([socket.AF_INET, 8, 0, 0, local_table, static, host_scope, local_type])
        destination = struct.pack("HH4s", 8, 1, socket.inet_aton("127.0.0.0"))
        interface = struct.pack("HHI", 8, 4, socket.if_nametoindex(device))
        body = route + bytes(4) + destination + interface
        header = struct.pack("IHHII", 16 + len(body), new_route, create_append_and_ack, 1, 0)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
            kernel.send(header + body)
            if error := -struct.unpack_from("i", kernel.recv(4096), len(header))[0]:
                raise OSError(f"cannot close off the host's loopback: {os.strerror(error)}")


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
        sys.exit(main([], sys.argv[3:], _watch_instead(sys.argv[2])))
    sys.exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
