from activities.clients import Clients
from activities.contracts.base import Contract
from activities.review.activities import ReviewActivities
from activities.review.background import BackgroundActivities
from workflows.review.pr_review import PullRequestReview

WORKFLOWS: list[type] = [PullRequestReview]


async def implement(clients: Clients) -> list[Contract]:
    implementations: list[Contract] = [ReviewActivities(clients.workshop)]
    if clients.github:
        implementations.append(BackgroundActivities(clients.github, clients.store))
    return implementations
