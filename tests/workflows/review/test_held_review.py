"""A review that waits for its owner: what is shown is what is posted."""

import hashlib
import json
import re
from urllib.parse import urljoin

import aiohttp

from activities.decision_view import read_decision
from activities.tasks import list_statuses, start_task
from domain.feedback.marker import without_marker
from domain.review.edits import AddedFinding, ReviewVerdict
from domain.review.options import ReviewOptions
from domain.review.result import ReviewResult
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.tasks.steering import Resume
from domain.tasks.task import CarriedOver, Decision, Kind, OwnersVerdict
from simulator.model import call
from starter.session import open_session
from starter.ui.server import serving_page
from tests.support.panel_of_one import REVIEWER, claim, seat_one_reviewer
from tests.support.remote import connect_slack, read
from tests.support.waiting import eventually
from tests.support.world import APP

REVISER = "You revise a finished code review"
POSTING = {"kind": Kind.PR_REVIEW, "review": ReviewOptions(post=True)}
BUG = claim("No rounding", 3, "return sum(prices)", replacement="    return round(sum(prices))")
TYPO = claim("A typo", 2, "# Add up the prcies.", grade="should_fix")


async def hold(world, pull, **fields):
    await world.serve()
    return await start_task(world.client, world.request(pull, **POSTING, **fields), ticket="t")


async def shown(world, handle, number):
    request = await world.asked(handle, number)
    return await read_decision(world.store, await world.until(handle, bool), request)


def posted(pull):
    return [without_marker(each.body) for each in (*pull.reviews, *pull.review_comments)]


def approvable(world):
    world.create_repo({"README.md": "Teh shop\n"}, ci="true")
    world.configure_repo(auto_approve={"enabled": True})
    seat_one_reviewer(world)
    return world.pull(None, {"README.md": "The shop\n"}, author="mika")


async def test_changes_revise_it_a_drop_survives_and_a_push_asks_again(world):
    seat_one_reviewer(world, BUG, TYPO)
    added = [TYPO, claim("No types", 1, "def total(prices):", grade="nitpick")]
    softer = [{"id": "F1", "title": "Perhaps round"}]
    world.model.on(REVISER, then=call("report", note="Softened.", changes=softer, added=added))
    pull = world.pull(None, author="mika")
    handle = await hold(world, pull)
    first = await shown(world, handle, 1)

    await handle.signal("reject", Decision(comment="Be kinder.", drop=(first.findings[1].id,)))
    second = await shown(world, handle, 2)
    assert [each.title for each in second.findings] == ["Perhaps round", "No types"]
    assert list(second.review.dropped.values()) == ["app.py:2 A typo"]
    assert second.request.reasons[0] == "revised as you asked: Softened."

    pull.push("mika", {"other.py": APP})
    await world.approve(handle, 2)
    third = await shown(world, handle, 3)
    assert [each.code for each in third.proposal.changes] == [Code.BRANCH_MOVED]
    assert not pull.reviews

    await world.approve(handle, 3)
    ended = await handle.result()
    assert posted(pull) == [each.text for each in third.review.texts]
    assert "```suggestion" in dict(third.sections("en"))[third.review.texts[1].heading("en")]
    assert "A typo" not in "".join(posted(pull))
    assert "You left out" in await world.store.read_text(ended.report)


async def test_an_ended_review_goes_on_and_outlives_a_failed_revision_but_not_a_close(world):
    seat_one_reviewer(world, BUG)
    world.model.on(REVISER, "Shorter.", then=call("report", note="Done.", summary="Adds a total."))
    world.model.on(REVISER, "Nonsense.", then=call("report", note="", changes=[{"id": "F9"}]))
    pull = world.pull(None, author="mika")
    await world.asked(handle := await hold(world, pull))
    await handle.signal("reject")
    ended = await handle.result()
    resume = Resume(store_prefix=ended.store_prefix, result=ended.result, told="Shorter.")

    handle = await world.start(pull, **POSTING, resume=resume)
    revised = await shown(world, handle, 1)
    assert "Adds a total." in revised.review.texts[0].text
    assert sum(REVIEWER in each.request.text for each in world.model.answered) == 1

    await handle.signal("tell", "Nonsense.")
    unchanged = await shown(world, handle, 2)
    assert unchanged.review == revised.review
    assert unchanged.proposal.changes[0].code is Code.REVIEW_NOT_REVISED

    await handle.signal("approve", Decision(digest=unchanged.request.digest, drop=("typo",)))
    assert (await world.asked(handle, 3)).why[0].code is Code.NO_SUCH_FINDING

    pull.close()
    await world.approve(handle, 3)
    assert ((await handle.result()).code, pull.reviews) == (Code.CLOSED, [])


async def test_an_approval_is_shown_first_and_one_that_was_not_shown_is_never_given(world):
    pull = approvable(world)
    handle = await hold(world, pull)
    assert (await shown(world, handle, 1)).review.approves

    objection = pull.review("rey", "REQUEST_CHANGES", "No.")
    await world.approve(handle, 1)
    second = await shown(world, handle, 2)
    assert not second.review.approves
    assert "rey requested changes" in second.request.reasons[0]

    objection.dismiss()
    await world.approve(handle, 2)
    await handle.result()
    assert [each.state for each in pull.reviews] == ["DISMISSED", "COMMENTED"]

    await world.approve(handle := await hold(world, pull))
    await handle.result()
    assert pull.reviews[-1].state == "APPROVED"


async def test_a_review_that_waited_under_format_v2_waits_on_and_does_not_approve(world):
    pull = approvable(world)
    request = await world.asked(handle := await hold(world, pull))
    status = await world.until(handle, bool)
    await handle.terminate()
    request = request.but(digest=hashlib.sha256(status.result.key.encode()).hexdigest()[:16])
    carried = CarriedOver(status=status.but(approval=request), requests=1, request=request)

    handle = await hold(world, pull, carried=carried)
    waiting = await world.until(
        handle, lambda now: now.approval and now.approval.proposal != request.proposal
    )
    assert (waiting.approval.digest, waiting.approval.number) == (request.digest, 1)
    await handle.terminate()

    verdict = OwnersVerdict(approved=True, decision=Decision())
    ended = await (await hold(world, pull, carried=carried.but(verdict=verdict))).result()
    assert [each.state for each in pull.reviews] == ["COMMENTED"]
    assert "held no approval" in await world.store.read_text(ended.report)


async def test_slack_and_the_page_show_the_posted_texts_and_ask_for_changes(world):
    slack = connect_slack(world, "slack", "slack_app")
    seat_one_reviewer(world, BUG, TYPO)
    world.model.on(REVISER, then=call("report", note="Done.", summary="Adds a total."))
    handle = await hold(world, world.pull(None, author="mika"))
    bug, typo = (await shown(world, handle, 1)).findings
    [card] = await eventually(lambda: slack.dms(slack.me))
    assert all(said in read(card) for said in ("does not approve", "```suggestion", "app.py:2"))
    await eventually(slack.sockets.connected.is_set)

    slack.click(card, slack.me, "Ask for changes", typed="Sum it up.", chosen=[typo.id])
    await world.asked(handle, 2)

    async with (
        open_session(None) as session,
        serving_page(session) as address,
        aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser,
    ):
        await browser.get(address)
        answer = await browser.get(urljoin(address, "task"), params={"id": handle.id})
        page = await answer.text()
    for said in ("does not approve", "Adds a total.", "```suggestion", "Dropped by you"):
        assert said in page
    assert re.findall(r'name="drop:(\w+)"', page) == [bug.id]
    assert 'value="changes"' in page


async def test_slack_offers_the_verdict_and_a_request_for_changes_bars_a_later_approval(world):
    slack, pull = connect_slack(world, "slack", "slack_app"), approvable(world)
    handle = await hold(world, pull)
    [card] = await eventually(lambda: slack.dms(slack.me))
    await eventually(slack.sockets.connected.is_set)

    slack.click(card, slack.me, "Approve", chosen=["request_changes"])

    await handle.result()
    assert [each.state for each in pull.reviews] == ["CHANGES_REQUESTED"]
    pull.push("mika", {"README.md": "The shop.\n"})
    later = await shown(world, await hold(world, pull), 1)
    assert [each.code for each in later.review.objections] == [Code.CHANGES_REQUESTED]


async def test_edits_outlast_a_push_and_a_revision_and_a_later_review_knows_them(world):
    seat_one_reviewer(world, BUG, TYPO)
    world.model.on(REVISER, then=call("report", note="", changes=[{"id": "F2", "remove": True}]))
    pull = world.pull(None, author="mika")
    handle = await hold(world, pull)
    first = await shown(world, handle, 1)
    add = (AddedFinding.typed("app.py:1", "No types"), AddedFinding(text="Where are the tests?"))
    edits = Decision(reword={first.findings[0].id: "Round?"}, add=add, summary="Thanks, @mika!")

    pull.push("mika", {"other.py": APP})
    await handle.signal("approve", edits.but(verdict=ReviewVerdict.APPROVE))
    second = await shown(world, handle, 2)
    assert ReviewVerdict.APPROVE not in second.review.choices
    again = Decision(digest=second.request.digest, verdict=ReviewVerdict.APPROVE)
    await handle.signal("approve", again)
    assert (await world.asked(handle, 3)).why[0].code is Code.EDITS_REFUSED
    await handle.signal("reject", edits.but(comment="Forget the typo."))
    last = await shown(world, handle, 4)
    await world.approve(handle, 4)
    ended = await handle.result()

    assert posted(pull) == [each.text for each in last.review.texts]
    assert posted(pull)[1:] == ["Round?", "No types"]
    assert all(said in posted(pull)[0] for said in ("Thanks, @mika!", "Where are the tests?"))
    assert [each.state for each in pull.reviews] == ["COMMENTED"]
    record = ReviewResult.model_validate_json(await world.store.read(ended.result)).corrections
    assert [(each.how, (each.before or each.after).title, each.asked) for each in record] == [
        ("reworded", "No rounding", ""),
        ("added", "No types", ""),
        ("added", "Where are the tests?", ""),
        ("dropped", "A typo", "Forget the typo."),
    ]
    seat_one_reviewer(world, BUG, TYPO, claim("No types", 1, "def total(prices):"))
    later = await shown(world, await hold(world, pull), 1)
    assert [each.title for each in later.findings if not each.posted_as] == ["A typo"]
    assert len(later.findings) == 3


async def test_the_terminal_previews_the_edits_and_refuses_a_verdict_on_ones_own(world, toban):
    seat_one_reviewer(world, BUG)
    pull = world.pull(None)
    handle = await hold(world, pull)
    view = await shown(world, handle, 1)
    edits = ["--reword", f"{view.findings[0].id.upper()}=a = b?", "--summary", "Fine."]
    edits += ["--add", "app.py:1-2=x = 1?", "--add", "Set x=1."]

    refused = await toban.alongside("approve", handle.id, "--verdict", "Request-Changes")
    previewed = await toban.alongside("approve", handle.id, *edits, "--preview", "--json")
    assert view.review.choices == [ReviewVerdict.COMMENT]
    assert say(Code.OWN_PULL_REQUEST) in refused.stderr
    assert (await world.until(handle, bool)).approval.number == 1
    await toban.alongside("approve", handle.id, *edits)

    assert posted(pull) == [each["text"] for each in json.loads(previewed.stdout)["texts"]]
    assert posted(pull)[1:] == ["a = b?", "x = 1?"]
    assert "Set x=1." in posted(pull)[0]


async def test_the_walk_has_a_key_for_each_edit_and_asks_again_for_a_bad_place(
    world, toban, monkeypatch
):
    seat_one_reviewer(world, BUG)
    pull = world.pull(None, author="mika")
    await world.asked(handle := await hold(world, pull))

    async def is_listed_as_waiting():
        return [each async for each in list_statuses(world.client, world.scope) if each.approval]

    await eventually(is_listed_as_waiting)
    assert handle.id in (await toban.alongside("status", "--json")).stdout
    lines = ["Round?", "Types?", "app.py:900", "app.py:1", "Nice.", "approve", ""]
    monkeypatch.setattr("sys.stdin.isatty", lambda: True, raising=False)
    monkeypatch.setattr("typer.getchar", iter("wnmva").__next__)
    monkeypatch.setattr("starter.tasks.walk.input", lambda _: lines.pop(0), raising=False)

    await toban.alongside("approve")

    await handle.result()
    assert [each.state for each in pull.reviews] == ["APPROVED"]
    assert posted(pull)[1:] == ["Round?", "Types?"]
    assert "Nice." in posted(pull)[0]
