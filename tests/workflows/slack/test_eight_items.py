"""How many messages a mixed day makes."""

from domain.tasks.task import Decision
from tests.support.remote import connect_slack, delivered
from tests.support.world import FIX_LOGIC, FIX_TYPO, answered, edit
from tests.workflows.test_alert_triage import RESPONDER, alert_in, findings


async def test_eight_items_send_only_what_asks_or_answers_with_one_thread_each(world):
    slack, counts = connect_slack(world, "slack"), {}

    async def fix(name, *replies, **options):
        pull = world.pull(f"About {name}.", branch=name, **options)
        world.script(*replies, when=f"About {name}.")
        return await world.start(pull)

    def sent():
        everything = slack.dms() + slack.messages(slack.channel("alerts"))
        return [each for each in everything if each.author == slack.bot]

    async def count(name, handle):
        await handle.result()
        await delivered(world, handle)
        counts[name] = len(sent()) - sum(counts.values())

    await count("typo", await fix("typo", FIX_TYPO, answered()))
    await count("risky", await fix("risky", files={"payments/refund.py": "a = 1\nb = 2\n"}))
    await count("question", await fix("question", answered("for_owner")))

    await world.approve(handle := await fix("approved", FIX_LOGIC, answered()))
    await count("approved", handle)

    await world.asked(handle := await fix("rejected", FIX_LOGIC, answered()))
    await handle.signal("reject")
    await count("rejected", handle)

    await world.asked(handle := await fix("cancelled", FIX_LOGIC, answered()))
    await handle.cancel()
    await count("cancelled", handle)

    again = (edit("round(", "int("), answered())
    await world.asked(handle := await fix("reworked", FIX_LOGIC, answered(), *again))
    await handle.signal("reject", Decision(comment="Truncate instead."))
    await world.approve(handle, 2)
    await count("reworked", handle)

    world.model.on(RESPONDER, then=findings("medium"))
    await count("alert", await world.start(**alert_in(slack, slack.channel("alerts"))[1]))

    threads = [each for each in slack.dms() if not each.parent]
    ones = dict.fromkeys(("risky", "question", "approved", "rejected", "cancelled", "alert"), 1)
    assert (counts, len(threads)) == ({"typo": 0, "reworked": 2, **ones}, 6)
