"""Merging the base into a pull request's branch."""

import asyncio

import pytest

from activities.queue.messages import queue_state
from activities.tasks import status_of
from domain.tasks.task import TICKET_MEMO, Kind, TaskStatus
from simulator.model import call
from starter.demo.ready import CHECK, OWNERS_WORD, REF, ReadyScene
from tests.support.remote import connect_slack, read
from tests.support.waiting import eventually
from tests.support.world import APP, answered, edit

MERGED = call("report", summary="Kept both.", commit_message="Merge main", gave_up=False)


def diverged(world, base, ours, theirs):
    world.create_repo({"app.py": APP} | base)
    pull = world.repo.open_pull("feature", ours, title="Our reason")
    world.repo.commit("main", theirs, author="mika", message="Their reason")
    return pull


def parents(world, pull):
    return world.repo.git.text("rev-parse", f"{pull.head_sha}^@").split()


async def test_a_clean_merge_asks_no_model_and_can_be_trusted(world, toban):
    pull = diverged(world, {}, {"a.py": "A = 1\n"}, {"payments/fee.py": "FEE = 1\n"})
    before = pull.head_sha
    world.configure_repo(trust=["clean_merge"])

    ran = await toban.alongside("update", pull.url, "--json")

    assert (ran.exit_code, ran.json["trusted"], world.model.answered) == (0, ["clean_merge"], [])
    assert parents(world, pull) == [before, world.repo.sha("main")]
    assert (await toban.alongside("update", pull.url, "--json")).json["code"] == "up_to_date"


async def test_the_agent_gets_all_three_sides_and_the_owner_sees_only_the_resolution(world):
    pull = diverged(
        world, {"n.py": "N = 1\n"}, {"n.py": "N = 2\n"}, {"n.py": "N = 3\n", "z.py": "Z = 1\n"}
    )
    world.script(MERGED, call("write", file_path="n.py", content="N = 4\n"), MERGED)
    handle = await world.start(pull, kind=Kind.BRANCH_UPDATE)
    await world.asked(handle)

    first, second = (each.text for each in world.editor_requests()[:2])
    assert all(said in first for said in ("N = 1", "N = 2", "N = 3", "Our reason", "Their reason"))
    assert "marker" in second.partition("<failed_check>")[2]
    shown = await world.store.read_text((await world.until(handle, bool)).patch)
    assert ("+N = 4" in shown, "z.py" in shown) == (True, False)
    await world.approve(handle)
    await handle.result()
    assert (pull.read("n.py"), len(parents(world, pull)), world.pushes()[0].forced) == (
        "N = 4\n",
        2,
        False,
    )


async def test_changelogs_and_lock_files_are_settled_by_code(world):
    def files(name):
        return {"CHANGELOG.md": f"# Changes\n- {name}\n", "uv.lock": f"{name}\n"}

    pull = diverged(
        world, {"CHANGELOG.md": "# Changes\n", "uv.lock": ""}, files("ours"), files("theirs")
    )
    assert (await world.finish(pull, kind=Kind.BRANCH_UPDATE)).code == "cannot_regenerate"
    world.configure_repo(regenerate={"uv.lock": "echo made > uv.lock"}, setup_network=False)
    handle = await world.start(pull, kind=Kind.BRANCH_UPDATE)
    await world.approve(handle)
    await handle.result()
    assert (pull.read("uv.lock"), world.model.answered) == ("made\n", [])
    assert sorted(pull.read("CHANGELOG.md").splitlines()) == ["# Changes", "- ours", "- theirs"]


@pytest.mark.parametrize(
    ("ours", "theirs", "told"),
    [
        ({"app.py": APP + "X = 1\n"}, {"app.py": None}, "modify/delete"),
        ({"migrations/0002_a.py": "A = 1\n"}, {"migrations/0002_b.py": "B = 1\n"}, "one number"),
    ],
)
async def test_sides_that_want_different_things_are_handed_back(world, ours, theirs, told):
    pull = diverged(world, {}, ours, theirs)
    world.script(
        call("report", summary="One keeps it, one drops it.", commit_message="", gave_up=True)
    )
    status = await world.finish(pull, kind=Kind.BRANCH_UPDATE)
    assert (status.code, world.pushes()) == ("sides_disagree", [])
    assert told in world.editor_requests()[0].text


@pytest.mark.usefixtures("worker_is_gone")
async def test_fix_names_what_else_is_in_the_way_and_all_does_it_in_order(world, toban):
    pull = diverged(world, {"a.md": "One\n"}, {"a.md": "Two\n", "b.py": APP}, {"a.md": "Three\n"})
    assert "toban update" in (await toban.alongside("fix", pull.url, "--json")).json["next_step"]
    pull.comment_on_line("mika", "b.py", 2, "Typo: prcies")
    world.script(edit("prcies", "prices", "b.py"), answered())
    world.script(
        call("write", file_path="a.md", content="Two and three\n"), MERGED, when="<conflicts>"
    )

    waiting = (await toban.alongside("fix", "--all", pull.url, "--json")).json
    first = await world.client.get_workflow_handle(waiting["id"]).describe()
    ran = await toban.alongside("approve", waiting["id"], "--json")

    assert await first.memo_value(TICKET_MEMO, None)  # The queue has started it.
    assert (ran.exit_code, ran.json["kind"]) == (0, "review_fix")
    assert (len(world.pushes()), len(pull.threads[0].replies), pull.has_conflict()) == (2, 1, False)


async def test_fix_all_waits_in_a_paused_queue_and_asking_twice_makes_one_task(world, toban):
    pull = world.pull()
    await toban.alongside("pause")

    for _ in range(2):
        held = await toban.alongside("fix", "--all", pull.url, "--json")
        assert (held.exit_code, held.json["code"]) == (3, "held_by_the_queue")

    await world.serve()
    [ticket] = (await queue_state(world.client, world.settings)).tickets
    assert ticket.work.task_id == held.json["id"]
    assert not world.model.requests


@pytest.mark.restarts
async def test_the_way_to_ready_survives_a_kill_at_each_step(world, toban):
    slack = connect_slack(world, "slack")
    world.configure(
        worker={"heartbeat_timeout": "4s"},
        watch={"every": "1s", "update": True},
        repos={REF.slug: {"checks": {"build": CHECK}}},
    )
    scene = ReadyScene()
    scene.arrange(world.sim)
    pull, github = scene.pull, world.github
    worker = world.spawn_worker()

    def restart():
        nonlocal worker
        worker.kill()
        worker = world.spawn_worker()

    for method, path in (
        ("POST", "git-receive-pack$"),
        ("POST", "/replies$"),
        ("POST", "requested_reviewers"),
    ):
        github.after(method, path, times=3 if "git" in path else 1).run(lambda _: restart())
    assert (await toban.alongside("watch", str(REF), "--detach")).exit_code == 0
    update = world.client.get_workflow_handle(f"branch_update/{REF.slug}/1")
    await eventually(lambda: status_of(world.client, update.id))
    await world.asked(update)
    restart()
    await world.approve(update)
    fix = world.client.get_workflow_handle(f"review_fix/{REF.slug}/1", result_type=TaskStatus)
    await eventually(lambda: status_of(world.client, fix.id))
    await world.asked(fix)
    await fix.signal("tell", OWNERS_WORD)
    restart()
    await world.approve(fix, 2)
    assert (await fix.result()).status == "completed"
    scene.reviewer_approves()
    slack.after("POST", "chat.postMessage", where=lambda c: b"ready" in c.body).run(
        lambda _: restart()
    )

    def ready():
        return [each for each in slack.dms() if "ready to merge" in read(each)]

    await eventually(ready)
    await asyncio.sleep(10)  # Long enough for the next worker to send it again.
    assert (len(ready()), len(pull.threads[0].replies), world.model.repeated()) == (1, 1, [])
    assert [push.forced for push in pull.repo.pushes if push.over_http] == [False] * 3
    assert "PER_DAY" in pull.read("permit.py")
    assert world.editor_requests()[-1].text.count(OWNERS_WORD) == 1


async def test_the_owner_is_told_whose_side_wins_where_the_diff_is_empty(world, toban):
    pull = diverged(world, {}, {"app.py": APP + "X = 1\n"}, {"app.py": None})
    world.configure_repo(trust=["clean_merge"])
    world.script(MERGED)

    ran = await toban.alongside("update", pull.url)

    said = " ".join(ran.stdout.split())
    assert (ran.exit_code, world.pushes()) == (3, [])
    assert "the base deleted app.py (mika in " in said
    assert "the pull request's side wins, and app.py stays" in said
