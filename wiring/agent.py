from contextlib import aclosing

from activities.agent.claude import Claude
from activities.agent.tools import ToolActivities
from activities.agent.turns import ModelActivities
from activities.budget import BudgetActivities, LedgerClient
from activities.clients import Clients
from activities.contracts.base import Contract, Needs
from workflows.ledger import Ledger

WORKFLOWS: list[type] = [Ledger]


async def implement(clients: Clients) -> list[Contract]:
    ledger = LedgerClient(clients.temporal, clients.settings)
    implementations: list[Contract] = [ToolActivities(clients.workshop), BudgetActivities(ledger)]
    if Needs.MODEL in clients.environment.held():
        claude = await clients.closing.enter_async_context(aclosing(Claude(clients.environment)))
        implementations.append(ModelActivities(claude, clients.store))
    return implementations
