from activities.clients import Clients
from activities.collect.github import GitHubFactActivities
from activities.collect.slack import SlackHintActivities
from activities.contracts.base import Contract, Needs
from activities.slack.client import SlackClient
from workflows.collect.collect import Collect, CollectEvent

WORKFLOWS: list[type] = [Collect, CollectEvent]


async def implement(clients: Clients) -> list[Contract]:
    implementations: list[Contract] = []
    if Needs.SLACK in clients.environment.held():
        slack = SlackClient(clients.environment)
        implementations.append(SlackHintActivities(slack, clients.store))
    if clients.github:
        implementations.append(GitHubFactActivities(clients.github, clients.store))
    return implementations
