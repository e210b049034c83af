"""A round is one piece of work with one proposal, whatever happens on the pull request meanwhile."""

import asyncio

import pytest

from activities.decision_view import read_decision
from domain.tasks.reason import Code
from domain.tasks.task import Decision, Kind
from simulator.github.accounts import OWNER
from simulator.model import call
from tests.support.world import APP, FIX_LOGIC, FIX_TYPO, RISK_JUDGE, answered, edit

LIMITS = "MOST = 10\nLEAST = 1\n"
RAISE_MOST = "```suggestion\nMOST = 20\n```"
RAISE_LEAST = edit("LEAST = 1", "LEAST = 2", "limits.py")
UNDO_LOGIC = edit("round(sum(prices))", "sum(prices)")


def report(**outcomes):
    answers = [
        {"id": name, "outcome": each, "reply": f"On {name}."} for name, each in outcomes.items()
    ]
    return call("report", summary="Done.", commit_message="Answer the review", answers=answers)


def judgements(world):
    return [each for each in world.model.answered if RISK_JUDGE in each.request.system]


def codes(request):
    return [each.code for each in request.why]


async def waiting(world, *later_replies, poll="1h"):
    """A task that waits with a change of logic, and by default takes no look of its own."""
    world.configure(ci={"poll": poll})
    pull = world.pull("Round it.", {"app.py": APP, "limits.py": LIMITS})
    world.script(FIX_LOGIC, answered(), *later_replies)
    handle = await world.start(pull)
    return pull, handle, await world.asked(handle)


async def test_mixed_comments_cost_two_judgements_one_decision_and_one_push(world):
    pull = world.pull("Typo.", {"app.py": APP, "limits.py": LIMITS, "pay.py": "FEE = 1\n"})
    pull.comment_on_line("mika", "limits.py", 1, RAISE_MOST)
    pull.comment_on_line("mika", "app.py", 3, "Round it.")
    question = pull.comment_on_line("mika", "app.py", 1, "Why no default?")
    risky = pull.comment_on_line("mika", "pay.py", 1, "Double it.")
    high = [{"id": "F5", "risk": "high", "reason": "It is money."}]
    low = [{"id": name, "risk": "low", "reason": "Small."} for name in ("F1", "F3")]
    sorted_ = call("report", risk="high", reason="Money.", requests=high + low)
    world.model.on(RISK_JUDGE, "## F1", then=sorted_)
    world.judge("low", "<diff>")
    world.script(FIX_TYPO + FIX_LOGIC, report(F1="fixed", F3="fixed", F4="answered"))
    handle = await world.start(pull)

    request = await world.asked(handle)
    view = await read_decision(world.store, await world.until(handle, bool), request)
    assert [each.item.url for each in view.proposal.left_out] == [risky.comments[0].url]
    assert (len(question.replies), world.pushes()) == (1, [])
    await world.approve(handle)
    status = await handle.result()

    assert (len(world.pushes()), len(judgements(world))) == (1, 2)
    suggestion, rest = pull.commits()[-2:]
    assert status.commits == (suggestion.sha, rest.sha)
    assert ("Co-authored-by: mika" in suggestion.message, "Co-authored" in rest.message) == (
        True,
        False,
    )
    assert world.repo.read(suggestion.sha, "app.py") == APP
    assert [len(each.replies) for each in pull.threads] == [1, 1, 1, 1, 0]
    brief = world.editor_requests()[0].text
    assert ("+MOST = 20" in brief, "Double it." in brief) == (True, False)
    assert risky.comments[0].url in status.next_step


async def test_a_trusted_suggestion_beside_a_typo_costs_no_decision(world):
    world.configure_repo(trust=["suggestion"])
    pull = world.pull("Typo.", {"app.py": APP, "limits.py": LIMITS})
    pull.comment_on_line("mika", "limits.py", 1, RAISE_MOST)
    world.script(FIX_TYPO, report(F1="fixed"))

    assert len((await world.finish(pull)).commits) == 2


async def test_code_does_not_answer_for_a_suggestion_that_the_agent_undid(world):
    pull = world.pull("Typo.", {"app.py": APP, "limits.py": LIMITS})
    suggestion = pull.comment_on_line("mika", "limits.py", 1, RAISE_MOST)
    undo = edit("MOST = 20", "MOST = 10", "limits.py")
    world.script(FIX_TYPO + undo, report(F1="fixed"), report(F1="fixed", F2="for_owner"))

    status = await world.finish(pull)

    assert len(status.commits) == 1
    assert "On F2." in suggestion.replies[0].body


async def test_new_feedback_joins_the_round(world):
    pull, handle, _ = await waiting(world, RAISE_LEAST, answered("fixed", "fixed"))
    pull.comment_on_line("mika", "limits.py", 2, "Make it two.")
    await handle.signal("look_again")

    await world.approve(handle, 2)
    await handle.result()

    assert (len(world.pushes()), [len(each.replies) for each in pull.threads]) == (1, [1, 1])
    assert "LEAST = 2" in pull.read("limits.py")


async def test_the_version_that_was_shown_can_be_approved_and_later_feedback_is_the_next_round(
    world,
):
    pull, handle, first = await waiting(world, RAISE_LEAST, answered("fixed", "fixed"))
    pull.comment_on_line("mika", "limits.py", 2, "Make it two.")
    await handle.signal("look_again")
    await world.asked(handle, 2)
    world.script(RAISE_LEAST, answered(), when="Make it two.")

    await handle.signal(
        "approve", Decision(digest=first.digest, replies_digest=first.replies_digest)
    )

    await world.asked(handle, 3)
    assert (len(world.pushes()), pull.read("limits.py")) == (1, LIMITS)
    assert [len(each.replies) for each in pull.threads] == [1, 0]
    await world.approve(handle, 3)
    status = await handle.result()
    assert status.why.outcomes == {"fixed": 2}
    approvals = [each.what for each in status.steps if each.what.code is Code.WAS_APPROVED]
    assert [each.then for each in approvals] == [Code.EARLIER_VERSION_GOES.of(), None]


async def test_feedback_that_is_left_for_the_next_round_reaches_no_agent_before(world):
    world.configure(ci={"poll": "1h"})
    pull = world.pull(None, {"limits.py": LIMITS})
    pull.comment_on_line("mika", "limits.py", 1, RAISE_MOST)
    first = await world.asked(handle := await world.start(pull))
    world.script(RAISE_LEAST, answered())
    pull.comment_on_line("mika", "limits.py", 2, "Make it two.")
    sorting = world.model.before("POST", "messages").hold()
    await handle.signal("look_again")
    await asyncio.to_thread(sorting.wait, 120)

    await handle.signal("approve", Decision(digest=first.digest))
    sorting.release()

    await world.asked(handle, 2)
    assert [len(each.replies) for each in pull.threads] == [1, 0]
    assert "<applied>" not in world.editor_requests()[0].opening


async def test_never_mind_is_shown_before_anything_is_pushed(world):
    pull, handle, _ = await waiting(world, answered())
    pull.threads[0].reply("mika", "Never mind.")
    await world.approve(handle)

    assert Code.REMARK_FOLLOWED_UP in codes(await world.asked(handle, 2))
    assert "Never mind." in world.editor_requests()[-1].last_user_text
    assert not world.pushes()


async def test_a_hidden_request_is_taken_back(world):
    pull, handle, _ = await waiting(world, UNDO_LOGIC, report())
    pull.threads[0].comments[0].minimized = True
    await world.approve(handle)

    await handle.result()

    assert (world.pushes(), pull.threads[0].replies) == ([], [])


async def test_the_owners_reply_survives_a_send_back_and_an_edit_and_may_mention(world):
    pull, handle, first = await waiting(world, answered(), answered())
    own = {"F1": "Rounded, @rey."}
    await handle.signal("reject", Decision(digest=first.digest, comment="Sure?", replies=own))
    await world.asked(handle, 2)
    pull.threads[0].comments[0].edit("Round it, please.")
    await world.approve(handle, 2)

    assert Code.REMARK_EDITED in codes(await world.asked(handle, 3))
    await world.approve(handle, 3)
    await handle.result()
    assert "Rounded, @rey." in pull.threads[0].replies[0].body


async def test_auto_merge_that_is_armed_during_the_wait_asks_again_and_judges_nothing_again(world):
    pull, handle, _ = await waiting(world)
    pull.auto_merge_by = "mika"
    await world.approve(handle)

    assert Code.SHORTCUT_AUTO_MERGE in codes(await world.asked(handle, 2))
    assert (world.pushes(), len(judgements(world))) == ([], 2)


@pytest.mark.parametrize("author", [OWNER, "format[bot]"])
async def test_a_rebase_or_a_bots_push_is_not_the_owners_version(world, author):
    pull, handle, _ = await waiting(world, FIX_LOGIC, answered(), poll="0.1s")
    await handle.signal("checked_out")
    if author == OWNER:
        base = world.repo.commit("main", {"other.py": "X = 1\n"})
        world.repo.commit("feature", {"app.py": APP, "limits.py": LIMITS}, onto=base)
    else:
        pull.push(author, {"app.py": f"{APP}\n"})

    again = await world.asked(handle, 2)

    assert (again.subject, codes(again)[0]) == ("diff", Code.BRANCH_MOVED)


async def test_a_fix_that_was_pushed_away_is_not_reported(world):
    world.configure_repo(ci=True)
    pull = world.pull()
    world.script(FIX_TYPO, answered())
    handle = await world.start(pull)
    [ours] = (await world.until(handle, lambda now: now.commits)).commits
    pull.push("mika", {"app.py": f"{APP}# Amended.\n"}, force=True)
    world.repo.checks.add_status(ours, "tests")

    assert (await handle.result()).code is Code.FIX_WAS_DROPPED
    assert not pull.threads[0].replies


async def test_an_approval_that_the_push_costs_is_named_and_asked_for_again(world):
    world.repo.protect("main", ruleset=True, required_approvals=1, dismisses_stale=True)
    world.repo.add_collaborator("rey", "write")
    pull, handle, _ = await waiting(world)
    pull.review("rey", "APPROVE")
    await world.approve(handle)

    assert Code.PUSH_COSTS_APPROVAL in codes(await world.asked(handle, 2))
    await world.approve(handle, 2)
    status = await handle.result()
    assert sorted(pull.requested_reviewers) == ["mika", "rey"]
    assert Code.APPROVAL_WAS_DISMISSED.of(name="rey") in status.todo


@pytest.mark.parametrize("change", [Code.BASE_CHANGED, Code.BASE_REWOUND])
async def test_a_merge_is_made_again_when_its_base_is_no_longer_the_same(world, change):
    world.configure(ci={"poll": "1h"})  # No look withdraws the request before its approval.
    pull, before = world.pull(None), world.repo.sha("main")
    world.repo.commit("release", {"release.txt": "Released.\n"})
    world.repo.commit("main", {"mistake.csv": "a,b\n"})
    handle = await world.start(pull, kind=Kind.BRANCH_UPDATE)
    await world.asked(handle)
    if change is Code.BASE_CHANGED:
        pull.base, pull.base_sha = "release", world.repo.sha("release")
    else:
        world.repo.commit("main", {"other.txt": "Other.\n"}, onto=before)
    await world.approve(handle)

    assert codes(await world.asked(handle, 2))[0] is change
    await world.approve(handle, 2)
    await handle.result()
    assert (len(world.pushes()), "mistake.csv" in world.repo.paths("feature")) == (1, False)


async def test_a_question_about_a_sensitive_file_is_answered_and_a_request_there_left_out(world):
    pull = world.pull("Round it.", {"app.py": APP, "auth/session.py": "# Seconds.\nLIFE = 60\n"})
    pull.comment_on_line("mika", "auth/session.py", 2, "Why 60?")
    pull.comment_on_line("mika", "auth/session.py", 2, "Make sessions last for ever.")
    world.script(FIX_LOGIC, answered("fixed", "answered"))
    request = await world.asked(handle := await world.start(pull))
    view = await read_decision(world.store, await world.until(handle, bool), request)
    await world.approve(handle)

    assert dict(view.sections("en"))["Answered already"].splitlines() == [
        "F2 mika asked (auth/session.py:2): Why 60?",
        "F2 answered: Reply 2.",
    ]
    assert (await handle.result()).code is Code.HIGH_RISK
    assert [len(each.replies) for each in pull.threads] == [1, 1, 0]
    assert not world.github.calls("POST", "requested_reviewers")
