"""`verified` and `ordered`, from the request to the push."""

import asyncio

import pytest

from activities.decision_view import read_decision
from activities.trust import TrustBook
from domain.github.repository import Repository
from domain.tasks.task import Decision
from simulator.model import call
from tests.support.remote import connect_slack, delivered, read
from tests.support.waiting import eventually
from tests.support.world import answered, changed, edit

SUMS = (
    "def total(prices):\n    return sum(prices)\n\n\ndef largest(prices):\n    return max(prices)\n"
)
HEAD = "import unittest\n\nimport sums\n\n\nclass Sums(unittest.TestCase):\n"
TEST = f"{HEAD}    def test_total(self):\n        self.assertEqual(sums.total([1, 2]), 3)\n"
FILES = {"sums.py": SUMS, "test_sums.py": TEST}
TESTED = edit("sum(prices)", "sum(prices, start=0)", "sums.py")
UNTESTED = edit("max(prices)", "max(prices, default=0)", "sums.py")
CHECKS = {"unit": "python3 -B -m unittest"}
# Only the copy with the probe differs from this line.
HAS_NO_PROBE = 'test "$(sed -n 2p sums.py)" = "    return sum(prices, start=0)"'


def new_test(expected):
    case = (
        f"    def test_largest(self):\n        self.assertEqual(sums.largest([]), {expected})\n\n"
    )
    return edit(HEAD, HEAD + case, "test_sums.py")


def only_if_sent_back(request):
    """A model that fails when it is asked for a test."""
    if "Say why." not in request.last_user_text:
        raise LookupError("no reply")
    return answered(message="Reworded")


async def shown(world, handle):
    """The first request, once its evidence is whole."""
    status = await world.until(handle, lambda now: now.approval and not now.approval.awaits_run)
    assert status.approval.number == 1
    return await read_decision(world.store, status, status.approval)


async def counts(world, name):
    book = TrustBook(world.store, world.scope, Repository(slug=world.slug))
    [row] = [
        each for each in await book.records(world.settings.repos[world.slug]) if each.name == name
    ]
    return row.approved, row.rejected, row.unasked


async def test_a_missing_test_is_asked_for_and_the_fix_is_pushed_with_it(world):
    world.configure_repo(trust=["verified"], checks=CHECKS)
    world.judge("medium")
    world.script(UNTESTED, answered(), new_test(0), answered())
    world.repo.protect("main", ruleset=True, required_approvals=1, approves_last_push=True)
    pull = world.pull(files=FILES)
    pull.review("mika", "APPROVE", "")

    status = await world.finish(pull)

    assert (status.trusted, len(world.pushes())) == (("verified",), 1)
    assert "largest" in world.editor_requests()[2].last_user_text
    assert "test_largest" in pull.read("test_sums.py")
    assert "the checks ran the changed code" in await world.store.read_text(status.report)
    assert await counts(world, "verified") == (0, 0, 1)


@pytest.mark.parametrize(
    "attempt",
    [
        [new_test(1), *[answered(message="Second")] * 3],
        [new_test(0)],  # The model then fails.
        [new_test(0), TESTED, answered(message="Second")],
    ],
    ids=["checks fail", "model fails", "more than a test"],
)
async def test_the_first_diff_waits_if_no_test_comes_of_it(world, attempt):
    world.configure_repo(trust=["verified"], checks=CHECKS)
    world.script(UNTESTED, answered(message="First"), *attempt)
    handle = await world.start(pull := world.pull(files=FILES))

    view = await shown(world, handle)
    assert ["largest" in str(each) for each in view.proposal.evidence.missing] == [True]
    await world.approve(handle)

    assert (await handle.result()).status == "completed"
    assert (pull.read("test_sums.py"), pull.commits()[-1].message.strip()) == (TEST, "First")
    assert pull.read("sums.py") == SUMS.replace("max(prices)", "max(prices, default=0)")
    assert len(pull.threads[0].replies) == 1


async def test_the_agent_gets_the_owners_comment_after_a_turn_that_failed(world):
    world.configure_repo(trust=["verified"], checks=CHECKS)
    world.script(UNTESTED, answered(), then=only_if_sent_back)
    handle = await world.start(world.pull(files=FILES))
    request = await world.asked(handle)

    await handle.signal("reject", Decision(digest=request.digest, comment="Say why."))

    await world.asked(handle, 2)
    assert "Say why." in world.editor_requests()[-1].last_user_text


async def test_an_approval_during_the_extra_run_keeps_the_fix_from_going_unasked(world):
    waits = f"{HAS_NO_PROBE} || (touch begun; until test -e go; do sleep 0.05; done)"
    world.configure_repo(trust=["verified"], checks={"unit": f"{waits}; {CHECKS['unit']}"})
    world.script(TESTED, answered())
    handle = await world.start(pull := world.pull(files=FILES))
    [begun] = await eventually(lambda: list(world.home.glob("worktrees/*/begun")))
    assert (await world.until(handle, bool)).steps[-1].what.code == "running_checks_again"
    pull.review("mika", "APPROVE", "")
    begun.with_name("go").touch()
    evidence = (await shown(world, handle)).proposal.evidence
    assert [each.code for each in evidence.missing] == ["evidence_approval_stays"]


async def test_the_extra_run_completes_the_request_that_waits_and_counts_for_the_record(world):
    slack = connect_slack(world, "slack")
    world.configure_repo(checks=CHECKS)
    world.script(TESTED, answered())
    handle = await world.start(world.pull(files=FILES))
    first = await world.opened(handle)

    view = await shown(world, handle)
    assert (view.request.versions, view.proposal.evidence.classes) == (
        first.versions,
        ("verified",),
    )
    await eventually(lambda: ["ran the changed code" in read(x) for x in slack.dms()] == [True])
    await world.approve(handle)
    await handle.result()
    assert await counts(world, "verified") == (1, 0, 0)


@pytest.mark.parametrize(("signal", "counted"), [("approve", (0, 0, 0)), ("reject", (0, 1, 0))])
async def test_a_decision_waits_for_no_extra_run(world, signal, counted):
    world.configure_repo(checks={"unit": f"{HAS_NO_PROBE} || sleep 600; {CHECKS['unit']}"})
    world.script(TESTED, answered())
    handle = await world.start(world.pull(files=FILES))
    request = await world.opened(handle)
    assert request.awaits_run
    await handle.signal(signal, Decision(digest=request.digest))
    await asyncio.wait_for(handle.result(), 60)
    assert await counts(world, "verified") == counted


async def test_three_clean_ups_run_unattended(world, toban, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    slack = connect_slack(world, "slack")
    dead = {
        "legacy.py": "def export():\n    return 1\n" + "# Old.\n" * 500,
        "test_legacy.py": "import legacy\n\n\ndef test_export():\n    assert legacy.export()\n",
        "examples/signup.py": 'def form(user):\n    return {"name": user.name, "password": user.password}\n',
    }
    world.create_repo(FILES | dead)
    world.configure_repo(trust=["ordered"], checks=CHECKS)
    steps = {
        "Remove the legacy export": call("run", command="rm legacy.py test_legacy.py"),
        "Delete the dead example": call("run", command="rm -r examples"),
        "Give largest a default": UNTESTED,
    }
    for text, step in steps.items():
        world.script(step, changed(title=text), when=text)
    (plan := tmp_path / "plan.md").write_text("".join(f"- [ ] {text}\n" for text in steps))

    ran = await toban.alongside("automate", "--doc", plan, "--repo", world.slug, "--yes", "--json")

    assert (ran.exit_code, ran.json["stops"]) == (0, [])
    assert sorted((p.title, p.draft) for p in world.repo.pulls) == sorted((t, True) for t in steps)
    assert await counts(world, "ordered") == (0, 0, 3)
    await world.serve()
    for each in ran.json["candidates"]:
        await delivered(world, world.client.get_workflow_handle(each["id"]))
    assert ["Review and merge" in read(each) for each in slack.dms()] == [True] * 3
