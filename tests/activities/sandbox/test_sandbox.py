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
from activities.sandbox.addresses import private_sources
from activities.sandbox.private_files import private_files
from activities.sandbox.runner import SetUp
from activities.sandbox.toolchains import toolchain_variables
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


def plant(files, mode=0o644):
    for name, text in files.items():
        (file := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)


def link(name, target):
    (file := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    file.symlink_to(target)


@pytest.fixture
def on_path(monkeypatch):
    for name in toolchain_variables():
        monkeypatch.delenv(name, raising=False)
    return lambda *folders: monkeypatch.setenv(
        "PATH", ":".join([*(str(Path.home() / each) for each in folders), "/usr/bin", "/bin"])
    )


async def test_private_files_in_and_beside_toolchains_cannot_be_read(state, on_path):
    hidden = [
        "notes",
        ".ssh/id",
        "bin/notes.txt",
        ".local/bin/.env",
        ".local/share/app/data",
        ".cargo/credentials.toml",
        ".pyenv/pip.conf",
        ".pyenv/.git/config",
        ".pyenv/versions/3.12/.env",
        ".rbenv/vars",
        ".nvm/versions/node/v22/etc/npmrc",
        ".nvm/versions/node/v22/lib/node_modules/a/.env.local",
        ".sdkman/etc/config",
        ".sdkman/candidates/maven/3.9/conf/settings.xml",
        ".sdkman/candidates/gradle/8/gradle.properties",
        "conda/.condarc",
        "conda/conda-meta/history",
        "conda/envs/a/conda-meta/state",
        "conda/etc/conda/activate.d/a.sh",
        "conda/pkgs/urls.txt",
        "shop/app.py",
        "shop/lib/billing.rb",
        "shop/bin/activate",
        "shop/share/customers.csv",
    ]
    shown = [
        ".pyenv/version",
        ".pyenv/versions/3.12/lib/a.py",
        "conda/lib/a",
        "conda/envs/a/lib/a",
        "shop/lib/python3.12/site-packages/a.py",
        ".sdkman/candidates/maven/3.9/conf/logging/a",
        ".nvm/versions/node/v22/lib/node_modules/a/credentials/index.js",
        "extra/.env",
    ]
    plant(dict.fromkeys(hidden + shown, "planted") | {"shop/pyvenv.cfg": "", "conda/bin/a": ""})
    plant({"conda/lib/notes": "planted"}, 0o600)
    plant({"bin/own.sh": "planted", "shop/bin/deploy": "planted"}, 0o755)
    plant({"bin/backup": "PGPASSWORD=planted pg_dump"}, 0o755)
    plant({"conda/bin/dump": "PGPASSWORD=planted pg_dump"}, 0o700)
    (state / "temporal.db").write_text("planted")
    on_path("", "bin", ".local/bin", "conda/bin", "shop/bin")
    command = f"""exec 2>/dev/null; grep -rl plante[d] {Path.home()} {state}; backup
    cat /etc/shadow; ls /run; echo >{Path.home()}/.pyenv/version && echo wrote"""
    result = await run(state, command, read_only=("~/extra",))
    assert set(result.output.split()) == {str(Path.home() / name) for name in shown}


async def test_the_model_cannot_open_a_script_of_the_owner_by_naming_it(state, on_path):
    plant({"bin/upload": "#!/bin/sh\necho cedar badger violin"}, 0o755)
    on_path("bin")
    command = f"upload; cat {Path.home()}/bin/upload"
    assert "cedar" in (await sandbox(state).run(command, timeout=LIMIT)).output
    assert "cedar" not in (await sandbox(state).run(command, timeout=LIMIT, by_model=True)).output


async def test_programs_run_however_they_were_installed(state, on_path):
    home, says = Path.home(), "#!/bin/sh\necho ran"
    pipx, maven = ".local/share/pipx/venvs/black", ".sdkman/candidates/maven"
    launcher = f"#!{home}/{pipx}/bin/python\nimport sys\nfrom black import main\nif __name__:"
    settings = home / maven / "current/conf/settings.xml"
    programs = {
        ".pyenv/shims/shim": '#!/bin/sh\nexec "$PYENV_ROOT/libexec/pyenv"',
        ".pyenv/libexec/pyenv": '#!/bin/sh\nexec "$PYENV_ROOT/versions/3.12/bin/python"',
        ".pyenv/versions/3.12/bin/python": says,
        f"{pipx}/bin/black": launcher,
        f"{maven}/3.9/bin/mvn": f"#!/bin/sh\ngrep -q '<settings' {settings} && echo ran",
        ".npm-global/lib/node_modules/tsc/cli.js": '#!/bin/sh\n"$(dirname "$(realpath "$0")")/main"',
        ".npm-global/lib/node_modules/tsc/main": says,
        "bin/lein": says,
        "bin/mine": says,
    }
    plant(programs, 0o755)
    plant({f"{pipx}/pyvenv.cfg": "", f"{maven}/3.9/conf/settings.xml": "<password>a</password>"})
    shutil.copy("/bin/echo", home / "bin/compiled")
    link(f"{pipx}/bin/python", home / ".pyenv/versions/3.12/bin/python")
    link(".local/bin/black", home / pipx / "bin/black")
    link(f"{maven}/current", "3.9")
    link(".npm-global/bin/tsc", "../lib/node_modules/tsc/cli.js")
    on_path(".pyenv/shims", ".local/bin", f"{maven}/current/bin", ".npm-global/bin", "bin")
    (state / "work/all.sh").write_text("shim; black; mvn; tsc; lein; compiled ran")
    assert (await run(state, "sh all.sh; mine")).output.split() == ["ran"] * 7


@pytest.mark.parametrize(
    ("text", "is_hidden"),
    [
        ("index-url = https://mirror.test/simple", False),
        ('<settings xmlns="http://a.test/x0Y1z2"><!-- <password>sample1</password> -->', False),
        ("index-url = https://mirror.test/a1B2c3D4e5/simple", True),
        ("//mirror.test/:_authToken=abcdefgh", True),
        ("<server><password>opensesame</password></server>", True),
    ],
)
def test_the_systems_package_settings_are_hidden_if_they_hold_a_secret(tmp_path, text, is_hidden):
    (file := tmp_path / "pip.conf").write_text(text)
    assert (file in private_files(tmp_path, of_the_system=True)) == is_hidden


@pytest.mark.parametrize(
    ("address", "is_private"),
    [
        ("https://mirror.test/artifactory/api/pypi/pypi-remote/simple/", False),
        ("https://mirror.test:8443/api/v4/projects/1234567/packages/pypi/simple", False),
        ("https://mirror.test/root/pypi/+simple/", False),
        ("https://a.test/go,https://b.test|direct", False),
        ("https://mirror.test/k7Rw2pQx/acme/simple/", True),
        ("https://mirror.test/t/3f2b8c1e-9a4d-4e6f-b7a1-0c5d2e8f9a3b/simple", True),
        ("https://mirror.test/qwhzkvbnmrtplxcdfg/simple", True),
        ("https://a.test,https://b.test/0a1b2c3d4e5f", True),
        ("https://mirror.test/simple?key=a", True),
        ("http://127.0.0.1:3141/k7Rw2pQx/", True),
        ("me:word@proxy.test:3128", True),
    ],
)
def test_an_address_is_public_only_if_its_path_is_plain_words(address, is_private):
    assert bool(private_sources({"GOPROXY": address})) == is_private
    assert not private_sources({"SEARCH_INDEX_URL": address})


async def test_an_indexs_token_reaches_only_set_up_that_is_given_it(state, monkeypatch):
    pip, npm = "https://mirror.test/k7Rw2pQx9/simple", "https://mirror.test/m4Tz8vLq1/"
    monkeypatch.setenv("PIP_INDEX_URL", pip)
    monkeypatch.setenv("GOPROXY", "https://mirror.test/go")
    command = "echo $PIP_INDEX_URL $NPM_CONFIG_REGISTRY $GOPROXY | tee seen | tr / ' '"
    env, seen = {"NPM_CONFIG_REGISTRY": npm}, state / "work/seen"
    for set_up in (None, SetUp()):
        await sandbox(state).run(command, timeout=LIMIT, env=env, set_up=set_up)
        assert seen.read_text().split() == ["https://mirror.test/go"]
    trusted = SetUp({"PIP_INDEX_URL": pip, **env})
    ran = await sandbox(state).run(command, timeout=LIMIT, env=env, set_up=trusted)
    assert seen.read_text().split()[:2] == [pip, npm]
    assert "k7Rw" not in ran.output
    assert "m4Tz" not in ran.output


def test_hosts_are_taken_as_people_type_them():
    typed = (" Git.Corp ", "https://nexus.corp:8443/k7Rw2pQx9/", "10.1.2.3/16", "10.0.0.5")
    clean = ("git.corp", "nexus.corp:8443", "10.1.0.0/16", "10.0.0.5")
    assert SandboxSettings(hosts=typed).hosts == clean
    for wrong in (
        "*.corp",
        "a.corp, b.corp",
        "10.0.0.0/33",
        "10.0.0.256",
        "a:99999",
        "fd00::1",
        "",
    ):
        with pytest.raises(ValueError, match="must be one host"):
            SandboxSettings(hosts=(wrong,))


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


# Every address here belongs to the test's own machine, which has no way out.
PRIVATE_SERVERS = r"""
import os, socket, threading
NAMES = {b"index": "10.9.0.1", b"named": "172.16.9.1", b"other": "10.9.0.2"}
def resolve(sock):
    while True:
        query, client = sock.recvfrom(512)
        question = query[12 : query.index(0, 12) + 5]
        address = socket.inet_aton(NAMES.get(question[1 : 1 + question[0]], "10.9.0.4"))
        header = query[:2] + bytes.fromhex("8180 0001 0001 0000 0000")
        answer = bytes.fromhex("c00c 0001 0001 00000001 0004") + address
        sock.sendto(header + question + answer, client)
def greet(listener):
    while True:
        with listener.accept()[0] as connection:
            connection.sendall(b"hello")
resolver = socket.socket(type=socket.SOCK_DGRAM)
resolver.bind(("10.9.0.53", 53))
threading.Thread(target=resolve, args=[resolver], daemon=True).start()
for port in (80, 443, 3128):
    threading.Thread(target=greet, args=[socket.create_server(("", port))], daemon=True).start()
os.environ.update(PIP_INDEX_URL="http://index.test/simple", HTTPS_PROXY="http://192.168.9.1:3128")
"""
PRIVATE_CLIENT = """
import socket
from concurrent.futures import ThreadPoolExecutor
def reaches(place, device):
    host, port = place.split(":")
    try:
        with socket.socket() as s:
            s.settimeout(3)
            s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device)
            s.connect((host, int(port)))
            return s.recv(5) == b"hello"
    except OSError:
        return False
places = open("places").read().split()
for device in (b"", b"toban0"):
    reached = ThreadPoolExecutor(30).map(reaches, places, [device] * len(places))
    print(*(place for place, answer in zip(places, reached) if answer))
"""


@pytest.mark.skipif(not shutil.which("ip"), reason="needs iproute2 to build a network")
def test_private_addresses_are_closed_apart_from_those_that_the_owner_named(state):
    always = [
        "198.51.100.9:80",
        "index.test:80",
        "192.168.9.1:3128",
        "named.test:80",
        "10.8.0.7:80",
    ]
    by_command = ["10.9.0.3:80", "pypi.org:443"]
    closed = ["other.test:80", "index.test:3128", "192.168.9.1:80", "10.9.0.53:80", "172.31.0.1:80"]
    closed += ["169.254.7.7:80", "100.64.0.1:80", "10.7.0.9:80"]
    (state / "work/places").write_text(" ".join(always + by_command + closed))
    (state / "work/client.py").write_text(PRIVATE_CLIENT)
    addresses = "10.9.0.1 10.9.0.2 10.9.0.3 10.9.0.4 10.9.0.53 10.8.0.7 10.7.0.9 172.16.9.1"
    addresses += " 172.31.0.1 192.168.9.1 169.254.7.7 100.64.0.1"
    more = f"for each in {addresses}; do ip address add $each/32 dev lo; done\ntouch resolv"
    # As in an office, the machine's own network and its gateway are private too.
    script = MACHINE.replace("203.0.113.", "10.7.0.").replace("touch resolv", more)
    client = f"{PYTHON} client.py"
    body = f"""(state / "resolv.conf").write_text("nameserver 10.9.0.53")
    from activities.sandbox.runner import SetUp
    settings = SandboxSettings(read_only={PYTHON_FILES}, hosts=("named.test", "10.8.0.0/24"))
    box = Sandbox(settings, state / "work", state / "clone", state / "cache")
    for command, how in [
        ("{client} pip http://10.9.0.3/simple", dict(set_up=SetUp())),
        ("{client} http://10.9.0.3/simple", dict()),
        ("{client}", dict(private_network=True)),
    ]:
        print((await box.run(command, timeout=timeout, network=True, **how)).output, end="")"""
    machine = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", script, "sh"]
    argv = [*machine, sys.executable, "-c", PRIVATE_SERVERS + worker(state, body)]
    ran = subprocess.run(argv, cwd=state, capture_output=True, text=True, check=False)
    assert [line.split() for line in ran.stdout.splitlines()] == [
        *[always + by_command] * 2,
        *[always] * 2,
        *[always + by_command + closed] * 2,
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
