"""What the review panel costs, and how long it takes."""

from itertools import pairwise

from benchmarks.figure import Figure, expect
from benchmarks.history import first_step, steps_of
from benchmarks.rig import open_rig
from benchmarks.samples import backend_change, mixed_change
from domain.settings.review import BUILT_IN_REVIEWERS
from simulator.model import call
from tests.support.panel import (
    REVIEWER,
    fixed,
    found,
    requests_of,
    review_request,
    seat_panel,
)
from tests.support.world import EDITOR, edit

_COST = "token equivalents"
_TOOL_TURNS = (
    call("read", file_path="shop/orders_0.py"),
    call("grep", pattern="settle_order_1"),
    call("read", file_path="shop/orders_1.py"),
)


async def first_requests(_quick):
    return await _against_uncached(backend_change(1000), ())


async def mixed_diff(_quick):
    return await _against_uncached(mixed_change(), _TOOL_TURNS)


async def second_round(_quick):
    path, files = "shop/orders_0.py", backend_change(1000)
    flawed = "".join(f"FEE_{n} = {n}\n" for n in range(9)) + "FEE = 0  # must_fix: No fee\n"
    files[path] = flawed + files[path].split("\n", 10)[10]
    corrected = "".join(f"FEE_{n} = {n + 1}\n" for n in range(10))
    async with open_rig() as rig:

        def finish_fix(_request):
            rig.model.cache.age(2 * 3600)
            return fixed()

        seat_panel(rig)
        rig.script(edit(flawed, corrected, path), finish_fix)
        await _review(rig, files, fix=True)
        calls = rig.model.answered
        fixing = [n for n, each in enumerate(calls) if EDITOR in each.request.system]
        first, second = calls[: fixing[0]], calls[fixing[-1] + 1 :]
        second = [each for each in second if "read" in each.request.tool_names]  # No risk judge.
        expect(len(first) == len(second) == 7, "a round was not six reviewers and the validator")
    return Figure(input_cost(second), input_cost(first), _COST, detail=_usages([*first, *second]))


async def panel_time(_quick):
    async with open_rig() as rig:
        rig.model.on(REVIEWER, replies=_TOOL_TURNS, then=found())
        pull = rig.pull(None, mixed_change(), author="mika")
        await rig.complete(pull, **review_request())
        rig.add_latencies()
        panel = await _panel_seconds(rig, pull)
        # All take the same turns, and this one reads every file.
        dropped = {name: {"enabled": False} for name in BUILT_IN_REVIEWERS if name != "spec"}
        rig.configure_repo(review={"reviewers": dropped})
        return Figure(panel, await _panel_seconds(rig, pull))


async def _panel_seconds(rig, pull):
    rig.model.cache.age(2 * 3600)
    steps = await steps_of(await rig.complete(pull, **review_request(again=True)))
    return first_step(steps, "merge_findings").scheduled - first_step(steps, "plan_review").ended


async def _review(rig, files, **options):
    pull = rig.pull(None, files, author="mika")
    rig.add_latencies()  # A cache entry can be read only once its writer's reply has begun.
    await rig.complete(pull, **review_request(**options))


async def _against_uncached(files, tool_turns):
    async with open_rig() as rig:
        rig.model.on(REVIEWER, replies=tool_turns, then=found())
        await _review(rig, files)
        calls = requests_of(rig, REVIEWER)
    expect(len(calls) == 6 * (len(tool_turns) + 1), f"the panel made {len(calls)} calls")
    results = [result for each in calls if each.turn for result in each.request.last_results]
    expect(not any(result.is_error for result in results), "a reviewer's tool failed")
    diffs = [_diff_tokens(each.request) for each in calls]
    whole = sum({text: n for diff in diffs for text, n in diff.items()}.values())
    expect(whole, "the requests hold no diff")
    uncached = sum(
        each.request.tokens - sum(diff.values()) + whole
        for each, diff in zip(calls, diffs, strict=True)
    )
    note = f"the diff is {whole:,} tokens"
    return Figure(input_cost(calls), uncached, _COST, note, _usages(calls))


def _diff_tokens(request):
    return {
        position.block["text"]: position.tokens - before.tokens
        for before, position in pairwise(request.prompt)
        if position.block.get("text", "").startswith("<diff")
    }


def input_cost(calls):
    """In uncached input tokens, by the API's price factors."""
    return sum(
        each.usage["input_tokens"]
        + 0.1 * each.usage["cache_read_input_tokens"]
        + 1.25 * each.usage["cache_creation"]["ephemeral_5m_input_tokens"]
        + 2 * each.usage["cache_creation"]["ephemeral_1h_input_tokens"]
        for each in calls
    )


def _usages(calls):
    return "\n".join(
        f"{each.conversation[:6]} turn {each.turn}: {each.usage['input_tokens']:6} plain, "
        f"{each.usage['cache_creation_input_tokens']:6} written, "
        f"{each.usage['cache_read_input_tokens']:6} read"
        for each in calls
    )
