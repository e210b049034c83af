from activities.clients import Clients
from activities.contracts.base import Contract
from activities.outside_reviewer import OutsideReviewerActivities

WORKFLOWS: list[type] = []


async def implement(clients: Clients) -> list[Contract]:
    return [OutsideReviewerActivities(clients.workshop)]
