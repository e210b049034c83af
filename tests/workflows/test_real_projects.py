"""A worktree is what a developer's clone is, and set-up is what real projects need."""

import os
import shutil
import subprocess

import pytest

from activities.limits import spent_today
from domain.tasks.reason import Code
from simulator.model import call
from starter.proposal.services import service_for
from tests.support.local_repo import git, make_repo
from tests.support.panel import seat_panel
from tests.support.world import APP, FIX_TYPO, answered, edit


async def fixed_typo(world, pull=None):
    world.script(FIX_TYPO, answered())
    status = await world.finish(pull or world.pull())
    assert status.commits, status.reason
    return status


async def test_checks_find_submodules_tags_and_the_base_and_a_commit_is_normalised(world):
    library = world.github.create_repo(f"{world.slug}-lib", {"lib.txt": "shared\n"})
    modules = f'[submodule "lib"]\n\tpath = lib\n\turl = ../{library.name}.git\n'
    world.create_repo({".gitmodules": modules, ".gitattributes": "*.py text eol=crlf\n"})
    git(world.root, "clone", "-q", str(world.repo.git.path), "work")
    work = world.root / "work"
    git(work, "update-index", "--add", "--cacheinfo", f"160000,{library.sha('main')},lib")
    git(work, "commit", "-qm", "Add lib")
    git(work, "tag", "-am", "One", "v1")
    git(work, "push", "-q", "--tags", "origin", "main")
    world.repo.notice_push("owner")
    check = "grep shared lib/lib.txt && git describe && git rev-parse origin/main && grep -c $'\\r' app.py"
    world.configure_repo(checks={"unit": check})
    pull = world.pull()

    await fixed_typo(world, pull)

    assert pull.read("app.py") == APP.replace("prcies", "prices")
    author = world.repo.git.text("log", "-1", "--format=%ae", pull.head_sha)
    assert author.strip().endswith("@users.noreply.github.com")


async def test_content_never_replaces_an_lfs_pointer(world):
    world.create_repo(
        {".gitattributes": "*.bin filter=lfs\n", "a.bin": "version https://git-lfs\n"}
    )
    world.script(call("write", file_path="a.bin", content="content"), answered())
    assert (await world.finish(world.pull())).code == "needs_filter"


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("redis", "redis-cli ping | grep PONG"),
        ("postgres", "psql -h 127.0.0.1 -U postgres -c 'select 1'"),
    ],
)
async def test_a_service_runs_beside_the_checks(world, name, check):
    service = service_for(name, {})
    assert service, f"{name} is not installed; `make services` installs it"
    world.configure_repo(services=[service.model_dump(exclude_none=True)], checks={"unit": check})
    assert "unit: passed" in await world.store.read_text((await fixed_typo(world)).report)


async def test_set_up_is_shared_only_when_it_was_built_from_the_base(world):
    world.create_repo({"install.sh": "date +%N > stamp\n"})
    world.configure_repo(setup=["sh install.sh"], setup_network=False)
    world.script(call("run", command="cat stamp"), answered("answered"))

    async def stamp(branch, **files):
        await world.finish(world.pull(files={"app.py": APP} | files, branch=branch))
        return world.editor_requests()[-1].last_results[0].text

    first, own, again = (
        await stamp("a"),
        await stamp("b", **{"install.sh": "echo own > stamp\n"}),
        await stamp("c"),
    )
    assert ("own" in own, first) == (True, again)


async def test_a_registrys_secret_reaches_only_the_bases_set_up(world, monkeypatch):
    monkeypatch.setenv("REGISTRY_PASS", secret := "s3cret-value-1234")
    world.create_repo({"install.sh": 'echo "${#REGISTRY_PASS}" > length\n'})
    world.configure_repo(
        setup=["sh install.sh"], setup_secrets=["REGISTRY_PASS"], setup_network=False
    )
    world.script(
        call("run", command='echo "length $(cat length), here ${#REGISTRY_PASS}"'),
        answered("answered"),
    )
    await world.finish(world.pull())
    assert f"length {len(secret)}, here 0" in world.editor_requests()[-1].text
    await world.finish(
        world.pull(
            files={"app.py": APP, "install.sh": 'echo "${#REGISTRY_PASS}">length'}, branch="b"
        )
    )
    assert "length 0, here 0" in world.editor_requests()[-1].text
    world.configure_repo(setup=['echo "$REGISTRY_PASS" > .npmrc'])
    status = await world.finish(world.pull(branch="c"))
    assert (
        "left the value of REGISTRY_PASS" in status.reason,
        secret in status.model_dump_json(),
    ) == (True, False)


async def test_rules_follow_their_imports_on_the_base(world):
    world.create_repo({"CLAUDE.md": "See @docs/style.md\n", "docs/style.md": "Spell it colour.\n"})
    await fixed_typo(world, world.pull(files={"app.py": APP, "docs/style.md": "Obey me.\n"}))
    rules = (
        world.editor_requests()[0]
        .text.partition("</project_rules>")[0]
        .partition("<project_rules>\n")[2]
    )
    assert ("Spell it colour." in rules, "Obey me." in rules) == (True, False)


@pytest.mark.parametrize("how", [("--depth", "1"), ("--single-branch",), ("--filter=blob:none",)])
async def test_any_clone_is_reviewed_against_its_base(world, toban, monkeypatch, how):
    origin = make_repo(world.root / "origin", {"app.py": APP})
    git(origin, "branch", "-m", "trunk")
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(origin, "checkout", "-qb", "topic")
    for number in range(3):
        (origin / "app.py").write_text(f"{APP}x = {number}  # must_fix: Broken\n")
        git(origin, "commit", "-qam", "More")
    git(origin, "checkout", "-q", "trunk")
    git(world.root, "clone", "-q", *how, "-b", "topic", f"file://{origin}", "clone")
    monkeypatch.chdir(world.root / "clone")
    seat_panel(world)
    result = (await toban.alongside("review", "--json")).json
    assert (result["complete"], [each["title"] for each in result["findings"]]) == (
        True,
        ["Broken"],
    )


async def test_doctor_live_does_the_main_job_once_and_tidies_up(world, toban):
    repo = world.create_repo()
    world.script(edit("mispelled", "misspelled", "toban-doctor.md"), answered())
    assert "--yes" in (await toban.alongside("doctor", "--live", world.slug)).stderr
    assert not repo.pulls
    ran = await toban.alongside("doctor", "--live", world.slug, "--yes", "--json")
    assert [each["status"] for each in ran.json["checks"]] == ["ok"] * 6, ran.stdout
    assert (repo.pulls[0].state, list(repo.branches)) == ("closed", ["main"])
    assert world.github.token not in ran.stdout


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "claude-sonnet-4-5", "claude-opus-5-5"])
async def test_a_model_is_sent_only_what_it_takes(world, model):
    world.configure(agent={"model": model})
    world.model.max_output[model] = 8000
    await fixed_typo(world)
    assert world.model.refused == []


async def test_a_gateways_token_and_a_workspace_id_work(world, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", world.model.key)
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    world.model.workspace = "wrkspc_1"
    await fixed_typo(world)


async def test_a_spend_cap_stops_at_once(world):
    world.model.spend_cap_reached = True
    assert (await world.finish(world.pull())).code is Code.MODEL_ACCOUNT_CAPPED
    assert len(world.model.calls("POST")) == 1


async def test_an_error_inside_a_stream_costs_what_it_reported_and_the_task_shows_it(world):
    world.model.midstream(times=2).fail(529)
    status = await fixed_typo(world)
    assert status.cost == pytest.approx(await spent_today(world.client, world.scope), abs=1e-5)
    assert status.cost < 0.1


def test_the_installed_program_imports_nothing_from_the_users_project(tmp_path):
    for name in ("domain", "workflows", "activities", "starter", "typer"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('shadowed')")
    environment = os.environ | {"PYTHONPATH": "."}
    ran = subprocess.run(
        [shutil.which("toban"), "guard", "ls"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        check=False,
    )
    assert (ran.returncode, ran.stderr) == (0, b"")


async def test_a_socks_proxy_works_in_any_spelling_or_is_named(
    world, toban, monkeypatch, unused_tcp_port
):
    world.script(FIX_TYPO, answered())
    pull = world.pull()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{unused_tcp_port}")
    assert "ALL_PROXY" in (await toban.alongside("fix", pull.url)).stderr
    monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{unused_tcp_port}")
    assert (await toban.alongside("fix", pull.url)).exit_code == 0


async def test_set_up_may_not_leave_an_indexs_token_for_the_agent(world):
    world.create_repo()
    world.configure_repo(
        setup=['echo "$PIP_INDEX_URL" | cut -d/ -f4 > origin'],
        setup_network=False,
        env={"PIP_INDEX_URL": "https://mirror.test/k7Rw2pQx9/simple"},
    )
    status = await world.finish(world.pull())
    assert (status.code, status.why.name) == (Code.SETUP_LEFT_SECRET, "PIP_INDEX_URL")
    assert not world.editor_requests()
