"""A program that runs a server and forwards only its owner's connections to it.

`gate.py OWNER KERNEL_FD PORT_FDS COMMAND...` starts inside an empty network namespace, so nobody
outside can reach any port of the server. The sockets that it is handed were made outside, and
still belong to the host's network. With no arguments it only tries the namespace.
It runs without site-packages, so it imports the standard library only.
"""

import ctypes
import fcntl
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from threading import Lock, Thread

LOOPBACK = "127.0.0.1"

_PR_SET_PDEATHSIG = 1
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_AF_NETLINK, _NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 16, 4, 20, 1
_TCP_ESTABLISHED = 1
_CHUNK_BYTES = 65536
_POLL_SECONDS = 0.02
_one_question_at_a_time = Lock()


def socket_table() -> socket.socket:
    """A line to Linux's table of the sockets in this network namespace. See sock_diag(7)."""
    return socket.socket(_AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG)


def comes_from(owner: int, table: socket.socket, connection: socket.socket) -> bool:
    """Whether the other end of an accepted connection is the owner's, or root's."""
    (host, port), (own_host, own_port) = connection.getpeername(), connection.getsockname()
    ends = struct.pack("!HH16s16s", port, own_port, *map(socket.inet_aton, (host, own_host)))
    request = struct.pack("=BBxxi36sIii", socket.AF_INET, socket.IPPROTO_TCP, -1, ends, 0, -1, -1)
    header = struct.pack("=IHH8x", 16 + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    with _one_question_at_a_time:
        table.send(header + request)
        answer = table.recv(_CHUNK_BYTES)
    if struct.unpack_from("=4xH", answer) != (_SOCK_DIAG_BY_FAMILY,):
        return False
    state, user = struct.unpack_from("=17xB62xI", answer)
    # A socket that its caller has already closed can be listed as root's, whoever made it.
    return state == _TCP_ESTABLISHED and user in (owner, 0)


def main(owner: int, table: socket.socket, doors: list[socket.socket], command: list[str]) -> int:
    for each in (table, *doors):
        each.set_inheritable(False)
    prctl = ctypes.CDLL(None).prctl
    stopping = False

    def start() -> subprocess.Popen[bytes]:
        # The server shares the pid file's lock, and ends with this process even on SIGKILL.
        return subprocess.Popen(
            command,
            close_fds=False,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),  # noqa: PLW1509
        )

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        server.terminate()

    server = start()
    signal.signal(signal.SIGTERM, stop)
    for door in doors:
        while not _answers(door.getsockname()):
            if server.poll() is not None:
                return server.returncode
            time.sleep(_POLL_SECONDS)
        door.listen(socket.SOMAXCONN)
        Thread(target=_admit, args=(owner, table, door), daemon=True).start()
    # A server can be killed for want of memory. If that freed its port, another account could
    # listen there, and hand work to the owner's workers.
    while server.wait() == -signal.SIGKILL and not stopping:
        server = start()
    return server.returncode


def _answers(address: tuple[str, int]) -> bool:
    with socket.socket() as trial:
        return trial.connect_ex(address) == 0


def _admit(owner: int, table: socket.socket, door: socket.socket) -> None:
    while True:
        try:
            caller, _ = door.accept()
        except OSError:  # Too many open files, for now.
            time.sleep(_POLL_SECONDS)
            continue
        with suppress(OSError):
            if comes_from(owner, table, caller):
                Thread(target=_forward, args=(caller,), daemon=True).start()
                continue
        caller.close()


def _forward(caller: socket.socket) -> None:
    while not _answers(address := caller.getsockname()):  # It is starting again.
        time.sleep(_POLL_SECONDS)
    with caller, suppress(OSError), socket.create_connection(address) as server:
        back = Thread(target=_copy, args=(server, caller), daemon=True)
        back.start()
        _copy(caller, server)
        back.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    """A blocking thread takes two system calls for a message, far less than an event loop does."""
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(_CHUNK_BYTES):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _bring_up_loopback() -> None:
    with socket.socket() as trial:
        # bubblewrap has done it already, and has left no right to do it again.
        with suppress(PermissionError):
            fcntl.ioctl(trial, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        with socket.create_server((LOOPBACK, 0)) as listening:
            trial.connect(listening.getsockname())


if __name__ == "__main__":
    _bring_up_loopback()
    if sys.argv[1:]:
        handed = [socket.socket(fileno=int(fd)) for fd in (sys.argv[2], *sys.argv[3].split(","))]
        sys.exit(main(int(sys.argv[1]), handed[0], handed[1:], sys.argv[4:]))
