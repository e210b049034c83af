"""Watches, on a real schedule."""

import asyncio
from contextlib import aclosing
from datetime import timedelta

from activities.environment import Environment
from activities.github.client import GitHubClient
from activities.github.dependency_updates import open_updates
from activities.github.watching import WatchActivities
from activities.limits import LimitsClient
from activities.queue.inbox import InboxActivities, latest_run
from activities.schedules import describe_schedule
from activities.tasks import list_statuses, status_of
from activities.watch.book import WatchBook, WatchEntry
from activities.watch.schedule import SCHEDULE, apply_watches
from domain.github.repository import PullRequestRef
from domain.intake.look import LOOK, LookRequest
from domain.queue.trigger import Trigger
from domain.tasks.task import Kind, Status
from simulator.model import call
from tests.support.collect import collect
from tests.support.waiting import eventually
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, answered

SPELLING = "! grep -n prcies *.py"
MENDED = call("report", summary="Done.", commit_message="Fix CI")


def ref_of(pull):
    return PullRequestRef.parse(pull.url)


def book_of(world):
    return WatchBook(world.store, world.settings)


async def watch(world, *pulls):
    for pull in pulls:
        await book_of(world).enter(ref_of(pull), WatchEntry.NAMED)


async def one_round(world):
    await world.serve()
    await world.client.execute_workflow(
        LOOK,
        LookRequest(settings=world.settings, at="watches"),
        id=f"{world.scope}/round",
        task_queue=world.settings.task_queue,
    )


async def events(world, pull):
    return [each.event for each in (await book_of(world).journal(ref_of(pull))).notices]


async def test_a_watched_pull_request_goes_from_red_to_green_and_is_let_go(world, toban):
    world.create_repo({"other.py": ""}, ci=SPELLING)
    world.configure(watch={"every": "2s"})
    pull = world.pull(comment=None)
    world.script(FIX_TYPO, MENDED)

    async def merge_when_green():
        async def green():
            return "green" in await events(world, pull)

        await eventually(green)
        pull.merge()

    ran, _ = await asyncio.gather(toban.alongside("watch", pull.url), merge_when_green())

    assert ran.exit_code == 0
    told = ["A ci_fix task has started.", "green again", "It is merged"]
    assert all(text in line for text, line in zip(told, ran.stdout.splitlines(), strict=True))
    assert "app.py:2:" in world.editor_requests()[0].text
    assert len(world.pushes()) == 1
    assert (await status_of(world.client, f"ci_fix/{world.slug}/1")).reason == "fixed test"
    await one_round(world)
    assert await describe_schedule(world.client, world.scope, SCHEDULE) is None


async def test_what_no_edit_can_mend_is_answered_once_and_with_no_model(world):
    world.connect("slack")
    world.sim.slack.limits.window = 0
    world.configure(slack={"owner": world.sim.slack.me.id})
    flaky, inherited, conflicted = (
        world.pull(None, {path: APP}, branch=path) for path in ("a.py", "b.py", "README.md")
    )
    world.repo.commit("main", {"README.md": "Other\n"})
    run = world.repo.checks.add_workflow_run
    flake = run("a.py", state="failure", jobs={"e2e": "failure"}, log="Error: ECONNRESET")
    for branch in ("main", "b.py"):
        run(branch, state="failure", jobs={"audit": "failure"})
    world.github.after("POST", "rerun-failed-jobs$").fail(502)
    gone = PullRequestRef(slug="acme/gone", number=1)
    await book_of(world).enter(gone, WatchEntry.NAMED)
    await watch(world, flaky, inherited, conflicted)

    for _ in range(3):
        await one_round(world)

    assert (flake.attempt, len(world.github.calls("POST", "rerun-failed-jobs$"))) == (2, 1)
    assert [await events(world, pull) for pull in (flaky, inherited, conflicted)] == [
        ["rerun"],
        ["base_is_red"],
        ["conflict"],
    ]
    assert (await book_of(world).journal(gone)).unreadable
    assert not world.model.requests

    async def all_told():
        return len(world.sim.slack.dms()) >= 3

    await eventually(all_told)
    assert sum("conflicts with main" in each.text for each in world.sim.slack.dms()) == 1


async def test_a_fix_takes_the_gate_and_the_watch_leaves_it_alone_meanwhile(world):
    world.create_repo(ci="grep round app.py")
    world.configure_repo(required_checks=["audit"])
    pull = world.pull(comment=None)
    world.repo.checks.add_status("main", "audit", "failure")
    world.repo.checks.add_status("feature", "audit", "failure")
    world.github.wait_for_ci()
    world.repo.checks.latest_check_runs(world.repo.sha("main"))[0].set("success")
    world.script(FIX_LOGIC, MENDED)
    await watch(world, pull)

    await one_round(world)
    handle = world.client.get_workflow_handle(f"ci_fix/{world.slug}/1")
    await world.asked(handle)
    pull.comment("mika", "Please rename it.")
    await one_round(world)

    assert await events(world, pull) == ["fix_started"]
    assert "<red_on_base>\naudit" in world.editor_requests()[0].text
    assert not world.pushes()

    await world.approve(handle)
    await world.until(handle, lambda now: now.commits)
    world.repo.checks.add_status("feature", "audit", "failure")
    assert "CI stays red as on the base branch" in (await handle.result())["reason"]
    assert len(world.pushes()) == 1


async def test_feedback_that_the_queue_has_had_is_not_worked_on_again(world):
    known, new = (world.pull("Refund the payment.", {"payments/a.py": APP}, b) for b in "ab")
    key = f"feedback/{ref_of(known)}/thread:{known.review_comments[0].id}"
    trigger = Trigger(keys=[key], kind=Kind.REVIEW_FIX, title="a", pull_request=ref_of(known))
    await world.serve()
    inbox = InboxActivities(world.client, world.settings, world.store)
    await inbox.hand_over([trigger])
    await inbox.execute_soon("a test")

    async def ended(pull):
        async def look():
            status = await status_of(world.client, f"review_fix/{world.slug}/{pull.number}")
            return status and status.status.ended and status

        return await eventually(look)

    first = await ended(known)
    await watch(world, known, new)
    await one_round(world)

    assert (await ended(new)).status is Status.SKIPPED
    assert await ended(known) == first


async def test_outside_the_queues_repositories_the_queue_starts_a_watchs_task_all_the_same(world):
    other = world.github.create_repo(f"other/{world.scope}")
    pull = other.open_pull("feature", {"app.py": APP})
    pull.comment("owner", "Why a sum?")
    world.script(answered("answered"))
    await watch(world, pull)

    await one_round(world)
    await world.client.get_workflow_handle(f"review_fix/{other.slug}/1").result()
    await one_round(world)

    assert len(pull.comments) == 2
    assert await events(world, pull) == ["feedback"]


async def test_an_idle_hour_with_twenty_pull_requests_takes_under_5_percent_of_the_limit(world):
    for number in range(20):
        pull = world.pull(None, branch=f"b{number}")
        pull.comment("visitor", "Nice.")
        world.repo.checks.add_status(pull.branch, "ci", "failure" if number < 5 else "success")
    world.repo.checks.add_status("main", "ci", "failure")
    await book_of(world).watch_mine()

    async def counted_calls():
        world.github.requests.clear()
        for plan in await watching.look_at_watched(world.settings):
            await watching.keep_watch_journal(plan)
        return sum(each.status != 304 for each in world.github.requests)

    async with aclosing(GitHubClient(Environment())) as github:
        watching = WatchActivities(github, world.client, world.store, world.settings)
        await counted_calls()
        settling, idle = await counted_calls(), await counted_calls()

    assert len(await book_of(world).watched()) == 20
    assert len(world.github.calls("GET", r"/pulls/\d+$")) == 20
    # Idle rounds are all alike, so one stands for the hour's others.
    rounds = timedelta(hours=1) // world.settings.watch.every
    assert settling + idle * (rounds - 1) < 0.05 * 5000
    assert not world.model.requests


async def test_idle_looks_share_one_question_and_still_see_a_thread_resolved(world):
    pulls = [world.pull(None, branch=f"b{number}") for number in range(3)]
    for pull in pulls:
        pull.comment_on_line("mika", "app.py", 2, "Why?").reply(pull.author, "For speed.")
        pull.review("mika", "APPROVE", "")
    await watch(world, *pulls)
    await one_round(world)
    world.github.requests.clear()

    await one_round(world)
    assert not (await collect(world)).problems
    assert len(world.github.calls("POST", "graphql$")) == 2

    pulls[0].threads[0].resolve("mika")
    pulls[1].comment_on_line("mika", "app.py", 1, "Rename this.")
    await LimitsClient(world.client, world.settings).signal("set_paused", True)
    await one_round(world)
    assert [await events(world, pull) for pull in pulls] == [["ready"], ["feedback"], []]


async def test_watches_are_listed_and_stopped(world, toban):
    first, second = (world.pull(None, branch=name) for name in "ab")
    world.pull(None, branch="c", author="mika").close()

    async def listed(*arguments):
        document = (await toban.alongside("watch", *arguments, "--json")).json
        return document.get("error") or [each["pull_request"][-1] for each in document["watches"]]

    assert "is not watched" in await listed("--stop", first.url)
    assert "is not open" in await listed(f"{world.slug}#3")
    assert await listed(second.url) == ["2"]
    assert await listed("--stop") == []
    assert await describe_schedule(world.client, world.scope, SCHEDULE) is None

    world.configure(watch={"mine": True})
    assert await apply_watches(world.client, world.settings, world.store)
    assert await listed("--stop", first.url) == []
    await one_round(world)
    assert await listed("--list") == ["2"]
    world.configure(watch={"mine": False})
    assert not await apply_watches(world.client, world.settings, world.store)


async def test_a_terminated_task_holds_up_no_later_one_although_no_pass_runs(world):
    world.create_repo(ci="grep round app.py")
    pull = world.pull(comment=None)
    world.github.wait_for_ci()
    world.repo.checks.latest_check_runs(world.repo.sha("main"))[0].set("success")
    world.script(FIX_LOGIC, MENDED)
    await watch(world, pull)
    await one_round(world)
    handle = world.client.get_workflow_handle(f"ci_fix/{world.slug}/1")
    first = await latest_run(world.client, handle.id)
    await handle.terminate()

    request = world.request(pull, kind=Kind.CI_FIX)
    inbox = InboxActivities(world.client, world.settings, world.store)
    await inbox.hand_over([Trigger.asking_for(request, ["a later commit"], "Red", pull.url)])

    assert await latest_run(world.client, handle.id) != first
    await handle.terminate()


async def test_a_bots_red_update_is_found_repaired_with_approval_and_announced(world, toban):
    world.create_repo({"other.py": ""}, ci=SPELLING)
    world.configure_repo(dependency_bots=["dependabot"])
    update = world.pull(None, branch="deps", author="dependabot[bot]", body="Release notes")
    world.pull(None, branch="dependabot/pip/x-2", author="mika", title="Bump x from 1 to 2")
    world.script(FIX_TYPO, MENDED)
    task_id = f"ci_fix/{world.slug}/1"

    async def after_a_round(event):
        await one_round(world)
        return event in await events(world, update)

    await eventually(lambda: after_a_round("fix_started"))
    handle = world.client.get_workflow_handle(task_id)
    await world.asked(handle)  # A typo is low, but the agent has read the release notes.
    shown = (await toban.alongside("show", task_id)).stdout
    assert "[dependabot skip]" in shown
    assert "drops this commit if it rebases" in shown
    await world.approve(handle)
    await eventually(lambda: after_a_round("ready_for_review"))

    assert await book_of(world).watched() == [ref_of(update)]
    assert "Keep the new versions" in world.editor_requests()[0].text
    assert world.repo.git.commit(world.repo.sha("deps")).message.strip() == (
        "Fix CI\n\n[dependabot skip]"
    )

    async def is_listed_as_ended():
        return [each async for each in list_statuses(world.client, world.scope, Status.COMPLETED)]

    await eventually(is_listed_as_ended)
    [listed] = (await toban.alongside("status", "--json")).json["pull_requests"]
    assert listed["state"] == "ready_for_review"
    world.configure_repo(dependency_bots=[])
    assert await book_of(world).is_empty()


async def test_updates_are_found_under_an_owner_and_in_no_other_scope(world):
    update = world.pull(None, author="renovate[bot]")
    for name in ("acme/theirs", "acme/opted-out", "other/shop", "acme/unnamed"):
        repo = world.github.create_repo(name, {"a": ""})
        last = repo.open_pull("deps", {"b": ""}, author="renovate[bot]")
    world.configure(
        queue={"allow": ["acme/*"]},
        watch={"dependency_bots": ["renovate"]},
        repos={"acme/theirs": {"scope": "else"}, "acme/opted-out": {"dependency_bots": []}},
    )
    async with aclosing(GitHubClient(Environment())) as github:
        assert set(await open_updates(github, world.settings)) == {ref_of(update), ref_of(last)}
