"""The inbox in the terminal."""

import asyncio
import shutil
from datetime import timedelta

import typer

from activities.schedules import Recurring, ensure_schedule, schedule_handle
from activities.tasks import status_of
from domain.intake.look import LOOK, LookRequest
from domain.tasks.task import Decision, Kind
from simulator.model import call
from starter.session import Session
from tests.support.panel import seat_panel
from tests.support.queue import QueueRig, feedback
from tests.support.waiting import eventually
from tests.support.world import FIX_LOGIC, answered


async def status(toban):
    return (await toban.alongside("status", "--json")).json


async def test_what_needs_me_stays_oldest_first_until_it_is_settled_or_dismissed(world, toban):
    world.script(answered("for_owner"))
    mine = world.pull("Shall we drop this?")
    await world.finish(mine)
    assert (await world.finish(mine)).code == "no_feedback"
    world.script(FIX_LOGIC, answered())
    await world.asked(handle := await world.start(world.pull(branch="second")))

    async def both():
        return len((await status(toban))["needs_you"]) == 2

    await eventually(both)
    seen = await status(toban)
    assert list(seen) == [
        "needs_you",
        "working",
        "ended",
        "pull_requests",
        "spend",
        "problems",
        "unasked",
        "ignored_feedback",
    ]
    assert [each["code"] for each in seen["needs_you"]] == ["answered", "awaiting_approval"]
    assert (seen["working"], seen["problems"], len(seen["ended"])) == ([], [], 2)
    assert "These are yours to decide" in (await toban.alongside("show", mine.url)).stdout
    assert (await toban.alongside("dismiss", handle.id)).exit_code == 2
    await toban.alongside("dismiss", mine.url)
    assert [each["id"] for each in (await status(toban))["needs_you"]] == [handle.id]


async def test_problems_are_named_with_their_commands(world, toban, monkeypatch):
    await toban.alongside("pause")
    assert [p["command"] for p in (await status(toban))["problems"]] == ["toban up", "toban resume"]
    monkeypatch.setenv("GITHUB_TOKEN", "expired-token")
    await world.serve()
    await ensure_schedule(
        world.client,
        world.settings,
        Recurring("queue/collect", timedelta(hours=1), LOOK, LookRequest(settings=world.settings)),
    )
    await schedule_handle(world.client, world.scope, "queue/collect").trigger()

    async def has_failed():
        return {"token_rejected", "schedule_failing"} <= {
            p["code"] for p in (await status(toban))["problems"]
        }

    await eventually(has_failed)
    assert "GitHub rejected the token" in (await toban.alongside("status")).stdout


async def test_approve_walks_through_what_waits_and_no_stray_key_decides(world, toban, monkeypatch):
    world.script(FIX_LOGIC, answered())
    pulls = [world.pull("Round it.", branch=name) for name in "abc"]
    for pull in pulls:
        await world.asked(await world.start(pull))

    async def all_wait():
        return len((await status(toban))["needs_you"]) == 3

    await eventually(all_wait)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True, raising=False)
    monkeypatch.setattr(typer, "getchar", iter("paeasr").__next__)
    lines = iter(["lease add a", " bit softer", "In my own words.", "", ""])
    # Not in builtins, which Temporal's sandbox puts back whenever a workflow has run.
    monkeypatch.setattr("starter.tasks.walk.input", lambda _: next(lines), raising=False)
    monkeypatch.setattr(Session, "ensure_worker", lambda _: asyncio.sleep(0))

    ran = await toban.alongside("approve")

    for said in ("Round it.", "Reply 1.", "Address the feedback", "Decided 2 of 3"):
        assert said in ran.stdout, ran.stderr
    assert [len(pull.threads[0].replies) for pull in pulls] == [1, 0, 0]
    assert "In my own words." in pulls[0].threads[0].replies[0].body


async def test_an_approval_of_other_replies_does_not_count(world):
    world.script(FIX_LOGIC, answered())
    request = await world.asked(handle := await world.start(world.pull()))
    await handle.signal("approve", Decision(digest=request.digest, replies_digest="other"))
    await handle.signal("reject")
    assert ((await handle.result()).code, world.pushes()) == ("rejected", [])


async def test_a_held_review_is_posted_on_approval_without_the_dropped_finding(world, toban):
    seat_panel(world, "code")
    code = "a = 1  # must_fix: First\nb = 2\nc = 3\nd = 4  # should_fix: Second\n"
    pull, rig = world.pull(None, {"app.py": code}, author="mika"), QueueRig(world)
    await rig.hand_over(feedback(world.slug, pull.number, kind=Kind.PR_REVIEW))
    await rig.execute()
    await eventually(lambda: status_of(world.client, f"pr_review/{world.slug}/1"))
    await world.asked(world.client.get_workflow_handle(f"pr_review/{world.slug}/1"))
    _, second = (await toban.alongside("show", pull.url, "--json")).json["decision"]["findings"]
    assert not pull.reviews
    assert "no finding x" in (await toban.alongside("approve", pull.url, "--drop", "x")).stderr
    await toban.alongside("reject", pull.url)
    await toban.alongside("retry", pull.url)
    world.model.on("You revise a finished", then=call("report", note="Done.", summary="Sets four."))
    told = await toban.alongside("tell", pull.url, "Sum it up.", "--json")
    assert "Sets four." in told.json["decision"]["review"]["texts"][0]["text"]
    assert not pull.reviews
    await toban.alongside("approve", pull.url, "--drop", second["id"])
    assert ["First" in each.body for each in pull.review_comments] == [True]


async def test_a_task_whose_files_were_deleted_says_so_and_can_be_ended(world, toban):
    world.script(FIX_LOGIC, answered())
    await world.asked(handle := await world.start(world.pull()))
    shutil.rmtree(world.home / "store/v1/tasks")
    assert "stored files were deleted" in (await toban.alongside("show", handle.id)).stdout
    assert (await toban.alongside("cancel", handle.id, "--json")).json["code"] == "cancelled"


async def test_ignored_feedback_is_named_with_its_line_while_a_task_waits(world, toban):
    world.configure_repo(allow_feedback_from=["carol"])
    world.script(FIX_LOGIC, answered())
    (pull := world.pull()).comment("critic[bot]", "Close the file.")
    await world.asked(await world.start(pull))

    async def named():
        return (await status(toban))["ignored_feedback"]

    await eventually(named)
    assert 'allow_feedback_from = ["carol", "critic[bot]"]' in (await named())[pull.url]
