"""What the page says of a task is true, its advice works, and all of it is in one language."""

import asyncio
import os
import re
import shlex
from datetime import UTC, datetime

import pytest
from playwright.async_api import expect

from activities.limits import LimitsClient, next_midnight
from activities.tasks import start_task, status_of
from domain.tasks.budget import Allowance, Payer, SpendRequest
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from simulator.model import call
from tests.support.world import FIX_LOGIC, FIX_TYPO, answered, edit

expect.set_options(timeout=60_000)


def at(page, path):
    return f"{page.url.partition('?')[0].rpartition('/')[0]}/{path}"


async def test_the_advice_for_an_expired_token_works_under_up(world, page, toban):
    world.script(FIX_TYPO, answered())
    first, second = world.pull(branch="first"), world.pull(branch="second")

    async def fails_with_an_expired_token(pull):
        world.github.expire_token(os.environ["GITHUB_TOKEN"])
        handle = await start_task(world.client, world.request(pull))
        assert (await handle.result()).code == "github_token_rejected"
        os.environ["GITHUB_TOKEN"] = world.github.add_token("owner")
        return handle.id

    async def worker_check():
        checks = (await toban.alongside("doctor", "--json")).json["checks"]
        return next(each["status"] for each in checks if each["name"] == "worker")

    await page.goto((await toban.alongside("up", "--json")).json["inbox_url"])
    task = await fails_with_an_expired_token(first)
    assert await worker_check() == "failed"
    await page.goto(at(page, f"task?id={task}"))
    advised = page.locator("#decision code", has_text=re.compile("^toban "))
    command = shlex.split(await advised.first.inner_text())[1:]
    await page.goto((await toban.alongside(*command, "--json")).json["inbox_url"])
    await page.goto(at(page, f"task?id={task}"))
    await page.get_by_role("button", name="Retry").click()
    await expect(page.locator("#head .badge.good")).to_be_visible()
    assert await worker_check() == "ok"

    # In the terminal, the retry itself gives the worker the good token.
    task = await fails_with_an_expired_token(second)
    assert (await toban.alongside("retry", task, "--json")).json["code"] == "answered"


async def test_pause_install_send_back_cancel_and_lost_spend_are_told_as_they_are(
    world, page, address, toban
):
    world.configure_repo(setup=["echo installing"], setup_network=False)
    world.script(FIX_LOGIC, answered(), edit("round(", "int("), answered())
    await toban.alongside("pause")
    handle = await world.start(world.pull())
    await page.goto(address)
    row = page.locator(".rows li", has=page.locator("[data-row]"))
    await expect(row.locator(".badge")).to_have_text(say(Code.LABEL_ON_PAUSE))
    await expect(row).to_contain_text("toban resume")

    await toban.alongside("resume")
    await world.asked(handle)
    await handle.signal("reject", {"comment": "Use int."})
    await world.asked(handle, 2)
    await handle.cancel()
    await page.locator("[data-row]").click()
    await expect(page.locator("#head .badge")).to_have_text(say(Code.LABEL_YOU_CANCELLED))
    await expect(page.locator("#head .badge.bad")).to_have_count(0)
    steps = await page.locator(".steps").inner_text()
    assert "echo installing" in steps
    assert say(Code.WAS_SENT_BACK) in steps
    assert say(Code.WAS_REJECTED) not in steps

    await lose_a_call(world, 0.5)
    await page.goto(at(page, ""))
    await expect(page.locator("#lost-spend")).to_contain_text("$0.50")
    assert "$0.50 of that" in (await toban.alongside("status")).stdout


async def lose_a_call(world, dollars):
    limits, now = LimitsClient(world.client, world.settings), datetime.now(UTC)
    names = dict.fromkeys(("id", "call", "workflow_id", "run_id"), "lost")
    payer = Payer(caps=world.settings.budget)
    ask = SpendRequest(
        **names, payer=payer, least=dollars, most=dollars, at=now, day_ends=next_midnight(now)
    )
    await limits.update("reserve", ask, Allowance)
    await limits.settle("lost", None)


async def test_retry_on_red_ci_works_on_the_red_ci(world, page, address):
    world.create_repo(ci="! grep -s 'the prices' app.py")
    world.configure(ci={"fix_attempts": 0})
    world.script(FIX_TYPO, answered())
    status = await world.finish(world.pull())
    await page.goto(address)
    await page.locator("[data-row]").first.click()
    await expect(page.locator("#head .badge.bad")).to_be_visible()
    mended = call("report", summary="Mended.", commit_message="Mend CI")
    world.script(edit("the prices", "all prices"), mended, when="ci_log")

    await page.wait_for_load_state()  # A button needs the page's script.
    await page.get_by_role("button", name="Retry").click()

    await expect(page.locator("#head .badge.good")).to_be_visible()
    assert (await status_of(world.client, status.id)).code == "ci_fixed"
    assert len(world.pushes()) == 2


# What the scene's people and its model wrote, and the names of things.
NOT_OURS = re.compile(
    r"https?://\S+|acme/\S+|\S+\.py\S*|\b[0-9a-f]{7,}\b|It is low\.|no-such-wrapper\S*"
    r"|sandbox\.\w+|\b(?:Toban|GitHub|Temporal|Enter|Ctrl|UTC|mika|owner|unit|feature|other|F1)\b"
)
SHOWN = """() => {
  document.querySelectorAll('code, pre, kbd, textarea, .lines').forEach((each) => each.remove());
  return document.body.innerText;
}"""


@pytest.fixture
def japanese(world):
    world.configure(language="ja")


@pytest.mark.usefixtures("japanese")
async def test_with_language_ja_no_word_of_tobans_own_is_english(world, page, address):
    report = {"id": "F1", "outcome": "fixed", "reply": "直しました"}
    world.script(FIX_LOGIC, call("report", summary="済", commit_message="丸める", answers=[report]))
    asking = await world.start(world.pull("丸めて", title="合計"))
    await world.asked(asking)
    world.configure(sandbox={"kind": "wrapper", "wrapper": ["/bin/false"]})
    unchecked = await world.start(world.pull("丸めて", branch="other", title="小計"))
    await world.asked(unchecked)
    await page.goto(address)
    paths = ["", "trust", *(f"task?id={each.id}" for each in (asking, unchecked))]

    async def english():
        found = {}
        for path in paths:
            await page.goto(at(page, path))
            text = NOT_OURS.sub("", await page.evaluate(SHOWN))
            found[path] = [line for line in text.splitlines() if re.search("[A-Za-z]{3}", line)]
        return {path: lines for path, lines in found.items() if lines}

    assert await english() == {}
    await world.approve(asking)
    await unchecked.signal("reject")
    await asyncio.gather(asking.result(), unchecked.result())
    assert await english() == {}
