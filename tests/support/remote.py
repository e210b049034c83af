"""Slack as the remote control, with no scopes beyond those of the shipped manifest."""

import asyncio
from pathlib import Path

import yaml

MANIFEST = yaml.safe_load(
    (Path(__file__).parents[2] / "deploy/slack-app-manifest.yaml").read_text()
)


def install_app(slack):
    scopes = MANIFEST["oauth_config"]["scopes"]
    slack.bot_scopes, slack.user_scopes = set(scopes["bot"]), set(scopes["user"])
    slack.limits.window = 0
    return slack


def connect_slack(world, *services, **settings):
    slack = install_app(world.sim.slack)
    if services:
        world.connect(*services)
    world.configure(slack={"owner": slack.me.id, **settings})
    return slack


async def delivered(world, task):
    """Wait until everything that this ended task sent to Slack has arrived."""
    async for event in task.fetch_history_events():
        child = event.child_workflow_execution_started_event_attributes.workflow_execution
        if child.workflow_id.startswith("slack_"):
            async with asyncio.timeout(120):
                await world.client.get_workflow_handle(child.workflow_id).result()


def shown(blocks):
    """The words of rich-text blocks, as a reader sees them."""
    return "\n".join(
        "".join(run.get("text") or run["url"] for run in section["elements"])
        for block in blocks
        if block["type"] == "rich_text"
        for section in block["elements"]
    )


def read(message):
    return shown(message.content["blocks"])


def buttons(blocks):
    return [each for block in blocks if block["type"] == "actions" for each in block["elements"]]
