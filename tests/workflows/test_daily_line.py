"""The owner hears of what was pushed unasked."""

import asyncio
from datetime import UTC, datetime

import pytest

from activities.contracts.queue import RECONCILE, Comparison, Order
from activities.unasked import UnaskedBook
from domain.risk.pushes import TrustedPush
from domain.tasks.task import Kind
from tests.support.local_repo import make_repo
from tests.support.queue import QueueRig, feedback
from tests.support.remote import connect_slack, read
from tests.support.waiting import eventually
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, answered, changed, edit


async def unasked(toban):
    return (await toban.alongside("status", "--json")).json["unasked"]


async def test_low_and_trusted_pushes_are_told_once_and_an_approved_one_is_not(world, toban):
    slack = connect_slack(world, "slack")
    world.configure_repo(trust=["format"])
    world.script(FIX_TYPO, answered(), when="Typo.")
    world.script(edit("return sum(prices)", "return (sum(prices))"), answered(), when="Brackets.")
    world.script(FIX_LOGIC, answered(), when="Round.")
    low = await world.finish(world.pull("Typo."))
    trusted = await world.finish(world.pull("Brackets.", branch="second"))
    await world.approve(handle := await world.start(world.pull("Round.", branch="third")))
    approved = await handle.result()

    for _ in range(2):
        assert not (await toban.alongside("reconcile", "--json")).json["unchecked"]
    [line] = await eventually(lambda: [read(m) for m in slack.dms() if "without asking" in read(m)])

    second, first = await unasked(toban)
    assert (first["pull_request"], second["classes"]) == (f"{world.slug}#1", ["format"])
    assert first["evidence"]["holds"] == [
        "the rules show the change to be harmless",
        "unit: passed",
    ]
    for screen in (line, (await toban.alongside("status")).stdout):
        assert approved.commits[0][:10] not in screen.partition("Pushed unasked")[2] + line
        for status, push in ((low, first), (trusted, second)):
            assert f"revert --no-edit {status.commits[0]} " in push["revert"]
            assert push["revert"] in screen
            assert push["pull_request"] in screen
        assert "to be harmless; unit: passed" in screen


async def test_a_new_branch_is_told_with_its_pull_request(world, toban):
    world.create_repo({"app.py": APP})
    world.script(FIX_TYPO, changed())
    status = await world.finish(instruction="Mend the typo")
    [push] = await unasked(toban)
    assert (push["url"], push["pull_request"]) == (status.pr_url, f"{world.slug}#1")
    assert push["revert"].endswith(f" --delete refs/heads/{status.branch}")


@pytest.mark.restarts
async def test_a_long_line_is_whole_and_single_although_its_worker_is_killed(world):
    slack = connect_slack(world, "slack")
    world.configure(worker={"heartbeat_timeout": "6s"})
    commands = [f"undo {number} {'x' * 400}." for number in range(50)]
    for number, command in enumerate(commands):
        known = {"pull_request": None, "unasked": False, "classes": (), "at": datetime.now(UTC)}
        push = TrustedPush(commit=f"c{number}", revert=command, **known)
        await UnaskedBook(world.store, world.scope).note(push)
    posted, worker = slack.after("POST", "chat.postMessage").hold(), world.spawn_worker()
    comparison = Comparison(order=Order(settings=world.settings), fix=False)
    await world.client.start_workflow(
        RECONCILE, comparison, id=world.scope, task_queue=world.settings.task_queue
    )
    await asyncio.to_thread(posted.wait, 120)
    worker.kill()
    posted.drop()
    world.spawn_worker()

    def told():
        return "\n".join(map(read, slack.dms()))

    await eventually(lambda: all(each in told() for each in commands))
    assert told().count("undo ") == len(commands)
    assert len([each for each in slack.dms() if not each.parent]) == 1


async def test_trust_that_is_given_after_the_queue_was_set_up_counts_at_once(world, toban):
    queue, pull = QueueRig(world), world.pull()
    world.script(edit("return sum(prices)", "return (sum(prices))"), answered())
    await world.serve()
    await toban.alongside("trust", world.slug, "--allow", "format")
    assert not world.settings.repos[world.slug].trust
    await queue.hand_over(feedback(world.slug, pull.number))
    await queue.execute()
    handle = world.client.get_workflow_handle(world.request(pull).task_id)
    assert (await world.until(handle, lambda now: now.approval)).trusted == ("format",)


async def test_both_commits_of_a_push_are_reverted_the_later_one_first(world, toban):
    world.configure_repo(trust=["suggestion"])
    pull = world.pull("Typo.", {"app.py": APP, "limits.py": "MOST = 10\n"})
    pull.comment_on_line("mika", "limits.py", 1, "```suggestion\nMOST = 20\n```")
    world.script(FIX_TYPO, answered())
    first, second = (await world.finish(pull)).commits
    [push] = await unasked(toban)
    assert f"revert --no-edit {second} {first} &&" in push["revert"]


async def test_a_merge_is_reverted_to_its_first_parent(world, toban):
    world.configure_repo(trust=["clean_merge"])
    pull = world.pull(None)
    world.repo.commit("main", {"b.py": "B = 1\n"})
    await world.finish(pull, kind=Kind.BRANCH_UPDATE)
    [push] = await unasked(toban)
    assert f"revert --no-edit -m 1 {pull.head_sha} &&" in push["revert"]


async def test_a_push_that_lands_while_its_task_is_cancelled_is_told(world, toban):
    world.script(FIX_TYPO, answered())
    pull, held = world.pull(), world.github.before("POST", "git-receive-pack").hold()
    handle = await world.start(pull)
    await asyncio.to_thread(held.wait)
    await handle.cancel()
    held.release()
    assert (await handle.result()).code == "cancelled"
    assert [each["commit"] for each in await unasked(toban)] == [pull.head_sha]


async def test_only_the_first_push_to_a_local_branch_is_reverted_by_deleting_it(world, toban):
    root = make_repo(world.root / "my shop", {"app.py": APP})
    world.configure(repos={str(root): {"checks": {"unit": "true"}}})
    world.script(FIX_TYPO, changed(), edit("Add up", "Sum up"), changed())
    task = (await toban.alongside("run", "Mend the typo", "--repo", root, "--json")).json
    await toban.alongside("tell", task["id"], "Reword the comment.")
    later, first = await unasked(toban)
    assert f"revert --no-edit {later['commit']} &&" in later["revert"]
    assert first["revert"] == f"git push '{root}' --delete refs/heads/{task['branch']}"
