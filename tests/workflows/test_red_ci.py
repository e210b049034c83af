"""Flakes, a newer base, and what an ending says of a failure."""

from activities.tasks import list_statuses
from domain.tasks.task import Decision, Kind
from simulator.github.ci import Ci
from simulator.model import call
from tests.support.waiting import eventually
from tests.support.world import APP, FIX_TYPO, answered, edit

FAILS = "echo 'E  assert 3 == 4'; echo 'FAILED test_app.py::test_total'; exit 1"


def report(message="", **asks):
    return call("report", summary="Looked.", commit_message=message, **asks)


async def test_a_flake_after_a_push_is_run_again_once_and_then_answered(world):
    world.create_repo(ci=f"grep prcies app.py || test $GITHUB_RUN_ATTEMPT = 2 || {{ {FAILS}; }}")
    answers = [{"id": "F1", "outcome": "fixed", "reply": "Done."}]
    world.script(FIX_TYPO, answered(), report(rerun=True, answers=answers))
    world.github.after("POST", "rerun-failed-jobs$").fail(502)
    pull = world.pull()

    status = await world.finish(pull)

    assert (status.code, len(world.github.calls("POST", "rerun-failed-jobs$"))) == ("answered", 1)
    assert "CI" not in pull.threads[0].replies[0].body
    assert "test_app.py::test_total" in await world.store.read_text(status.report)


async def test_a_failure_that_comes_back_gets_no_second_rerun_and_is_shown(world, toban):
    world.create_repo(ci=f"test -f app.py || exit 0; {FAILS}")
    pull = world.pull(comment=None)
    world.github.wait_for_ci()
    world.script(then=report(rerun=True))

    status = await world.finish(pull, kind=Kind.CI_FIX)

    assert (status.code, len(world.github.calls("POST", "rerun-failed-jobs$"))) == (
        "ci_not_fixed",
        1,
    )
    assert "one rerun" in status.next_step
    link = f"/job/{world.repo.checks.latest_check_runs(pull.head_sha)[0].id}"
    assert link in status.reason

    async def is_listed_as_ended():
        return [each async for each in list_statuses(world.client, world.scope, status.status)]

    await eventually(is_listed_as_ended)
    for command in (("show", status.id), ("status",)):
        shown = (await toban.alongside(*command)).stdout
        assert all(part in shown for part in ("test_app.py::test_total", "assert 3 == 4", link))


def behind_its_base(world, error):
    """Each side is green alone. The base's new file needs a name that the branch takes away."""
    world.create_repo({"app.py": APP})
    world.configure_repo(ci=True)
    pull = world.repo.open_pull("feature", {"notes.md": "Notes\n"})
    world.repo.commit("main", {"sales.py": "from app import total\n"})
    check = f'test -z "$(grep -l total sales.py)" || {{ echo "{error}"; exit 1; }}'
    world.repo.ci = Ci(check, on="pull_request")
    pull.push("owner", {"app.py": APP.replace("total", "amount")})
    world.github.wait_for_ci()
    return pull


async def test_a_failure_in_the_bases_new_file_is_fixed_on_a_merge_that_follows_the_head(world):
    pull = behind_its_base(world, "sales.py:1: ImportError: total")
    fix = (edit("total", "amount", "sales.py"), report("Merge main"))
    world.script(*fix, *fix)
    handle = await world.start(pull, kind=Kind.CI_FIX)
    first = await world.asked(handle)
    theirs = pull.push("mika", {"notes.md": "More\n"})
    # A look may have withdrawn this request already, so nothing waits for it to be open.
    await handle.signal("approve", Decision(digest=first.digest))
    await world.approve(handle, 2)

    assert (await handle.result()).code == "ci_fixed"
    parents = world.repo.git.text("rev-parse", f"{pull.head_sha}^@").split()
    assert parents == [theirs, world.repo.sha("main")]
    assert pull.read("sales.py") == "from app import amount\n"


async def test_the_agent_can_ask_for_the_merge_and_one_that_repairs_nothing_is_dropped(world):
    pull = behind_its_base(world, "Something is wrong")
    look = call("read", file_path="sales.py")
    world.script(look, report(merge_base=True), look, report())

    status = await world.finish(pull, kind=Kind.CI_FIX)

    _, at_head, _, on_merge = world.editor_requests()
    assert [each.last_results[0].is_error for each in (at_head, on_merge)] == [True, False]
    assert (status.code, status.unpushed, world.pushes()) == ("ci_not_fixed", None, [])
