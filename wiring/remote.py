from functools import partial

from activities.clients import Clients
from activities.collect.wake import wake_for_event
from activities.contracts.base import Contract, Needs
from activities.git.commits import CommitActivities
from activities.slack.activities import SlackActivities
from activities.slack.clicks import Clicks
from activities.slack.client import SlackClient
from activities.slack.listener import Listener
from workflows.alert_triage import AlertTriage
from workflows.remote.approval_card import ApprovalCard
from workflows.remote.courier import Courier

WORKFLOWS: list[type] = [AlertTriage, ApprovalCard, Courier]


async def implement(clients: Clients) -> list[Contract]:
    slack, temporal, settings = SlackClient(clients.environment), clients.temporal, clients.settings
    implementations: list[Contract] = [CommitActivities(clients.workshop)]
    if Needs.SLACK in clients.environment.held():
        implementations.append(SlackActivities(slack, clients.store, settings.worker.write_lag))
    if slack.has("app"):
        on_event = partial(wake_for_event, temporal, settings)
        listener = Listener(slack, Clicks(slack, temporal, settings).handle, on_event)
        await clients.closing.enter_async_context(listener.listening())
    return implementations
