from activities.clients import Clients
from activities.contracts.base import Contract, Needs
from activities.slack.activities import SlackActivities
from activities.slack.client import SlackClient
from workflows.remote.courier import Courier

WORKFLOWS: list[type] = [Courier]


async def implement(clients: Clients) -> list[Contract]:
    if Needs.SLACK not in clients.environment.held():
        return []
    slack = SlackClient(clients.environment)
    return [SlackActivities(slack, clients.store, clients.settings.worker.write_lag)]
