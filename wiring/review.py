from activities.clients import Clients
from activities.contracts.base import Contract

WORKFLOWS: list[type] = []


async def implement(clients: Clients) -> list[Contract]:
    return []
