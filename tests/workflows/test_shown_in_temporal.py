"""Deciding from Temporal's UI."""

import json
import os
import shlex

from cryptography.fernet import Fernet
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.query.v1 import WorkflowQuery
from temporalio.api.sdk.v1 import WorkflowMetadata
from temporalio.api.workflowservice.v1 import QueryWorkflowRequest
from temporalio.client import Client

from activities.decision_view import read_decision
from activities.encryption import KEYS_VARIABLE, data_converter
from tests.support.world import CHECK, FIX_LOGIC, answered, edit

METADATA = "__temporal_workflow_metadata"


async def details_of(handle):
    return (await handle.query(METADATA, result_type=WorkflowMetadata)).current_details


async def test_the_details_show_the_proposal_and_a_signal_that_approves_it(world):
    world.configure_repo(checks={"lint_fix": "sed -i s/prcies/prices/ app.py", "unit": CHECK})
    broken, mended = edit("sum(prices)", "BROKEN"), edit("BROKEN", "round(sum(prices))")
    world.script(broken, answered(), mended, answered())
    pull = world.pull("Round it.")
    handle = await world.start(pull)
    status = await world.until(handle, lambda now: now.approval)

    details = await details_of(handle)

    for said in (
        "mika asked (app.py:2)",
        "Round it.",
        "Reply 1.",
        "+    return round(sum(prices))",
    ):
        assert said in details
    assert await (await handle.describe()).static_summary() == f"{world.slug}#{pull.number}"
    # The first try's `lint_fix` made this edit, and the second found nothing to do.
    view = await read_decision(world.store, status, status.approval)
    assert view.autofixed == {"app.py": ("-    # Add up the prcies.", "+    # Add up the prices.")}
    command = next(shlex.split(line) for line in details.splitlines() if "--name approve" in line)
    await handle.signal("approve", json.loads(command[-1]))
    assert (await handle.result()).commits
    assert "signal" not in await details_of(handle)


async def test_with_encryption_the_server_can_read_neither_details_nor_summary(world, monkeypatch):
    monkeypatch.setenv(KEYS_VARIABLE, Fernet.generate_key().decode())
    world.client = await Client.connect(
        os.environ["TEMPORAL_ADDRESS"], data_converter=data_converter()
    )
    world.script(FIX_LOGIC, answered())
    # A long title in wide characters must still fit Temporal's limit once it is encrypted.
    handle = await world.start(
        world.pull("Confidential."), instruction="Confidential " + "請*" * 60
    )
    await world.asked(handle)
    described = await handle.describe()

    assert "Confidential." in await details_of(handle)
    assert (await described.static_summary()).startswith("Confidential 請\\*")
    query = QueryWorkflowRequest(
        namespace=world.client.namespace,
        execution=WorkflowExecution(workflow_id=handle.id),
        query=WorkflowQuery(query_type=METADATA),
    )
    answer = await world.client.workflow_service.query_workflow(query)
    events = (await handle.fetch_history()).events
    raw = b"".join(
        each.SerializeToString() for each in (answer, described.raw_description, *events)
    )
    assert b"Confidential" not in raw
    assert b"round(sum" not in raw
