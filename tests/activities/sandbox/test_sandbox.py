import asyncio
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import psutil
import pytest

from activities.sandbox import Sandbox, SandboxUnavailable
from domain.settings.tasks import SandboxSettings

LIMIT = timedelta(seconds=60)
PYTHON = f"{os.path.realpath(sys.executable)} -I -S"
PYTHON_FILES = (sys.base_prefix,)


@pytest.fixture
def state():
    """A bare clone and its worktree, inside TOBAN_HOME as they really are."""
    home = Path(os.environ["TOBAN_HOME"])
    home.mkdir(parents=True, exist_ok=True)
    script = """git init -q --bare clone && export GIT_DIR=clone
    commit=$(git -c user.name=a -c user.email=a@example.com commit-tree -m first $(git mktree </dev/null))
    git worktree add -q --detach work $commit"""
    subprocess.run(["sh", "-ec", script], cwd=home, check=True)
    return home


def sandbox(state, **settings):
    return Sandbox(SandboxSettings(**settings), state / "work", state / "clone", state / "cache")


async def run(state, command, *, network=False, env={}, **settings):  # noqa: B006
    return await sandbox(state, **settings).run(command, timeout=LIMIT, network=network, env=env)


def processes_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder)]


async def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)


@pytest.mark.parametrize("kind", ["auto", "none"])
async def test_a_command_gets_a_built_environment_and_no_input(state, monkeypatch, kind):
    monkeypatch.setenv("INNOCENT_NAME", "hunter2")
    monkeypatch.setenv("PIP_INDEX_URL", "https://hunter2@mirror.invalid/simple")
    result = await run(state, "cat; env; echo bad >&2; exit 7", env={"CI": "a b"}, kind=kind)
    lines = result.output.splitlines()
    assert result.exit_code == 7
    assert "hunter2" not in result.output
    assert f"HOME={Path.home()}" not in lines
    assert {"CI=a b", "bad", f"PIP_CACHE_DIR={state}/cache/pip"} <= set(lines)


async def test_toolchains_are_readable_and_the_rest_of_home_is_not(state, monkeypatch, tmp_path):
    home = Path.home()
    shown = [home / ".pyenv/version", home / ".cargo/bin/cargo", home / "env/lib/x", tmp_path / "x"]
    hidden = [home / ".ssh/id", home / ".cargo/credentials.toml", home / ".pyenv/pip.conf"]
    hidden += [home / "notes", state / "temporal.db"]
    for file in [*shown, *hidden, home / "env/pyvenv.cfg", home / "env/bin/activate"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{file}\n")
    monkeypatch.delenv("PYENV_ROOT", raising=False)
    monkeypatch.setenv("PATH", f"{home}:{home}/.cargo/bin:{home}/env/bin:{os.environ['PATH']}")
    files = " ".join(map(str, shown + hidden))
    command = f"exec 2>/dev/null; cat {files} /etc/shadow; ls /run; echo >{shown[0]} && echo wrote"
    result = await run(state, command, read_only=(str(tmp_path),))
    assert result.output.split() == list(map(str, shown))


async def test_only_the_worktree_the_cache_and_a_private_tmp_are_writable(state):
    places = f"new {state}/cache/new /tmp/toban-private .git {state}/clone/config /usr/new /new"
    command = f"""for f in {places}; do (echo >>$f) 2>/dev/null && echo $f; done
    mount -o remount,rw {state}/clone 2>/dev/null && echo remounted
    rm .git 2>/dev/null; git status --short && git diff && git log --format=%s"""
    result = await run(state, command)
    assert result.output.splitlines() == [*places.split()[:3], "?? new", "first"]
    assert not Path("/tmp/toban-private").exists()


async def test_long_output_keeps_its_start_and_end_and_no_secret(state, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-dummy-token")
    result = await run(
        state, r"echo first; yes | head -c 5000000; printf 'a-dummy-token \377 last'"
    )
    assert result.output.startswith("first\n")
    assert result.output.endswith("[redacted] \ufffd last")
    assert "bytes left out" in result.output
    assert len(result.output) <= 1_000_000


STUBBORN = "trap '' TERM; (setsid sleep 600 &); sleep 600 & echo begun; touch ready"


@pytest.mark.parametrize("kind", ["auto", "none"])
async def test_no_process_outlives_an_exit_a_time_out_or_a_cancellation(state, kind):
    box, work = sandbox(state, kind=kind), state / "work"
    assert (await box.run(STUBBORN, timeout=LIMIT)).exit_code == 0
    assert not processes_in(work)

    late = await box.run(f"{STUBBORN}; wait", timeout=timedelta(seconds=0.5))
    assert late.exit_code is None
    assert not processes_in(work)

    (work / "ready").unlink()
    running = asyncio.create_task(box.run(f"{STUBBORN}; wait", timeout=LIMIT))
    await until((work / "ready").exists)
    assert processes_in(work)
    running.cancel()
    await asyncio.sleep(0)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not processes_in(work)


def worker(state, body):
    return f"""
import asyncio, datetime, os, pathlib
from activities.sandbox import Sandbox
from domain.settings.tasks import SandboxSettings
state, timeout = pathlib.Path({str(state)!r}), datetime.timedelta(seconds=60)
def run(command, network=False, **settings):
    box = Sandbox(SandboxSettings(**settings), state / "work", state / "clone", state / "cache")
    return box.run(command, timeout=timeout, network=network)
async def main():
    {body}
asyncio.run(main())"""


async def test_commands_die_with_a_killed_worker(state):
    work = state / "work"
    both = (
        f"""await asyncio.gather(run("{STUBBORN}1; wait"), run("{STUBBORN}2; wait", kind="none"))"""
    )
    with subprocess.Popen([sys.executable, "-c", worker(state, both)]) as process:
        try:
            await until(lambda: len(list(work.glob("ready?"))) == 2)
        finally:
            process.kill()
    await until(lambda: not processes_in(work))


async def test_a_wrapper_gets_its_placeholders(state):
    wrapper = ("env", "SEEN={worktree} {cache} {git_dir} {other}")
    result = await run(state, 'echo "$SEEN"', kind="wrapper", wrapper=wrapper)
    assert result.output == f"{state}/work {state}/cache {state}/clone {{other}}\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"kind": "wrapper", "wrapper": ("no-such-jail",)},
            "no-such-jail.*correct sandbox.wrapper",
        ),
        ({"kind": "wrapper", "wrapper": ("sh", "-c", "echo a; echo b; exit 1")}, r"\(a b\)"),
        ({"read_only": ("~/absent",)}, "sandbox.read_only lists .*absent"),
    ],
)
async def test_a_sandbox_that_cannot_start_is_not_a_failing_command(state, settings, message):
    with pytest.raises(SandboxUnavailable, match=message):
        await run(state, "true", **settings)


async def test_missing_bubblewrap_names_the_cure(state, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailable, match="install bubblewrap"):
        await run(state, "true")


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [("echo 'bwrap: no'; exit 1", 1), ("absent", 127), ("a\0b", 126), ("x" * 3_000_000, 126)],
    ids=["imitation", "absent", "nul", "long"],
)
async def test_a_bad_command_is_not_a_broken_sandbox(state, command, exit_code):
    assert (await run(state, command)).exit_code == exit_code


@pytest.mark.parametrize("network", [False, True])
async def test_the_hosts_loopback_is_out_of_reach(state, network):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        probe = f"""
import socket
for _, device in socket.if_nameindex():
    with socket.socket() as s:
        s.settimeout(0.5)
        try:
            s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.encode())
            s.connect({listener.getsockname()})
        except OSError:
            print("refused")"""
        command = f"{PYTHON} -c {shlex.quote(probe)}"
        result = await run(state, command, network=network, read_only=PYTHON_FILES)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert set(result.output.split()) == {"refused"}


async def test_an_install_script_cannot_signal_a_workflow(state, temporal, temporal_address):
    task = await temporal.start_workflow("Waiting", id=f"sandbox-{uuid4()}", task_queue="nobody")
    program = os.path.realpath(shutil.which("temporal"))
    script = (
        f"{program} workflow signal --address {temporal_address} -w {task.id} --name approve "
        "--client-connect-timeout 20s"
    )

    async def signals():
        events = (await task.fetch_history()).events
        return sum(e.HasField("workflow_execution_signaled_event_attributes") for e in events)

    confined = await run(state, script, network=True, read_only=(program,))
    assert "connection refused" in confined.output
    assert await signals() == 0
    await run(state, script, kind="none")
    assert await signals() == 1
    await task.terminate()


# A machine of its own: a remote server, and a resolver both there and as a loopback stub.
MACHINE = """ip link set lo up
ip link add wan type veth peer name other
ip address add 203.0.113.2/24 dev wan
ip link set wan up; ip link set other up
ip route add default via 203.0.113.1
ip address add 198.51.100.9/32 dev lo
ip address add 198.51.100.53/32 dev lo
echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
touch resolv.conf; mount --bind resolv.conf /etc/resolv.conf
exec unshare --map-user=1000 --map-group=1000 "$@"
"""
SERVERS = r"""
import socket, socketserver, threading
class Resolver(socketserver.BaseRequestHandler):
    def handle(self):
        query, sock = self.request
        question = query[12 : query.index(0, 12) + 5]
        answer = bytes.fromhex("c00c 0001 0001 00000001 0004") + socket.inet_aton("198.51.100.9")
        header = query[:2] + bytes.fromhex("8180 0001 0001 0000 0000")
        sock.sendto(header + question + answer, self.client_address)
class Greeter(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(b"hello")
for server in (
    socketserver.UDPServer(("127.0.0.53", 53), Resolver),
    socketserver.UDPServer(("198.51.100.9", 53), Resolver),
    socketserver.TCPServer(("198.51.100.9", 80), Greeter),
    socketserver.TCPServer(("127.0.0.1", 81), Greeter),
):
    threading.Thread(target=server.serve_forever, daemon=True).start()
"""
CLIENT = """
import os, socket
def fetch(host, port):
    try:
        with socket.socket() as s:
            s.settimeout(10)
            s.connect((host, port))
            return s.recv(5).decode() or "nothing"
    except OSError:
        return "nothing"
print(os.getuid(), fetch("packages.test", 80), fetch("127.0.0.1", 81), fetch("198.51.100.53", 81))
"""


@pytest.mark.skipif(not shutil.which("ip"), reason="needs iproute2 to build a network")
def test_an_ordinary_user_reaches_named_hosts_only_when_allowed(state):
    (state / "work/client.py").write_text(CLIENT)
    cases = [(True, "127.0.0.53"), (True, "198.51.100.9"), (False, "127.0.0.53")]
    body = f"""for network, resolver in {cases}:
        (state / "resolv.conf").write_text("nameserver " + resolver + chr(10))
        print((await run("{PYTHON} client.py", network, read_only={PYTHON_FILES})).output, end="")"""
    machine = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", MACHINE, "sh"]
    argv = [*machine, sys.executable, "-c", SERVERS + worker(state, body)]
    ran = subprocess.run(argv, cwd=state, capture_output=True, text=True, check=False)
    assert ran.stdout.splitlines() == [
        f"1000 {remote} nothing nothing" for remote in ("hello", "hello", "nothing")
    ], ran.stderr


async def test_a_command_may_use_colours_and_they_are_not_kept(state):
    ran = await run(state, r'printf "\033[31mred\033[0m${NO_COLOR-}"')
    assert ran.output == "red"


async def test_a_command_can_be_interrupted_although_the_worker_ignores_that(state):
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        ran = await run(state, "trap 'echo heard' INT; kill -INT $$")
    finally:
        signal.signal(signal.SIGINT, before)
    assert ran.output == "heard\n"
