from contextlib import aclosing

from activities.agent.claude import Claude
from activities.agent.claude_code.activities import ClaudeCodeActivities
from activities.agent.meter import Meter
from activities.agent.tools import ToolActivities
from activities.agent.turns import ModelActivities
from activities.budget import BudgetActivities, LedgerClient
from activities.clients import Clients
from activities.contracts.base import Contract, Needs
from workflows.ledger import Ledger

WORKFLOWS: list[type] = [Ledger]


async def implement(clients: Clients) -> list[Contract]:
    ledger = LedgerClient(clients.temporal, clients.settings)
    claude = await clients.closing.enter_async_context(aclosing(Claude(clients.environment)))
    meter = Meter(claude, ledger)
    implementations: list[Contract] = [
        BudgetActivities(ledger),
        ToolActivities(clients.workshop),
        ClaudeCodeActivities(clients.workshop, meter),
    ]
    if Needs.MODEL in clients.environment.held():
        implementations.append(ModelActivities(meter, clients.store))
    return implementations
