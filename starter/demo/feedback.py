"""From Slack to the board: three pull requests with a review comment, one for every level of risk."""

import asyncio
from typing import Any

from domain.tasks.task import Kind, Status
from simulator import Simulator
from simulator.github.pull_request import PullRequest
from simulator.model import call
from simulator.slack import bots
from starter import output
from starter.demo.stage import DemoStage, edit, eventually, report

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
_COLUMNS: dict[str, str | tuple[str, ...]] = {
    "title": "title",
    "status": ("select", *Status),
    "pr_url": "url",
    "cost": "number",
    **dict.fromkeys(("risk_level", "kind", "scope"), "select"),
    **dict.fromkeys(("reason", "key"), "rich_text"),
}
_NOTIFY = bots.ReviewNotify("en")


class FeedbackScene:
    settings = ""

    def arrange(self, sim: Simulator) -> None:
        slack = sim.slack
        channel, app = slack.channel("reviews"), slack.app("review-notify")
        self._pulls = _open_pull_requests(sim)
        self._threads = [
            slack.post(channel, app, _NOTIFY.request(pull.url, pull.title, slack.me), ago=3600)
            for pull in self._pulls
        ]
        self._board = sim.notion.board(_COLUMNS)
        self.settings = (
            f'[repos."{_SLUG}"]\nchecks.unit = "{_CHECK}"\n'
            f'[slack]\nowner = "{slack.me.id}"\n[slack.channels.reviews]\n'
            f'[notion]\ndatabase = "{self._board.url}"'
        )

    async def play(self, stage: DemoStage) -> None:
        slack = stage.sim.slack
        await eventually(slack.sockets.connected.is_set)
        output.progress("In the simulated Slack, in the threads of your pull requests:")
        for pull, thread in zip(self._pulls, self._threads, strict=True):
            slack.post(thread, thread.author, announcement := _NOTIFY.commented("mika"))
            output.progress(f"{_name(pull):<16}{announcement}: {pull.threads[0].comments[0].body}")
        output.progress("")
        await asyncio.gather(
            *(
                stage.watch(f"{Kind.REVIEW_FIX}/{_SLUG}/{pull.number}", _name(pull))
                for pull in self._pulls
            )
        )
        output.progress("\nOn the simulated GitHub:")
        for pull in self._pulls:
            replies = [
                " ".join(r.body.partition("-->")[2].split()) for r in pull.threads[0].replies
            ]
            output.progress(
                f"{_name(pull):<16}{' '.join(replies) or 'Nothing was pushed or posted.'}"
            )

    async def show_board(self, sim: Simulator, tasks: int) -> None:
        def ended() -> list[dict[str, Any]]:
            return [row for row in sim.notion.rows(self._board) if Status(row["status"]).ended]

        await eventually(lambda: len(ended()) >= tasks)
        output.progress("\nOn the simulated Notion board, AI Task Queue:")
        for row in sorted(ended(), key=lambda row: row["pr_url"]):
            output.progress(
                f"{row['status']:<11}{row['risk_level'] or '':<8}{row['kind']:<15}"
                f"${row['cost'] or 0:<6.2f}{row['title']}"
            )


def _open_pull_requests(sim: Simulator) -> list[PullRequest]:
    repo = sim.github.create_repo(_SLUG, _FILES, ci=_CHECK)
    sim.github.add_user("mika")
    repo.add_collaborator("mika", "write")

    typo = {
        "stock.py": "def restock(count):\n    # Shelves recieve ten at a time.\n    return count + 10\n"
    }
    low = repo.open_pull("restock", typo, title="Restock the shelves")
    low.comment_on_line("mika", "stock.py", 2, "Typo: recieve")
    _script_fix(sim, low, "stock.py", "recieve", "receive", "Fix a typo", "Corrected the spelling.")

    slip = {"basket.py": "def average_weight(weights):\n    return sum(weights) / len(weights)\n"}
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
    return [low, medium, high]


def _name(pull: PullRequest) -> str:
    return f"{_SLUG}#{pull.number}"


def _script_fix(
    sim: Simulator, pull: PullRequest, path: str, old: str, new: str, message: str, reply: str
) -> None:
    answers = [{"id": "F1", "outcome": "fixed", "reply": reply}]
    sim.model.on(
        "<feedback>",
        _name(pull),
        replies=[call("read", file_path=path), edit(path, old, new)],
        then=report(message, answers=answers),
    )
