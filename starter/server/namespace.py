"""What Toban needs of a Temporal namespace."""

from datetime import timedelta

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import (
    AddSearchAttributesRequest,
    ListSearchAttributesRequest,
)
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from activities.errors import Stop
from domain.tasks.search_attributes import Attribute
from starter.server.daemon import polling

_ANSWER = timedelta(seconds=10)
_SPREAD_SECONDS = 60
_CLOUD_HOSTS = (".tmprl.cloud", ".api.temporal.io")


async def keep_history(client: Client, retention: timedelta) -> None:
    request = UpdateNamespaceRequest(namespace=client.namespace)
    request.config.workflow_execution_retention_ttl.FromTimedelta(retention)
    await client.workflow_service.update_namespace(request, timeout=_ANSWER)


async def ensure_search_attributes(client: Client) -> None:
    if await _can_search(client):
        return
    try:
        await _register_missing(client)
    except RPCError as error:
        # Another command may have won the race to register them.
        if error.status != RPCStatusCode.ALREADY_EXISTS:
            raise Stop(_how_to_register(client, error.message)) from None
    async for _ in polling(_SPREAD_SECONDS, pause=0.2):
        if await _can_search(client):
            return
    raise Stop(_how_to_register(client, "they cannot be searched as keywords"))


async def _can_search(client: Client) -> bool:
    """A search needs no operator's rights, which a hosted namespace does not give."""
    query = " AND ".join(f"{name} = 'none'" for name in Attribute)
    try:
        await client.count_workflows(query, rpc_timeout=_ANSWER)
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            raise Stop(
                f"Temporal has no namespace {client.namespace!r}; create it, or correct "
                "TEMPORAL_NAMESPACE"
            ) from None
        if error.status != RPCStatusCode.INVALID_ARGUMENT:
            raise
        return False
    return True


async def _register_missing(client: Client) -> None:
    known = await client.operator_service.list_search_attributes(
        ListSearchAttributesRequest(namespace=client.namespace), timeout=_ANSWER
    )
    keyword = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    missing = {name.value: keyword for name in Attribute if name not in known.custom_attributes}
    if missing:
        await client.operator_service.add_search_attributes(
            AddSearchAttributesRequest(namespace=client.namespace, search_attributes=missing),
            timeout=_ANSWER,
        )


def _how_to_register(client: Client, cause: str) -> str:
    # Temporal Cloud offers no operator service, whoever asks.
    if client.service_client.config.target_host.partition(":")[0].endswith(_CLOUD_HOSTS):
        program, option = "tcld namespace search-attributes add", "--search-attribute {}=Keyword"
    else:
        program, option = "temporal operator search-attribute create", "--name {} --type Keyword"
    return (
        f"Toban's search attributes could not be registered ({cause}); have an operator run: "
        f"{program} --namespace {client.namespace} {' '.join(map(option.format, Attribute))}"
    )
