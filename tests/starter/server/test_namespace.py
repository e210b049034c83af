from unittest.mock import AsyncMock

import pytest
from temporalio.service import RPCError, RPCStatusCode

from activities.errors import Stop
from starter.server.namespace import ensure_search_attributes

TCLD = "tcld namespace search-attributes add --namespace acme --search-attribute TobanKind=Keyword"


@pytest.mark.parametrize(
    ("address", "command"),
    [
        ("acme.a1b2c.tmprl.cloud:7233", TCLD),
        ("us-east-1.aws.api.temporal.io:7233", TCLD),
        (
            "temporal.example:7233",
            "attribute create --namespace acme --name TobanKind --type Keyword",
        ),
    ],
)
async def test_where_toban_may_not_register_attributes_it_names_the_command(address, command):
    client = AsyncMock(namespace="acme")
    client.service_client.config.target_host = address
    client.count_workflows.side_effect = RPCError("unknown", RPCStatusCode.INVALID_ARGUMENT, b"")
    client.operator_service.list_search_attributes.side_effect = RPCError(
        "Request unauthorized.", RPCStatusCode.PERMISSION_DENIED, b""
    )
    with pytest.raises(Stop, match=command):
        await ensure_search_attributes(client)
