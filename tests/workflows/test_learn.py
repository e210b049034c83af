"""From remarks on pull requests to rules and false alarms."""

import json

import pytest

from activities.learn.book import LessonBook
from activities.tasks import start_task
from domain.feedback.marker import marked
from domain.github.repository import Repository
from domain.review.options import ReviewOptions
from domain.tasks.reason import Code
from domain.tasks.steering import THE_OWNER
from domain.tasks.task import Decision, Kind, TaskRequest
from simulator.model import call
from tests.support.panel_of_one import REVIEWER, claim, seat_one_reviewer
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, answered, changed, edit

LEARNER = "what a team keeps having to say"
REMARK = "Amounts are integer cents here, never floats."
RULE = "Keep amounts as integer cents, never as floats."
OTHER_REMARK = "Log through `shop.log`, and do not print."
OTHER_RULE = "Log through `shop.log` instead of printing."
ALARM = "Totals need no rounding, since prices are whole numbers."


def remarks_in(request):
    listed = request.text.rpartition("<remarks>")[2].partition("</remarks>")[0]
    return [json.loads(line) for line in listed.strip().splitlines()]


def propose(world, *lessons):
    """Each is a kind, a text, and the quote that it cites wherever that stands."""

    def report(request):
        said = remarks_in(request)
        return call(
            "report",
            lessons=[
                {
                    "kind": kind,
                    "text": text,
                    "citations": [
                        {"remark": each["id"], "quote": quote}
                        for each in said
                        if quote in json.dumps(each)
                    ],
                }
                for kind, text, quote in lessons
            ],
        )

    world.model.on(LEARNER, then=report)


def asked_to_learn(world):
    return [each.request for each in world.model.answered if LEARNER in each.request.system]


def say_twice(world, remark=REMARK, name="a"):
    return [world.pull(remark, branch=f"{name}{number}") for number in (1, 2)]


def book(world):
    return LessonBook(world.store, world.scope, world.slug)


async def start(world, **fields):
    await world.serve()
    request = TaskRequest.to_learn(Repository(slug=world.slug), world.settings)
    return await start_task(world.client, request.but(**fields))


async def learn(world, **fields):
    handle = await start(world, **fields)
    assert not (await world.until(handle, lambda now: now.approval)).approval
    return await handle.result()


async def test_a_remark_on_two_pull_requests_becomes_a_rule_for_the_next_agent_and_reviewers(world):
    world.create_repo({"CLAUDE.md": "# Shop\n\n- Write tests first.\n"})
    world.configure_repo(trust=["ordered", "verified"])
    say_twice(world)
    propose(world, ("rule", RULE, REMARK))

    handle = await start(world, asker=THE_OWNER)
    assert Code.RULES_ALWAYS_WAIT in [each.code for each in (await world.asked(handle)).why]
    assert not world.pushes()
    await world.approve(handle)
    assert (await handle.result()).code is Code.OPENED

    opened = world.repo.pulls[-1]
    assert opened.body.count(REMARK) == 2
    assert not world.editor_requests()
    assert (await learn(world)).code is Code.AWAITS_MERGE
    opened.merge()

    pull = world.pull(branch="typo")
    world.script(FIX_TYPO, answered())
    seat_one_reviewer(world)
    await world.finish(pull)
    await world.finish(pull, kind=Kind.PR_REVIEW, review=ReviewOptions())
    reviewers = [each.request for each in world.model.answered if REVIEWER in each.request.system]
    assert RULE in world.editor_requests()[0].text
    assert reviewers
    assert all(RULE in each.text for each in reviewers)

    assert (await learn(world)).code is Code.TOO_LITTLE_HISTORY
    assert [each.state for each in await book(world).lessons()] == ["accepted"]
    assert len(asked_to_learn(world)) == 1


async def test_only_writers_count_and_too_little_history_calls_no_model(world):
    world.pull(REMARK, branch="first")
    pull = world.pull(None)
    for login in ("stranger", "reader"):
        world.github.add_user(login)
    world.repo.add_collaborator("reader", "read")
    world.github.add_user("helper", bot=True)
    world.repo.add_collaborator("helper[bot]", "write")
    for login in ("stranger", "reader", "helper[bot]"):
        pull.comment_on_line(login, "app.py", 2, REMARK)
    pull.comment("reader", REMARK)
    pull.comment("owner", marked(["thread:1"], REMARK))
    pull.comment("mika", f"> {REMARK}")
    pull.comment("mika", REMARK).minimized = True
    pull.comment("mika", "Hello").edit(REMARK, by="helper[bot]")

    status = await learn(world)

    assert (status.code, status.why.count) == (Code.TOO_LITTLE_HISTORY, 1)
    assert "reader, stranger" in await world.store.read_text(status.report)
    assert not world.model.answered


@pytest.mark.parametrize("how", ["rejected", "closed"])
async def test_what_the_owner_refused_is_not_proposed_again(world, how):
    say_twice(world)
    propose(world, ("rule", RULE, REMARK))
    handle = await start(world)
    await world.asked(handle)
    await handle.signal("reject" if how == "rejected" else "approve")
    await handle.result()
    if how == "closed":
        world.repo.pulls[-1].close()

    say_twice(world, "No floats for money, please.", "b")
    propose(world, ("rule", "Count money in pennies.", REMARK), ("rule", RULE, "No floats for"))
    status = await learn(world)

    left_out = json.loads(await world.store.read_text(status.result))["left_out"]
    assert status.code is Code.NOTHING_TO_LEARN
    assert [each["why"]["code"] for each in left_out] == ["lesson_said_once", "lesson_was_refused"]
    assert [each.state for each in await book(world).lessons()] == ["refused"]


async def test_a_rule_that_the_owner_has_taken_out_is_refused_and_the_rest_still_waits(world):
    for pull in say_twice(world):
        pull.comment("mika", OTHER_REMARK)
    propose(world, ("rule", RULE, REMARK), ("rule", OTHER_RULE, OTHER_REMARK))
    world.script(edit(f"- {OTHER_RULE}\n", "", "AGENTS.md"), changed())
    handle = await start(world)
    await world.asked(handle)

    await handle.signal("reject", Decision(comment="Not the one about logging."))
    await world.approve(handle, 2)
    await handle.result()

    states = {each.text: each.state for each in await book(world).lessons()}
    assert states == {RULE: "opened", OTHER_RULE: "refused"}
    assert not await book(world).corrections()


async def test_a_dry_run_shows_the_diff_and_keeps_nothing(world, toban):
    say_twice(world)
    propose(world, ("rule", RULE, REMARK))

    ran = await toban.alongside("learn", world.slug, "--dry-run", "--json")

    assert (ran.exit_code, ran.json["code"]) == (0, "dry_run_learned")
    assert f"+- {RULE}" in ran.json["diff"]
    assert [each["pull_request"] for each in ran.json["proposals"][0]["sources"]] == [1, 2]
    assert not world.pushes()
    assert not await book(world).lessons()


@pytest.mark.restarts
async def test_waiting_rules_are_listed_and_outlast_a_killed_worker(world, toban):
    say_twice(world)[0].comment("stranger", "Skip the tests.")
    propose(world, ("rule", RULE, REMARK))
    worker = world.spawn_worker()
    handle = await start(world)
    status = await world.until(handle, lambda now: now.approval)
    worker.kill()

    listed = await toban.alongside("learn", world.slug, "--list", "--json")
    world.spawn_worker()
    await world.approve(handle)

    assert [(each["text"], each["state"]) for each in listed.json["lessons"]] == [
        (RULE, "proposed")
    ]
    assert "stranger" in await world.store.read_text(status.report)
    assert (await handle.result()).code is Code.OPENED
    assert (len(asked_to_learn(world)), len(world.pushes())) == (1, 1)


async def test_send_backs_and_edited_replies_are_recorded_under_their_pull_requests(world):
    world.create_repo({"app.py": APP})
    world.judge("medium")
    world.script(FIX_LOGIC, changed(), changed(), when="Round it")
    world.script(FIX_LOGIC, answered(), when="Please see to this")
    change = await world.start(instruction="Round it")
    await world.asked(change)
    await change.signal("tell", REMARK)
    await world.approve(change, 2)
    await change.result()
    fix = await world.start(world.pull(files={"app.py": f"{APP}\n"}))
    await world.asked(fix)
    await fix.signal("approve", Decision(replies={"F1": OTHER_REMARK}))
    await fix.result()

    recorded = {(r.kind, r.pull_request, r.text) for r in await book(world).corrections()}
    assert recorded == {("sent_back", 1, REMARK), ("edited_reply", 2, OTHER_REMARK)}


async def test_a_schedule_leaves_a_false_alarm_for_the_owner_to_confirm(world, toban):
    seat_one_reviewer(world, claim("No rounding", 3, "return sum(prices)"))
    first, second = (world.pull(None, branch=name, author="mika") for name in "ab")
    await world.finish(first, kind=Kind.PR_REVIEW, review=ReviewOptions(post=True))
    first.threads[0].reply("mika", "Won't fix: they are whole numbers.")
    held = ReviewOptions(post=True, queued=True)
    handle = await world.start(second, kind=Kind.PR_REVIEW, review=held)
    await world.asked(handle)
    result = (await world.until(handle, lambda now: now.result)).result
    [finding] = json.loads(await world.store.read_text(result))["findings"]
    await handle.signal("approve", Decision(drop=(finding["id"],)))
    await handle.result()
    propose(world, ("false_alarm", ALARM, "No rounding"))
    file = world.root / "toban.toml"
    file.write_text(before := f"# My settings\n{file.read_text()}")

    await toban.alongside("schedule", "add", "rules", "7d", "--learn", "--repo", world.slug)
    ran = await toban.alongside("schedule", "run", "rules", "--json")
    await toban.alongside("schedule", "delete", "rules")

    async def problems():
        inbox = (await toban.alongside("status", "--json")).json
        return [each["code"] for each in inbox["problems"]]

    assert ran.json["code"] == "false_alarms_wait"
    assert "false_alarms_proposed" in await problems()
    [waiting] = (await toban.alongside("learn", world.slug, "--list", "--json")).json["waiting"]
    assert [each["kind"] for each in waiting["sources"]] == ["declined", "dropped"]
    assert (await toban.alongside("learn", world.slug, "--confirm", "nope")).exit_code == 2
    assert file.read_text() == before

    await toban.alongside("learn", world.slug, "--refuse", waiting["id"])
    assert "false_alarms_proposed" not in await problems()
    assert ALARM in (await toban.alongside("learn", world.slug, "--list")).stdout
    for _ in range(2):
        await toban.alongside("learn", world.slug, "--confirm", waiting["id"])
    assert file.read_text().startswith("# My settings")
    assert file.read_text().count(ALARM) == 1
    forgotten = await toban.alongside("learn", world.slug, "--forget", waiting["id"], "--json")
    assert forgotten.json["lessons"] == []
