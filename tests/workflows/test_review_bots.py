"""Copilot and Codex on GitHub."""

from contextlib import aclosing
from datetime import timedelta

import pytest

from activities.contracts.github import BotReview
from activities.environment import Environment
from activities.errors import Stop
from activities.github.client import GitHubClient
from activities.github.review_bots import ReviewBotActivities
from domain.github.repository import PullRequestRef
from domain.github.review_bots import BOTS, COPILOT, parse_names
from domain.tasks.reason import Code, Reason
from domain.value import BadInput
from tests.support.world import FIX_TYPO, answered

CODEX = "chatgpt-codex-connector[bot]"


async def test_each_bot_is_asked_once_after_green_and_then_counts_as_a_reviewer(world, toban):
    world.create_repo(ci="true")
    world.repo.add_collaborator(COPILOT, "read")
    world.github.add_user(CODEX, bot=True)
    pull = world.pull()
    pull.comment(CODEX, "Is the sum right?")
    world.script(FIX_TYPO, answered())
    world.github.after("POST", "/requested_reviewers$").fail(502)
    world.github.after("POST", "/issues/1/comments$").fail(502)

    ran = await toban.alongside("fix", pull.url, "--reviewers", "Codex, copilot", "--json")

    assert ran.json["status"] == "completed"
    assert "Is the sum right?" not in world.editor_requests()[0].text
    asks = world.github.calls("POST", "/requested_reviewers$")
    assert [each.json()["reviewers"] for each in asks] == [[COPILOT], ["mika"]]
    [mention] = pull.comments[1:]
    assert mention.body.endswith("\n@codex review")
    assert pull.head_sha in mention.body

    world.script(answered("answered"))
    assert (await world.finish(pull)).why == Reason(code=Code.ANSWERED, outcomes={"answered": 1})


async def test_a_new_head_is_asked_about_anew_within_the_cap_and_an_old_one_is_not(world):
    world.repo.add_collaborator(COPILOT, "read")
    pull = world.pull(None)

    async def ask():
        for bot in BOTS:
            review = BotReview(
                pull_request=PullRequestRef.parse(pull.url),
                sha=pull.head_sha,
                bot=bot,
                comment_cap=2,
            )
            await bots.ensure_bot_asked(review)
        return len(world.github.calls("POST", "/(requested_reviewers|comments)$"))

    async with aclosing(GitHubClient(Environment())) as github:
        bots = ReviewBotActivities(github, world.store, timedelta())
        assert await ask() == 2
        pull.review(COPILOT, body="No remarks.")
        assert await ask() == 2
        pull.push("owner", {"b.py": ""})
        assert await ask() == 4
        pull.push("owner", {"c.py": ""})
        with pytest.raises(Stop, match=r"cap of 2 comments \(budget.pr_comments\)"):
            await ask()
        assert len(pull.comments) == 2


async def test_a_bot_that_cannot_be_asked_undoes_nothing_and_pushes_are_capped(world):
    world.configure(budget={"pr_pushes": 1})
    pull = world.pull()
    world.script(FIX_TYPO, answered())

    status = await world.finish(pull, github_reviewers=["copilot"])

    assert status.why == Reason(code=Code.ANSWERED, outcomes={"fixed": 1})
    assert "Copilot could not be asked" in await world.store.read_text(status.report)
    pull.push("owner", {"app.py": pull.read("app.py").replace("the prices", "the prcies")})
    pull.comment("mika", "The typo is back.")
    assert "budget.pr_pushes" in (await world.finish(pull)).reason
    assert len(world.pushes()) == 1


@pytest.mark.parametrize(
    ("written", "names"),
    [([], ()), (["none"], ()), (["ＣＯＤＥＸ、copilot,", "codex"], ("codex", "copilot"))],
)
def test_names_are_read_as_people_type_them(written, names):
    assert parse_names("--reviewers", written, BOTS) == names


@pytest.mark.parametrize(("written", "cause"), [("none,codex", "mixes none"), ("gpt", "'gpt'")])
def test_bad_names_are_refused_with_their_cause(written, cause):
    with pytest.raises(BadInput, match=cause):
        parse_names("--reviewers", [written], BOTS)
