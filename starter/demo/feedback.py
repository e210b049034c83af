"""Three pull requests with a review comment each: one for every level of risk."""

import asyncio

from activities.tasks import start_task
from domain.repository import PullRequestRef
from domain.task import Kind, TaskRequest
from simulator import Simulator
from simulator.github.pull_request import PullRequest
from simulator.model import call
from starter import output
from starter.demo.stage import Stage

_SLUG = "acme/shop"
_CHECK = "python3 -m unittest"
_FILES = {
    "shipping.py": "def shipping_fee(weight_kg):\n    return 500 + 100 * weight_kg\n",
    "test_shipping.py": (
        "import unittest\n\nfrom shipping import shipping_fee\n\n\n"
        "class Shipping(unittest.TestCase):\n"
        "    def test_fee_grows_with_weight(self):\n"
        "        self.assertEqual(shipping_fee(2), 700)\n"
    ),
}


class FeedbackScene:
    settings = f'[repos."{_SLUG}"]\nchecks.unit = "{_CHECK}"'

    def __init__(self) -> None:
        self.pulls: list[PullRequest] = []

    def arrange(self, sim: Simulator) -> None:
        repo = sim.github.create_repo(_SLUG, _FILES, ci=_CHECK)
        sim.github.add_user("mika")
        repo.add_collaborator("mika", "write")

        typo = {
            "stock.py": "def restock(count):\n    # Shelves recieve ten at a time.\n    return count + 10\n"
        }
        low = repo.open_pull("restock", typo, title="Restock the shelves")
        low.comment_on_line("mika", "stock.py", 2, "Typo: recieve")
        _script_fix(
            sim, low, "stock.py", "recieve", "receive", "Fix a typo", "Corrected the spelling."
        )

        slip = {
            "basket.py": "def average_weight(weights):\n    return sum(weights) / len(weights)\n"
        }
        medium = repo.open_pull("average", slip, title="Show a basket's average weight")
        medium.comment_on_line("mika", "basket.py", 2, "空のかごだとゼロ除算になります。")
        _script_fix(
            sim,
            medium,
            "basket.py",
            "    return sum",
            "    if not weights:\n        return 0\n    return sum",
            "Give an empty basket an average of zero",
            "かごが空のときは 0 を返すようにしました。",
        )

        money = {"payments/refund.py": "def refund(order):\n    return order.total\n"}
        high = repo.open_pull("refund", money, title="Refund cancelled orders")
        high.comment_on_line("mika", "payments/refund.py", 2, "Subtract the shipping fee first.")
        self.pulls = [low, medium, high]

    async def play(self, stage: Stage) -> None:
        for pull in self.pulls:
            output.progress(f"{_name(pull):<16}mika: {pull.threads[0].comments[0].body}")
        output.progress("")
        await asyncio.gather(*(self._fix(stage, pull) for pull in self.pulls))
        output.progress("\nOn the simulated GitHub:")
        for pull in self.pulls:
            replies = [
                " ".join(r.body.partition("-->")[2].split()) for r in pull.threads[0].replies
            ]
            output.progress(
                f"{_name(pull):<16}{' '.join(replies) or 'Nothing was pushed or posted.'}"
            )

    async def _fix(self, stage: Stage, pull: PullRequest) -> None:
        ref = PullRequestRef.parse(_name(pull))
        request = TaskRequest(
            kind=Kind.REVIEW_FIX,
            settings=stage.session.settings,
            repository=ref.repository,
            pull_request=ref,
        )
        await start_task(stage.session.client, request)
        await stage.watch(request.task_id, _name(pull))


def _name(pull: PullRequest) -> str:
    return f"{_SLUG}#{pull.number}"


def _script_fix(
    sim: Simulator, pull: PullRequest, path: str, old: str, new: str, message: str, reply: str
) -> None:
    answers = [{"id": "F1", "outcome": "fixed", "reply": reply}]
    report = call("report", summary=f"{message}.", commit_message=message, answers=answers)
    sim.model.on(
        "<feedback>",
        _name(pull),
        replies=[
            call("read", file_path=path),
            call("edit", file_path=path, old_string=old, new_string=new),
        ],
        then=report,
    )
