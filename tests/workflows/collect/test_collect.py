"""From Slack or GitHub to the queue, with a real worker."""

from datetime import timedelta

from activities.queue.memory import QueueMemory
from activities.queue.messages import queue_state
from activities.tasks import status_of
from simulator.slack import bots
from tests.support.collect import ELSEWHERE, NOTIFY, Reviews, collect, found
from tests.support.queue import QueueRig
from tests.support.waiting import eventually
from tests.support.world import FIX_TYPO, answered

HOUR, DAY = 3600, 86_400


def theirs(world, name):
    return world.pull(None, branch=name, title=name, author="mika")


async def taken_in(world):
    """Until the queue has noted what a pass found, the next pass finds it again."""

    async def has_no_arrivals():
        return not (await queue_state(world.client, world.settings)).arrivals

    await eventually(has_no_arrivals)


async def test_github_has_the_last_word_and_one_bad_thing_stops_no_other(world, toban):
    reviews = Reviews(world, scope=ELSEWHERE)
    world.configure(slack={"channels": {"no-such-channel": {}}})
    slack, me = reviews.slack, reviews.slack.me.mention
    mine, broken, merged = (world.pull(branch=name, title=name) for name in ("mine", "broken", "m"))
    quiet, asked, reviewed = (
        world.pull(None, branch="q"),
        theirs(world, "asked"),
        theirs(world, "r"),
    )
    merged.merge()
    reviewed.review(mine.author, "APPROVE")
    for pull in (mine, broken, merged, quiet):
        reviews.reply(reviews.announce(pull, to=me, ago=3 * DAY), ago=HOUR)
    reviews.reply(reviews.announce(reviewed, to=me, ago=DAY), ago=HOUR)
    strays = f"{world.repo.url}/pull/99 https://github.com/other/repo/pull/1"
    slack.post(reviews.channel, reviews.mika, f"{me} {asked.url} {strays}", ago=HOUR)
    fault = world.github.before("GET", f"/pulls/{broken.number}$", times=99).fail(403)
    await world.serve()

    ran = await toban.alongside("collect", "--json")

    assert sorted(each["title"] for each in ran.json["found"]) == ["asked", "mine"]
    assert {each["pull_request"]: each["reason"] for each in ran.json["left"]} == {
        f"{world.slug}#{merged.number}": "it is merged",
        f"{world.slug}#{quiet.number}": "it has no open feedback",
        f"{world.slug}#{reviewed.number}": "no review of yours is due",
        f"{world.slug}#99": "GitHub has no such pull request, or the token may not read it",
        "other/repo#1": "other/repo is not in queue.allow",
    }
    assert (ran.exit_code, len(ran.json["problems"])) == (1, 2)
    assert "#no-such-channel: Slack has no such channel" in ran.stderr
    await taken_in(world)
    fault.cancel()
    reads_of_merged = len(world.github.calls("GET", f"/pulls/{merged.number}$"))
    assert found(await collect(world)) == [("review_fix", "broken")]
    assert len(world.github.calls("GET", f"/pulls/{merged.number}$")) == reads_of_merged


async def test_a_fresh_hint_waits_for_github_and_asks_for_one_round_only(world):
    reviews = Reviews(world, scope=ELSEWHERE)
    mine, asked = world.pull(None, title="mine"), theirs(world, "asked")
    reviews.reply(reviews.announce(mine, ago=HOUR))
    thread = reviews.announce(asked, ago=HOUR)
    reviews.reply(thread, NOTIFY.assigned(reviews.slack.me))
    assert found(await collect(world)) == [("pr_review", "asked")]
    await taken_in(world)

    mine.comment_on_line("mika", "app.py", 2, "It shows only now.")
    asked.push("mika", {"more.py": "x = 1\n"})
    assert found(await collect(world)) == [("review_fix", "mine")]
    await taken_in(world)

    reviews.reply(thread, NOTIFY.re_review("mika", reviews.slack.me))
    assert found(await collect(world)) == [("pr_review", "asked")]


async def test_without_slack_github_is_the_source(world, toban):
    world.configure_repo(scope=ELSEWHERE)
    mine, asked = world.pull(title="mine"), theirs(world, "asked")
    world.pull(None, branch="quiet")
    world.pull(branch="abandoned").review_comments[0].created_at -= timedelta(days=365)
    theirs(world, "not-asked")
    asked.request_review(mine.author)
    rig = await QueueRig(world).with_board()

    assert found(await collect(world)) == [("pr_review", "asked"), ("review_fix", "mine")]
    await rig.emptied()
    assert (await toban.alongside("collect")).stdout.endswith("Nothing new on GitHub.\n")

    asked.review(mine.author, "APPROVE")
    asked.request_review(mine.author)
    assert found(await collect(world)) == [("pr_review", "asked")]
    assert world.model.requests == []


async def test_socket_mode_starts_the_work_and_only_a_follow_up_is_more_work(world):
    reviews = Reviews(world, "slack_app")
    slack, pull, rig = reviews.slack, world.pull(), QueueRig(world)
    thread = reviews.announce(pull, ago=30 * DAY)
    note = slack.post(thread, reviews.mika, "One small thing", ago=HOUR)
    world.script(FIX_TYPO, answered())
    world.script(answered("answered"), when="And why?")
    await world.serve()
    await eventually(slack.sockets.connected.is_set)

    slack.react(note, reviews.mika, "💬")
    await eventually(lambda: pull.threads[0].replies)
    await rig.emptied()
    assert (await status_of(world.client, f"review_fix/{world.slug}/1")).status == "completed"

    model_calls = len(world.model.requests)
    reviews.reply(thread, NOTIFY.commented(pull.author), ago=0.01)
    assert [found(await collect(world)) for _ in range(3)] == [[]] * 3
    assert len(world.model.requests) == model_calls

    slack.behaviour.history_lag = HOUR / 2
    pull.threads[0].reply("mika", "And why?")
    slack.post(
        reviews.channel, slack.app("GitHub"), bots.github_app(pull.url, "T", "mika", "commented")
    )
    await eventually(lambda: len(pull.threads[0].replies) == 3)
    await rig.emptied()


def test_a_missing_token_is_named_before_anything_starts(toban, tmp_path, monkeypatch):
    config = tmp_path / "toban.toml"
    config.write_text('[slack]\nowner = "U012AB"\n[slack.channels.reviews]\n')
    monkeypatch.setenv("GITHUB_TOKEN", "dummy")

    ran = toban("collect", "--config", config)

    assert ran.exit_code == 2
    assert "SLACK_BOT_TOKEN is not set" in ran.stderr


async def test_collect_names_where_work_came_from_and_what_a_rename_changes(world, toban):
    Reviews(world, scope=ELSEWHERE)
    pull, old = world.pull(), world.slug
    assert (await toban.alongside("collect")).stdout.endswith("\n1 new on GitHub.\n")

    pull.repo.rename(f"{old}-2")
    ran = await toban.alongside("collect", "--json")

    renamed = f"{old} is now {old}-2 on GitHub"
    assert (ran.exit_code, ran.json["left"][0]["reason"]) == (1, renamed)
    assert [each.partition(" wherever")[0] for each in ran.json["problems"]] == [
        f"{renamed}; write {old}-2"
    ]


async def test_what_slack_and_the_search_both_find_is_reported_once(world, monkeypatch):
    async def not_yet(*_):
        return False

    monkeypatch.setattr(QueueMemory, "has_seen", not_yet)
    reviews = Reviews(world, scope=ELSEWHERE)
    reviews.reply(reviews.announce(world.pull(title="Mine"), ago=DAY), ago=HOUR)

    assert found(await collect(world)) == [("review_fix", "Mine")]
