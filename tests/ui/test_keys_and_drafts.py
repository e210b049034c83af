"""Nothing is decided by accident, nothing typed is lost, and every action says what it did."""

import asyncio

from playwright.async_api import expect

from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from simulator.model import call
from tests.support.page import confirm_key
from tests.support.panel_of_one import seat_one_reviewer
from tests.support.world import FIX_LOGIC, answered, edit
from tests.ui.test_page import open_decision
from tests.workflows.review.test_held_review import BUG, REVISER, TYPO, hold, shown


def actions_sent(page):
    sent = []

    def note(request):
        if request.url.endswith("/act"):
            sent.append(request.post_data_json["action"])

    page.on("request", note)
    return sent


async def test_no_stray_key_decides_and_each_action_says_what_it_did(world, page, address):
    _, handle = await open_decision(world, page, address)
    sent, keys = actions_sent(page), page.keyboard
    note, question, said = (page.locator(each) for each in ("#text", "#question", "#said"))

    for key in "ct":
        await keys.press(key)
        await keys.type("please soften")
        await expect(note).to_have_value("please soften")
        await note.clear()
        await keys.press("Escape")
    for words in ("please soften", "a bit softer", "kore desuka", "ra", "aa", "ax", "A", "sugar"):
        await keys.type(words)
        await keys.press("Enter")
        await keys.press("Enter")
        await keys.press("Escape")
    for chord in ("Control+a", "Alt+a", "Meta+a"):
        await confirm_key(page, chord)
    await keys.press("a")
    await expect(question).to_contain_text("Approve")
    await keys.press("Control+Enter")
    await expect(question).to_be_hidden()
    await keys.press("Escape")
    await page.dispatch_event("body", "keydown", {"key": "a", "isComposing": True})
    await keys.press("Enter")
    await keys.press("Escape")

    await page.get_by_role("button", name="Approve").focus()
    await keys.type("so be it ")
    await keys.press("Escape")
    for _ in range(3):  # A key that is down already repeats.
        await keys.down("Enter")
    await keys.up("Enter")
    await expect(question).to_be_visible()
    await keys.press("Escape")

    await confirm_key(page, "x")
    await expect(said).to_have_text(say(Code.PAGE_DID_CANCEL))
    assert (await handle.result()).code == "cancelled"
    await expect(page.get_by_role("button", name="Retry")).to_be_visible()
    await keys.type("yes, do that")
    await keys.press("Escape")
    await keys.press("c")
    await expect(note).to_be_focused()
    await keys.press("Escape")
    await confirm_key(page, "y")
    await expect(said).to_have_text(say(Code.PAGE_DID_RETRY))
    await expect(said).to_be_empty()
    assert (sent, world.pushes()) == (["cancel", "retry"], [])


async def test_typed_text_survives_a_reload_a_send_back_and_another_diff(world, page, address):
    again = (edit("round(", "int("), answered(), edit("int(", "float("), answered())
    pull, handle = await open_decision(world, page, address, FIX_LOGIC, answered(), *again)
    note, reply = page.locator("#text"), page.get_by_label("Reply in your name")
    earlier, approve = page.locator("#earlier-edits"), page.get_by_role("button", name="Approve")

    await reply.fill("Rounded it.")
    await note.fill("Use int.")
    await page.reload()
    await expect(reply).to_have_value("Rounded it.")
    await approve.click()
    await expect(page.locator("#said")).to_have_text(say(Code.NOTE_WOULD_BE_LOST))
    await expect(note).to_have_value("Use int.")

    await note.press("Control+Enter")
    await expect(page.locator("#decision")).to_contain_text("int(sum(prices))")
    await expect(note).to_have_value("")
    reply = page.locator("#reply-F1")
    await expect(reply).to_have_value("Rounded it.")
    await expect(earlier).to_be_hidden()

    await reply.fill("It is an int now.")
    await handle.signal("tell", "Use float.")
    await world.asked(handle, 3)
    await page.locator("#show-new").click()
    await expect(page.locator("#decision")).to_contain_text("float(sum(prices))")
    await page.reload()
    await expect(earlier).to_contain_text("It is an int now.")
    await expect(reply).to_have_value("Rounded it.")

    await reply.fill("Another thought.")
    await earlier.get_by_role("button", name="Use it here").click()
    await expect(earlier.locator("li pre")).to_have_text("Another thought.")
    await earlier.get_by_role("button", name="Discard").click()
    await approve.click()
    await expect(page.locator("#head")).to_contain_text("completed")
    await expect(earlier).to_be_hidden()
    assert "It is an int now." in pull.threads[0].replies[0].body


async def test_before_the_pages_script_has_come_text_is_kept_and_nothing_acts(world, page, address):
    await open_decision(world, page, address)
    note, reply = page.locator("#text"), page.get_by_label("Reply in your name")
    await note.fill("An earlier note.")
    sent, may_come = actions_sent(page), asyncio.Event()

    async def slowly(route):
        await may_come.wait()
        await route.continue_()

    await page.route("**/drafts.js", slowly)
    await page.reload(wait_until="commit")
    await reply.fill("Rounded it.")
    await page.get_by_role("button", name="Approve").focus()
    await page.keyboard.press("Enter")
    await note.fill("Use int.")
    may_come.set()
    await page.wait_for_load_state()
    await page.reload()

    assert sent == []
    await expect(reply).to_have_value("Rounded it.")
    await expect(note).to_have_value("Use int.")
    await note.press("Control+Enter")
    await expect(note).to_have_value("")
    await expect(page.locator("#earlier-edits li pre").first).to_have_text("An earlier note.")


async def test_a_note_on_a_held_review_approves_nothing_and_edits_survive(world, page, address):
    seat_one_reviewer(world, BUG, TYPO)
    softer = [{"id": "F1", "title": "Perhaps round"}]
    world.model.on(REVISER, then=call("report", note="Softened.", changes=softer))
    pull = world.pull(None, author="mika")
    handle = await hold(world, pull)
    _, typo = (await shown(world, handle, 1)).findings
    await page.goto(address)
    await page.locator("[data-row]").click()
    await page.fill("#summary", "Nearly there.")
    await page.fill("#add-place-1", "app.py:1")
    await page.fill("#add-text-1", "Types, please.")
    await page.get_by_label("Request changes").check()
    await page.check(f"#drop-{typo.id}")
    await page.wait_for_load_state()  # The keys need the page's script.
    await page.keyboard.type("cplease soften")
    await page.reload()
    await expect(page.locator("#text")).to_have_value("please soften")
    await expect(page.locator(f"#drop-{typo.id}")).to_be_checked()
    await expect(page.get_by_label("Request changes")).to_be_checked()

    await page.locator("#text").press("Control+Enter")
    await expect(page.locator("#preview")).to_contain_text("Perhaps round")
    for said in ("Nearly there.", "Types, please."):
        await expect(page.locator("#preview")).to_contain_text(said)
    # The review has taken up the texts. A verdict is chosen for each version anew.
    await expect(page.locator("#earlier-edits li .label")).to_have_text(["Request changes"])
    await expect(page.locator("#add-text-1")).to_have_value("")
    await page.get_by_role("button", name="Use it here").click()
    await expect(page.locator("#preview .verdict")).to_contain_text("REQUESTS CHANGES")

    pull.push("mika", {"other.py": "A = 1\n"})  # So it asks again, and posts nothing.
    await page.get_by_role("button", name="Post the review").click()
    await expect(page.locator("#said")).to_have_text(say(Code.PAGE_DID_POST_REVIEW))
    await world.asked(handle, 3)
    await expect(page.locator("#earlier-edits li .label")).to_have_text(["Request changes"])
    assert not pull.reviews
