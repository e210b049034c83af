from activities.clients import Clients
from activities.contracts.base import Contract
from activities.github.review_bots import ReviewBotActivities
from activities.watch.activities import WatchActivities
from workflows.ci_fix import CiFix
from workflows.watch import WatchRound

WORKFLOWS: list[type] = [CiFix, WatchRound]


async def implement(clients: Clients) -> list[Contract]:
    if not (github := clients.github):
        return []
    return [
        ReviewBotActivities(github, clients.store, clients.settings.worker.write_lag),
        WatchActivities(github, clients.temporal, clients.store, clients.settings),
    ]
