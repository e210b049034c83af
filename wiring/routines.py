from activities.clients import Clients
from activities.contracts.base import Contract
from activities.routines.news import NewsActivities
from activities.routines.probes import ProbeActivities
from activities.routines.upkeep import RoutineActivities
from workflows.routines.routine import RoutineTask

WORKFLOWS: list[type] = [RoutineTask]


async def implement(clients: Clients) -> list[Contract]:
    return [
        RoutineActivities(clients.temporal, clients.store, clients.settings.scope),
        ProbeActivities(clients.workshop, clients.store),
        *([NewsActivities(clients.github)] if clients.github else []),
    ]
