"""The inbox says what is so now."""

from datetime import UTC, datetime

from playwright.async_api import expect

from activities.git.disk import folder_name
from activities.trust import TrustBook
from domain.github.repository import Repository
from domain.risk.trust import TrustEntry, TrustEvent
from domain.tasks.task import Kind
from simulator.model import call
from starter.settings.file import load_settings
from tests.support.collect import collect
from tests.support.waiting import eventually
from tests.support.world import FIX_TYPO, answered, edit

expect.set_options(timeout=60_000)


def needs_you(page):
    return page.locator("#inbox .rows").first.locator("[data-row]")


async def status(toban):
    return (await toban.alongside("status", "--json")).json


async def test_dismissing_one_decision_leaves_the_other_rounds(world, toban, page, address):
    world.script(answered("for_owner"))
    pull, rounds = world.pull(None), []
    for number in range(5):
        pull.comment_on_line("mika", "app.py", 2, f"Shall we drop feature {number}?")
        rounds.append(await world.finish(pull))
    names = [each.store_prefix[-8:] for each in rounds]

    async def listed():
        return [each["run"] for each in (await status(toban))["needs_you"]]

    await page.goto(address)
    await expect(needs_you(page)).to_have_count(5)
    await needs_you(page).nth(1).click()
    await page.get_by_role("button", name="Dismiss").click()

    async def one_went():
        return len(await listed()) < 5

    await eventually(one_went)
    assert await listed() == [names[0], *names[2:]]
    assert f"--run {names[3]}" in (await toban.alongside("status")).stdout
    assert (await toban.alongside("dismiss", pull.url, "--run", names[1])).exit_code == 2
    await toban.alongside("dismiss", pull.url, "--run", names[3])
    said = (await toban.alongside("dismiss", pull.url, "--json")).json
    assert (said["runs"], said["left"]) == ([names[0]], [names[2], names[4]])

    # As earlier releases stored a dismissal.
    await world.store.put(f"dismissed/{world.scope}/{folder_name(rounds[2].store_prefix)}", b"")
    assert await listed() == [names[4]]
    await page.get_by_role("link", name="Inbox").click()
    await expect(needs_you(page)).to_have_count(1)
    pull.threads[4].resolve("mika")
    await collect(world)
    await expect(needs_you(page)).to_have_count(0)


async def test_red_ci_stays_shown_until_it_is_cured_and_then_leaves(world, toban, page, address):
    world.create_repo(ci="! grep -n prices.$ note.md")
    world.configure(ci={"fix_attempts": 0})
    world.script(edit("prcies", "prices", "note.md"), answered(), when="Please see to this.")
    pull = world.pull(files={"note.md": "Shop\nAdd up the prcies.\n"})
    assert (await world.finish(pull)).code == "ci_stays_red"
    await page.goto(address)
    side = page.locator("#inbox .side")
    await expect(side).to_contain_text("CI red")
    refusal = world.github.before("GET", "/check-runs$", times=99).fail(403)
    assert (await collect(world)).problems == ()
    refusal.cancel()
    assert [each["state"] for each in (await status(toban))["pull_requests"]] == ["red"]
    await expect(needs_you(page)).to_have_count(1)

    mended = call("report", summary="Done.", commit_message="Fix CI")
    world.script(edit("prices.", "prices first.", "note.md"), mended, when="<ci_log")
    assert (await world.finish(pull, kind=Kind.CI_FIX)).code == "ci_fixed"
    await expect(side).to_contain_text("CI green")
    await expect(needs_you(page)).to_have_count(0)


async def test_a_rejected_keys_banner_leaves_once_the_key_works(world, page, address):
    world.script(FIX_TYPO, answered())
    pull = world.pull()
    refusal = world.github.before("GET", r"/pulls/\d+$", times=99).fail(401)
    assert (await world.finish(pull)).code == "github_token_rejected"
    await page.goto(address)
    await expect(page.locator("#problems")).to_contain_text("GitHub rejected the token")
    await expect(needs_you(page)).to_have_count(1)
    refusal.cancel()
    pull.merge()
    await collect(world)
    await expect(page.locator("#problems")).not_to_contain_text("rejected")
    await expect(needs_you(page)).to_have_count(0)


async def test_trust_lists_what_the_queue_admits_and_a_suspended_class_is_in_the_inbox(
    world, toban, page, address, monkeypatch
):
    monkeypatch.chdir(world.root)  # In a checkout, `toban trust` shows that one alone.
    world.configure(queue={"allow": ["acme/named", "other/*"]})
    for slug in ("other/seen", "stranger/seen"):
        entry = TrustEntry(id="a", at=datetime.now(UTC), event="approved", classes=["rename"])
        await TrustBook(world.store, world.scope, Repository(slug=slug)).note(entry)
    admitted = [world.slug, "acme/named", "other/seen"]
    await page.goto(address)
    await page.get_by_role("link", name="Trust").click()
    await page.wait_for_url("**/trust")
    await expect(page.locator("#trust h2")).to_have_text(admitted)
    await expect(page.locator("#trust")).to_contain_text("other/*")
    listed = (await toban.alongside("trust", "--json")).json["repositories"]
    assert [each["repository"] for each in listed] == admitted
    table = page.get_by_role("region", name="acme/named")
    await table.get_by_role("button", name="Allow rename").click()
    await expect(table.locator(".badge.good")).to_have_count(1)
    assert load_settings(None).repos["acme/named"].trust == ("rename",)

    book = TrustBook(world.store, world.scope, Repository(slug="acme/named"))
    await book.note(entry.but(at=datetime.now(UTC), event=TrustEvent.SUSPENDED))
    await page.get_by_role("link", name="Inbox").click()
    await expect(page.locator("#problems")).to_contain_text("rename is suspended")
    [problem] = [p for p in (await status(toban))["problems"] if p["code"] == "trust_suspended"]
    await toban.alongside(*problem["command"].split()[1:])
    await expect(page.locator("#problems")).not_to_contain_text("suspended")
