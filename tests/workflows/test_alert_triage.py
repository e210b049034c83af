import json

from domain.github.repository import Repository
from domain.slack.thread import SlackThread
from domain.tasks.task import Kind, Status
from simulator.model import call
from simulator.slack import bots
from tests.support.remote import connect_slack, delivered, read
from tests.support.world import APP

RESPONDER = "first responder"


def findings(severity, evidence=("app.py:3 sums <!channel> strings",)):
    texts = {"likely_cause": "Prices arrive as text.", "next_step": "Revert the last commit."}
    return call("report", severity=severity, evidence=list(evidence), **texts)


def alert_in(slack, channel):
    message = slack.post(channel, slack.app("datadog"), bots.datadog("5xx rate", "TypeError"))
    thread = SlackThread(channel=channel.id, ts=message.ts)
    fields = {"kind": Kind.ALERT_TRIAGE, "instruction": "5xx rate", "key": "5xx"}
    return message, fields | {"slack_thread": thread}


async def test_it_reads_thread_code_and_commits_changes_nothing_and_replies_once(world):
    slack = connect_slack(world, "slack")
    world.configure_repo(setup=["echo ran > app.py"])
    world.repo.commit("main", {"app.py": APP}, message="Take prices from the form")
    alert, fields = alert_in(slack, slack.channel("alerts"))
    slack.post(alert, slack.person("ken"), "Since the deploy & only at checkout")
    replies = [call("read", file_path="app.py"), findings("high", []), findings("high")]
    world.model.on(RESPONDER, replies=replies)
    slack.after("POST", "/api/chat.postMessage", where=lambda c: b"thread_ts" in c.body).drop()

    handle = await world.start(**fields)
    status = await handle.result()
    await delivered(world, handle)

    assert (status.status, status.reason) == (Status.COMPLETED, "high: Prices arrive as text.")
    first, second, _ = (each.request for each in world.model.answered)
    for fact in ("TypeError", "only at checkout", "Take prices from the form"):
        assert fact in first.text
    assert set(first.tool_names) == {"read", "glob", "grep", "history", "report"}
    assert "sum(prices)" in str(second.last_results)
    assert (world.pushes(), status.patch) == ([], None)
    _, reply = alert.replies
    report = await world.store.read_text(status.report)
    for part in ("Severity: high", "Prices arrive", "app.py:3 sums <!channel>", "Revert the last"):
        assert part in read(reply)
        assert part in report
    assert not slack.pinged(reply)
    assert json.loads(await world.store.read(status.result))["severity"] == "high"
    assert ["Next step: Revert the last commit." in read(dm) for dm in slack.dms()] == [True]


async def test_it_needs_neither_a_repository_nor_slack(world):
    world.model.on(RESPONDER, then=findings("low"))
    status = await world.finish(kind=Kind.ALERT_TRIAGE, instruction="Disk 81%", repository=None)
    assert (status.status, status.next_step) == (Status.COMPLETED, "")
    assert list(world.model.answered[0].request.tool_names) == ["report"]


async def test_what_cannot_be_read_is_named_and_a_refused_reply_goes_to_the_owner(world):
    slack = connect_slack(world, "slack")
    alert, fields = alert_in(slack, slack.channel("alerts", joined=False))
    world.model.on(RESPONDER, then=findings("medium"))
    handle = await world.start(**fields, repository=Repository(slug="acme/gone"))
    assert (await handle.result()).status is Status.COMPLETED
    await delivered(world, handle)
    why, report = map(read, slack.dms())
    assert not alert.replies
    assert "invite the app" in why
    assert "The alert's thread: Slack refused" in report
    assert "The repository: " in report
