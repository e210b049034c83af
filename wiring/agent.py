from contextlib import aclosing

from activities.agent.claude import Claude
from activities.agent.tools import ToolActivities
from activities.agent.turns import ModelActivities
from activities.clients import Clients
from activities.contracts.base import Contract, Needs

WORKFLOWS: list[type] = []


async def implement(clients: Clients) -> list[Contract]:
    implementations: list[Contract] = [ToolActivities(clients.workshop)]
    if Needs.MODEL in clients.environment.held():
        claude = await clients.closing.enter_async_context(aclosing(Claude(clients.environment)))
        implementations.append(ModelActivities(claude, clients.store))
    return implementations
