from contextlib import aclosing

from activities.clients import Clients
from activities.contracts.base import Contract, Needs
from activities.notion.board import BoardActivities
from activities.notion.client import NotionClient
from activities.queue.dispatch import DispatchActivities
from activities.queue.inbox import InboxActivities
from activities.queue.leftovers import LeftoverActivities
from workflows.queue.passes import Execute, Reconcile
from workflows.queue.queue import Queue

WORKFLOWS: list[type] = [Execute, Queue, Reconcile]


async def implement(clients: Clients) -> list[Contract]:
    temporal, settings, store = clients.temporal, clients.settings, clients.store
    home = clients.environment.toban_home
    implementations: list[Contract] = [
        InboxActivities(temporal, settings, store),
        DispatchActivities(temporal, store, settings.scope),
        LeftoverActivities(temporal, store, home),
    ]
    if Needs.NOTION in clients.environment.held():
        client = NotionClient(clients.environment)
        notion = await clients.closing.enter_async_context(aclosing(client))
        implementations.append(BoardActivities(notion, store, settings.worker.write_lag))
    return implementations
