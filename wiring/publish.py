from activities.clients import Clients
from activities.contracts.base import Contract
from activities.git.pull_request_diff import PullRequestDiffActivities
from activities.github.reviews import PublishActivities
from activities.outside_reviewer import OutsideReviewerActivities
from workflows.eval_judge import EvalJudge

WORKFLOWS: list[type] = [EvalJudge]


async def implement(clients: Clients) -> list[Contract]:
    implementations: list[Contract] = [
        OutsideReviewerActivities(clients.workshop),
        PullRequestDiffActivities(clients.workshop),
    ]
    if clients.github:
        write_lag = clients.settings.worker.write_lag
        implementations.append(PublishActivities(clients.github, clients.store, write_lag))
    return implementations
