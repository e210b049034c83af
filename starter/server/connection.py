"""Connecting as Temporal's own variables and profiles say, or else to the embedded server."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import PrometheusConfig, Runtime, TelemetryConfig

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


async def connect(home: Path, metrics: str | None = None) -> Connection:
    """`metrics` is an address to serve this process's Prometheus metrics at."""
    config, runtime = _configured(), _serving_metrics(metrics) if metrics else None
    if config.get("target_host", "").strip():
        client = await _connect(
            config, runtime, "check TEMPORAL_ADDRESS, or unset it to use Toban's own"
        )
        await ensure_search_attributes(client)
        return Connection(client, None)
    ports = await EmbeddedServer(home).ensure_running()
    client = await _connect(
        {"target_host": ports.address}, runtime, "run `toban down`, then try again"
    )
    return Connection(client, ports.ui_url)


def _serving_metrics(address: str) -> Runtime:
    try:
        return Runtime(telemetry=TelemetryConfig(metrics=PrometheusConfig(bind_address=address)))
    except (RuntimeError, ValueError) as error:
        raise Stop(f"cannot serve metrics at {address}: {error}") from None


def _configured() -> ClientConnectConfig:
    try:
        return ClientConfig.load_client_connect_config()
    except RuntimeError as error:
        raise BadInput(f"Temporal's configuration cannot be read: {error}") from None


async def _connect(config: ClientConnectConfig, runtime: Runtime | None, mend: str) -> Client:
    converter = data_converter()
    address = config["target_host"] = config["target_host"].strip()
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            return await Client.connect(**config, data_converter=converter, runtime=runtime)
    except (RuntimeError, ValueError, TimeoutError) as error:
        cause = "connection refused" if "refused" in str(error) else str(error) or "no answer"
        raise Stop(f"cannot reach Temporal at {address} ({cause:.300}); {mend}") from None
