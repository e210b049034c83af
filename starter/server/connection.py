"""Connecting as Temporal's own variables say, or else to the embedded server."""

import asyncio
import logging
import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import (
    LogForwardingConfig,
    LoggingConfig,
    PrometheusConfig,
    Runtime,
    TelemetryConfig,
)

from activities.encryption import data_converter
from activities.errors import Stop
from domain.value import BadInput
from starter.server.embedded import EmbeddedServer
from starter.server.namespace import ensure_search_attributes

_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Connection:
    client: Client
    ui_url: str | None
    """Known for the embedded server only."""
    open_to_others: bool = False
    """The embedded server could not be given a network of its own."""


async def connect(home: Path, metrics: str | None = None) -> Connection:
    """`metrics` is an address to serve this process's Prometheus metrics at."""
    config, runtime = _configured(), _runtime(metrics)
    if config.get("target_host", "").strip():
        client = await _connect(
            config,
            runtime,
            "check TEMPORAL_ADDRESS, TEMPORAL_API_KEY and TEMPORAL_TLS*, or unset them to use Toban's own",
        )
        await ensure_search_attributes(client)
        return Connection(client, None)
    ports = await EmbeddedServer(home).ensure_running()
    client = await _connect(
        {"target_host": ports.address}, runtime, "run `toban down`, then try again"
    )
    return Connection(client, ports.ui_url, open_to_others=not ports.private)


def list_command(home: Path, address: str) -> str:
    """How the owner's `temporal` program lists the embedded server's workflows."""
    program = "temporal" if shutil.which("temporal") else str(EmbeddedServer(home).program())
    words = [program, "workflow", "list", "--address", address]
    with suppress(RuntimeError):
        if not ClientConfig.load().profiles:
            return shlex.join(words)
    # A profile would add the namespace, TLS and key of another cluster.
    return shlex.join([*words, "--disable-config-file"])


@cache
def _runtime(metrics: str | None) -> Runtime:
    # The SDK's core would write to standard output: into a JSON report, and past the log's format.
    logs = LoggingConfig(
        LoggingConfig.default.filter, LogForwardingConfig(logging.getLogger("temporalio"))
    )
    served = PrometheusConfig(bind_address=metrics) if metrics else None
    try:
        return Runtime(telemetry=TelemetryConfig(logging=logs, metrics=served))
    except (RuntimeError, ValueError) as error:
        raise Stop(f"cannot serve metrics at {metrics}: {error}") from None


def _configured() -> ClientConnectConfig:
    # The default profile is for the user's other work. Only a profile that is named counts.
    profile = os.environ.get("TEMPORAL_PROFILE", "").strip()
    try:
        return ClientConfig.load_client_connect_config(profile or None, disable_file=not profile)
    except RuntimeError as error:
        raise BadInput(f"Temporal's configuration cannot be read: {error}") from None


async def _connect(config: ClientConnectConfig, runtime: Runtime, fix: str) -> Client:
    converter = data_converter()
    address = config["target_host"] = config["target_host"].strip()
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            return await Client.connect(**config, data_converter=converter, runtime=runtime)
    except (RuntimeError, ValueError, TimeoutError) as error:
        cause = "connection refused" if "refused" in str(error) else str(error) or "no answer"
        raise Stop(f"cannot reach Temporal at {address} ({cause:.300}); {fix}") from None
