"""A real S3-compatible server, on loopback."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def serving_a_bucket(folder):
    """Gives its address, and puts its keys into the environment."""
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)]
        ports = iter([each.getsockname()[1] for each in sockets])
    options = {
        f"{part}.port{kind}": next(ports)
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options |= {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.volumeSizeLimitMB": 8,
    }
    options |= {"master.telemetry": "false", "volume.minFreeSpace": "1MiB", "s3.port.iceberg": 0}
    keys = {"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret-of-the-store"}
    with (folder / "weed.log").open("wb") as log:
        server = subprocess.Popen(
            ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())],
            env=os.environ | keys,
            stdout=log,
            stderr=log,
        )
    try:
        _until_it_answers(f"http://127.0.0.1:{options['filer.port']}/buckets/toban/", "POST")
        endpoint = f"http://127.0.0.1:{options['s3.port']}"
        _until_it_answers(f"{endpoint}/status", "GET")
        os.environ.update(
            keys, AWS_ENDPOINT_URL=endpoint, AWS_ALLOW_HTTP="true", AWS_REGION="us-east-1"
        )
        yield "s3://toban/team"
    finally:
        server.kill()
        server.wait()


def _until_it_answers(url, method):
    for _ in range(600):
        with suppress(OSError):
            return urllib.request.urlopen(
                urllib.request.Request(url, method=method), timeout=5
            ).close()
        time.sleep(0.2)
    raise TimeoutError(url)
