"""Every word of the owner counts, is refused, or leaves a step that says why it did not."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

import worker
from activities.deciding import ask_to_decide
from activities.environment import Environment
from activities.tasks import start_task, status_of
from domain.tasks.deciding import objection_to, verdict_in
from domain.tasks.reason import Code
from domain.tasks.task import ApprovalRequest, Decision, Kind, OwnersVerdict, Version
from simulator.model import call
from starter.session import open_session
from starter.ui.actions import act
from tests.support.queue import QueueRig, feedback
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, answered, changed, edit

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LATE = NOW + timedelta(days=1)
MINUTE = timedelta(minutes=1)
THIRD = ApprovalRequest(
    digest="new",
    replies_digest="r3",
    number=3,
    why=(),
    expires_at=NOW,
    earlier=(Version(number=2, digest="old", replies_digest="r2"),),
)


@pytest.mark.parametrize(
    ("given", "now", "code"),
    [
        ("new", NOW, None),
        ({"digest": "old", "replies_digest": "r2"}, NOW, None),
        ({"digest": "old", "replies_digest": "r3"}, NOW, Code.OTHER_REPLIES_WAIT),
        ("other", NOW, Code.OTHER_DIFF_WAITS),
        (None, NOW, Code.DIGEST_NEEDED),
        ("new", LATE, Code.REQUEST_HAS_EXPIRED),
        ({"digest": "new", "at": NOW.isoformat()}, LATE, None),
    ],
)
def test_which_approval_counts(given, now, code):
    why = objection_to(verdict_in("approve", given), THIRD, now)
    assert (why and why.code) == code


async def test_a_refused_update_says_why_and_a_dropped_signal_leaves_a_step(world):
    world.script(FIX_LOGIC, answered())
    handle = await world.start(world.pull())
    digest = (await world.asked(handle)).digest
    await handle.signal("approve", [1])
    for _ in range(20):
        await handle.signal("approve", "other")

    async def decide(digest, approved=True):
        verdict = OwnersVerdict(approved=approved, decision=Decision(digest=digest))
        return await ask_to_decide(handle, verdict, MINUTE)

    assert (await decide("other")).code is Code.OTHER_DIFF_WAITS
    assert await decide(digest) is None
    assert await decide(digest, approved=False)
    status = await handle.result()

    dropped = [s.what.cause.code for s in status.steps if s.what.code is Code.SIGNAL_DROPPED]
    assert dropped == [Code.INPUT_UNREADABLE, *[Code.OTHER_DIFF_WAITS] * 4]
    assert len(world.pushes()) == 1


async def test_with_no_worker_a_decision_shows_and_only_a_cancel_overrides_it(world, toban):
    world.script(FIX_LOGIC, answered())
    pull = world.pull()
    async with worker.serve(world.client, world.settings, Environment()):
        handle = await start_task(world.client, world.request(pull))
        await world.asked(handle)
    await handle.signal("approve", "other")
    assert (await status_of(world.client, handle.id)).approval
    await handle.signal("approve", Decision(by="ana"))

    shown = (await toban.alongside("show", handle.id, "--json")).json
    assert (shown["approval"], shown["code"]) == (None, "decided")
    assert not (await toban.alongside("status", "--json")).json["needs_you"]
    for words in (["reject", handle.id], ["tell", handle.id, "Wait."]):
        ran = await toban.alongside(*words)
        assert (ran.exit_code, "already approved by ana" in ran.stderr) == (2, True)

    await handle.cancel()
    assert (await status_of(world.client, handle.id)).why.cause.code is Code.IS_CANCELLED
    await world.serve()
    assert ((await handle.result()).code, world.pushes()) == (Code.CANCELLED, [])


@pytest.mark.usefixtures("worker_is_gone")
async def test_the_page_sends_edits_back_too_and_refuses_a_second_decision(world):
    world.script(FIX_LOGIC, answered(), edit("round(", "int("), answered())
    pull, app = world.pull(), web.Application()
    async with worker.serve(world.client, world.settings, Environment()):
        handle = await start_task(world.client, world.request(pull))
        form = {"id": handle.id, "digest": (await world.asked(handle)).digest}
    back = {"action": "changes", "text": "Use int.", "reply:F1": "My words."}

    async with open_session(None) as session:
        app.router.add_post("/", partial(act, session))
        async with TestClient(TestServer(app)) as page:
            first = await page.post("/", data=form | back)
            second = await page.post("/", data=form | {"action": "approve"})

    assert (first.status, second.status) == (200, 409)
    await world.serve()
    await world.approve(handle, 2)
    await handle.result()
    assert "My words." in pull.threads[0].replies[0].body


async def test_the_same_words_twice_show_what_waits(world, toban):
    world.script(FIX_LOGIC, answered(), edit("round(", "int("), answered())
    pull = world.pull()
    await world.asked(await world.start(pull))
    for _ in range(2):
        ran = await toban.alongside("fix", pull.url, "-m", "Use int.", "--json")
        assert ran.json["approval"]["number"] == 2


async def test_a_reply_of_ones_own_goes_along_with_a_send_back(world, toban):
    world.script(FIX_LOGIC, answered(), edit("round(", "int("), answered())
    pull = world.pull()
    await world.asked(await world.start(pull))
    await toban.alongside("reject", pull.url, "-m", "Use int.", "--reply", "F1=My words.")
    await toban.alongside("approve", pull.url)
    assert "My words." in pull.threads[0].replies[0].body


async def test_fix_and_the_queue_have_feedback_join_and_the_first_version_still_holds(world, toban):
    world.configure(ci={"poll": "1h"})
    second, third = (edit("prcies", "prices"), answered("fixed", "fixed")), answered(*["fixed"] * 3)
    world.script(FIX_LOGIC, answered(), *second, edit("Add up", "Sum"), third)
    pull = world.pull()
    handle = await world.start(pull)
    first = await world.asked(handle)

    pull.comment_on_line("mika", "app.py", 1, "And the typo.")
    assert (await toban.alongside("fix", pull.url, "--json")).json["approval"]["number"] == 2
    pull.comment_on_line("mika", "app.py", 3, "Say Sum.")
    queue = QueueRig(world)
    await queue.hand_over(feedback(world.slug, pull.number))
    await world.asked(handle, 3)

    await toban.alongside("approve", pull.url, "--digest", first.digest)
    assert APP.replace("sum(prices)", "round(sum(prices))") == pull.read("app.py")


@pytest.mark.parametrize("command", ["retry", "fix"])
async def test_allowing_the_risk_pays_for_no_turn_again(world, toban, command):
    world.judge("high", "<diff>")
    world.script(FIX_LOGIC, answered())
    pull = world.pull()
    assert (await world.finish(pull)).code is Code.HIGH_RISK
    paid = len(world.model.answered)

    ran = await toban.alongside(command, pull.url, "--allow-high-risk", "--json")
    assert "round(sum(prices))" in ran.json["diff"]
    await toban.alongside("approve", pull.url)

    assert len(world.model.answered) == paid
    assert "Reply 1." in pull.threads[0].replies[0].body


async def test_a_finished_run_goes_on_in_its_pull_request_until_that_is_closed(world, toban):
    world.create_repo({"app.py": APP})
    world.script(FIX_TYPO, changed(), edit("Add up", "Sum"), changed())
    first = await world.finish(instruction="Mend the typo")
    assert (await toban.alongside("tell", first.id, "Say Sum.")).exit_code == 0
    [pull] = world.repo.pulls
    assert "# Sum the prices." in pull.read("app.py")

    pull.close()
    ended = (await toban.alongside("tell", first.id, "One more.", "--json")).json
    assert (ended["code"], "One more." in ended["next_step"]) == ("closed", True)


async def test_telling_a_finished_triage_starts_the_fix_which_needs_approval(world, toban):
    world.create_repo({"app.py": APP})
    found = {"evidence": ["A log."], "likely_cause": "Cents are lost.", "next_step": "Round."}
    world.model.on("<alert>", then=call("report", found | {"severity": "low"}))
    world.script(FIX_TYPO, changed())
    triage = await world.finish(kind=Kind.ALERT_TRIAGE, instruction="5xx rate", key="5xx")

    fix = (await toban.alongside("tell", triage.id, "Fix it.", "--json")).json

    assert (fix["kind"], fix["phase"]) == ("change", "awaiting_approval")
    assert "Cents are lost." in world.editor_requests()[0].text
