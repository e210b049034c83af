"""The local ports through which a push can be approved."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil


def family(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def listening_ports(processes: Iterable[psutil.Process]) -> set[int]:
    ports = set()
    for process in processes:
        with suppress(psutil.Error):
            for connection in process.net_connections("tcp"):
                if connection.laddr and connection.status == psutil.CONN_LISTEN:
                    ports.add(connection.laddr.port)
    return ports


def temporal_ports(home: Path) -> set[int]:
    """Every port of the embedded server, and of a local `temporal` that the environment names.

    A server picks five of its seven ports at random, so only its process can tell them.
    """
    ports = set()
    with suppress(FileNotFoundError, ValueError):
        ports |= listening_ports(family(int((home / "temporal" / "server.pid").read_text())))
    if named := re.search(r":(\d+)\s*$", os.environ.get("TEMPORAL_ADDRESS", "")):
        ports.add(port := int(named[1]))
        for process in psutil.process_iter(["name"], ad_value=""):
            if process.info["name"].startswith("temporal"):
                its_own = listening_ports([process])
                ports |= its_own if port in its_own else set()
    return ports
