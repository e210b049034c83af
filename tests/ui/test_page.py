"""The inbox in a real browser, with real tasks."""

import asyncio
from pathlib import Path

import aiohttp
import axe_playwright_python
import pytest
from aiohttp import web
from playwright.async_api import expect
from temporalio import activity

from activities.git.activities import WorktreeActivities
from activities.queue.messages import is_paused
from domain.coverage.unrun import UnrunCode
from domain.worktree.workspace import Workspace
from simulator.model import call
from starter.settings.file import load_settings
from tests.support.page import confirm_key
from tests.support.world import FIX_LOGIC, FIX_TYPO, answered, edit

AXE = next(Path(axe_playwright_python.__file__).parent.glob("axe*.js")).read_text()
HOSTILE = "</textarea></title><img src=x onerror=\"document.title='hit'\"><script>document.title='hit'</script>"
expect.set_options(timeout=60_000)


async def open_decision(world, page, address, *script, during_extra_run=False, **pull):
    world.script(*script or (FIX_LOGIC, answered(), edit("round(", "int("), answered()))
    made = world.pull(**pull)
    handle = await world.start(made)
    await (world.opened if during_extra_run else world.asked)(handle)
    await page.goto(address)
    await expect(page.locator("[data-row]")).to_have_count(1)
    await expect(page.locator(".badge.ask")).to_be_visible()
    await page.keyboard.press("j")
    await page.keyboard.press("Enter")
    await page.wait_for_url("**/task?*")
    return made, handle


async def test_approve_with_an_edited_reply(world, page, address):
    pull, handle = await open_decision(world, page, address, comment="Round it.")
    for said in (
        "Round it.",
        "round(sum(prices))",
        "Address the feedback",
        "unit: passed",
        "logic",
    ):
        await expect(page.locator("#decision")).to_contain_text(said)
    await page.get_by_label("Reply in your name").fill("Rounded, as you asked. a r x")
    await page.keyboard.press("Escape")
    await confirm_key(page, "a")
    assert (await handle.result()).status == "completed"
    assert "Rounded, as you asked." in pull.threads[0].replies[0].body
    await expect(page.locator("#head")).to_contain_text("completed")


async def test_a_round_shows_who_said_what_and_what_lint_fix_did(world, page, address):
    world.configure_repo(checks={"lint_fix": "sed -i s/prcies/prices/ app.py"})
    world.script(FIX_LOGIC, answered("fixed", "nothing_asked"))
    pull = world.pull("Round it.")
    pull.threads[0].reply("mika", "To whole yen, I mean.")
    pull.comment_on_line("mika", "app.py", 1, "Nice name.")
    handle = await world.start(pull)
    await world.asked(handle)
    await page.goto(address)
    await page.locator("[data-row]").click()
    first, second = page.locator(".exchange").nth(0), page.locator(".exchange").nth(1)
    await expect(first.locator(".speaker")).to_have_text(["mika asked"] * 2)
    for said in ("app.py:2", "To whole yen, I mean.", "fixed"):
        await expect(first).to_contain_text(said)
    await expect(second).to_contain_text("needs no reply")
    await expect(page.locator(".autofixed")).to_contain_text(["the prcies", "the prices"])
    await page.wait_for_load_state()  # The keys need the page's script.
    await confirm_key(page, "a")
    await expect(page.locator("#decision")).to_contain_text("Push 1 of 1")


async def test_send_back_then_reject_then_retry_then_cancel(world, page, address):
    _, handle = await open_decision(world, page, address)
    await page.keyboard.press("c")
    await page.keyboard.type("Use int.")
    await page.keyboard.press("Control+Enter")
    await expect(page.locator("#decision")).to_contain_text("int(sum(prices))")
    assert "Use int." in world.editor_requests()[-1].text
    await expect(page.get_by_role("button", name="Reject")).to_be_visible()
    await confirm_key(page, "r")
    await expect(page.locator("#head")).to_contain_text("rejected")
    assert (await handle.result()).code == "rejected"
    await page.get_by_role("button", name="Retry").click()
    await expect(page.get_by_role("button", name="Approve")).to_be_visible()
    await confirm_key(page, "x")
    await expect(page.locator("#decision")).to_contain_text("cancelled")
    assert not world.pushes()


async def test_a_stale_diff_is_not_approved_and_typed_text_stays(world, page, address):
    _, handle = await open_decision(world, page, address)
    await handle.signal("tell", "Use int.")
    await world.asked(handle, 2)
    await expect(page.locator("#changed")).to_be_visible()
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("#said")).to_contain_text("nothing was decided")
    await page.locator("#text").fill("Half a thought")
    await page.locator("#show-new").click()
    await expect(page.locator("#decision")).to_contain_text("int(sum(prices))")
    await expect(page.locator("#text")).to_have_value("Half a thought")
    assert not world.pushes()


async def test_hostile_text_stays_text_and_no_page_has_a_serious_violation(world, page, address):
    answers = [{"id": "F1", "outcome": "fixed", "reply": HOSTILE}]
    report = call("report", summary=HOSTILE, commit_message=HOSTILE, answers=answers)
    change = edit("sum(prices)", f"'''{HOSTILE}\u202e'''")
    pull, handle = await open_decision(
        world, page, address, change, report, comment=HOSTILE, title=HOSTILE
    )
    await expect(page.locator(".add")).to_contain_text(f"{HOSTILE}\\u202e")
    base = address.partition("?")[0]
    for path in (
        "",
        f"task?id={handle.id}",
        f"transcript?id={handle.id}",
        f"pull-request?id={pull.url}",
        "trust",
    ):
        for scheme, width in (("light", 1280), ("dark", 360)):
            await page.emulate_media(color_scheme=scheme)
            await page.set_viewport_size({"width": width, "height": 800})
            assert (await page.goto(base + path)).ok
            assert (
                await page.locator("img, main script").count(),
                await page.title() == "hit",
            ) == (0, False)
            assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            await page.evaluate(AXE)
            found = (await page.evaluate("axe.run()"))["violations"]
            assert [each for each in found if each["impact"] in ("serious", "critical")] == []


async def test_another_origin_can_do_nothing(world, page, address, unused_tcp_port):
    _, handle = await open_decision(world, page, address)
    act, digest = f"{address.partition('?')[0]}act", (await world.asked(handle)).digest
    fields = {"action": "approve", "id": handle.id, "digest": digest}
    inputs = "".join(f'<input name={name} value="{value}">' for name, value in fields.items())
    cookies = []

    async def other(request):
        cookies.append(request.headers.get("Cookie"))
        return web.Response(
            text=f"<form method=post action={act}>{inputs}<button>Go", content_type="text/html"
        )

    runner = web.ServerRunner(web.Server(other), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", unused_tcp_port).start()
    await page.goto(f"http://127.0.0.1:{unused_tcp_port}/")
    await page.click("button")
    await expect(page.locator("body")).to_contain_text("from itself only")
    await runner.cleanup()
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        own = {"Origin": address.rsplit("/", 2)[0]}
        assert (await http.post(act, data=fields, headers=own)).status == 403
        assert (await http.get(address, headers={"Host": "rebound.test"})).status == 403
        assert "default-src 'none'" in (await http.get(address)).headers["Content-Security-Policy"]
        assert (await http.get(act, params=fields)).status == 405
    assert (set(cookies), world.pushes()) == ({None}, [])
    assert (await handle.query("status"))["approval"]


@pytest.fixture
def in_japanese(world):
    world.configure(language="ja")


async def test_an_empty_inbox_with_no_worker_says_so_and_pauses(world, in_japanese, page, address):
    await page.goto(address)
    await expect(page.locator("main")).to_contain_text("ワーカーが動いていません")
    await expect(page.locator("main")).to_contain_text("対応が必要なものはありません")
    await confirm_key(page, "p")
    await expect(page.get_by_role("button", name="再開")).to_be_visible()
    assert await is_paused(world.client, world.scope)


async def test_a_diff_of_five_thousand_lines_is_all_there(world, page, address):
    long = call("run", command="seq -f 'N%g = 1' 5000 > long.py")
    _, handle = await open_decision(world, page, address, long, answered())
    await expect(page.locator(".add")).to_have_count(5000)
    await confirm_key(page, "a")
    assert (await asyncio.wait_for(handle.result(), 120)).commits


async def test_trust_is_changed_both_ways(world, page, address):
    await page.goto(address)
    await page.get_by_role("link", name="Trust").click()
    await page.wait_for_url("**/trust")
    await expect(page.get_by_role("row").filter(has_text="clean_merge")).to_contain_text(
        "no conflict"
    )
    await expect(page.get_by_role("button", name="Allow guarded")).to_have_count(0)
    more = {"suggestion", "clean_merge", "verified", "ordered"}
    for button, trusted in (
        ("Also suggestions", more),
        ("Revoke ordered", more - {"ordered"}),
        ("Only what is harmless", set()),
        ("Allow rename", {"rename"}),
    ):
        await page.get_by_role("button", name=button).click()
        await expect(page.locator(".badge.good")).to_have_count(len(trusted))
        assert set(load_settings(None).repos[world.slug].trust) == trusted


async def test_an_unasked_push_is_in_the_inbox_with_its_command(world, page, address):
    world.script(FIX_TYPO, answered())
    status = await world.finish(world.pull(title=HOSTILE))
    await page.goto(address)
    await page.locator(".unasked summary").click()
    await expect(page.locator(".unasked")).to_contain_text(f"{world.slug}#1")
    await expect(page.locator(".unasked")).to_contain_text("to be harmless; unit: passed")
    await expect(page.locator(".command")).to_contain_text(f"revert --no-edit {status.commits[0]}")
    await expect(page.locator("img")).to_have_count(0)


async def test_the_extra_runs_result_appears_and_typed_text_stays(
    world, page, address, monkeypatch
):
    may_end = asyncio.Event()

    @activity.defn
    async def find_unrun_code(self, workspace: Workspace) -> UnrunCode:
        await may_end.wait()
        return UnrunCode(unshown=["no test runs `total`"])

    monkeypatch.setattr(WorktreeActivities, "find_unrun_code", find_unrun_code)
    _, handle = await open_decision(world, page, address, during_extra_run=True)
    evidence, reply = page.locator("#evidence"), page.get_by_label("Reply in your name")
    await expect(evidence).to_contain_text("Still running")
    await page.locator(".file summary").click()
    await reply.fill("My own reply")
    await page.locator("#text").fill("Half a")
    may_end.set()
    await expect(evidence).to_contain_text("Missing: no test runs total")
    await expect(evidence).not_to_contain_text("Still running")
    await page.keyboard.type(" thought")
    await expect(page.locator("#text")).to_have_value("Half a thought")
    await expect(reply).to_have_value("My own reply")
    await expect(page.locator(".add")).to_be_hidden()
    await expect(page.locator("#changed")).to_be_hidden()
    await page.locator("#text").clear()
    await page.evaluate("scrollTo(0, 0)")
    approve = page.get_by_role("button", name="Approve")
    box = await approve.bounding_box()  # A file's heading must not lie over it.
    await page.mouse.click(box["x"] + 5, box["y"] + 5)
    await expect(page.locator("#head")).to_contain_text("completed")
    assert (await handle.result()).commits
