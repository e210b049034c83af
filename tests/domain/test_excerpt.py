import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.text.excerpt import clip, excerpt


def noise(count, text="compiled module {} in good order"):
    return [text.format(number) for number in range(count)]


def test_a_short_log_is_whole_but_for_colours_timestamps_and_overwritten_progress():
    log = (
        "\ufeff2026-01-02T03:04:05.6789012Z \x1b[1;31mFAILED\x1b[0m 請求\r\n"
        "2026-01-02T03:04:06.0000000Z 10%\r50%\r100%\r\n"
        "2026-01-02T03:04:07.0000000Z \x1b]8;;http://x\x07  indented\x1b]8;;\x07\r\n"
    )
    assert excerpt(log) == "FAILED 請求\n100%\n  indented"


@pytest.mark.parametrize("before", [0, 1500, 3000], ids=["start", "middle", "end"])
@pytest.mark.parametrize(
    "failure",
    [
        "E       assert 41 == 42",
        "AssertionError: totals differ",
        "src/a.ts(3,1): error TS2322: wrong type",
        "error[E0308]: mismatched types",
        "--- FAIL: TestTotal (0.00s)",
        "not ok 7 - total",
        "  ● totals › adds up",
        "src/a.py:3:1: F401 unused import",
    ],
)
def test_a_failure_is_kept_wherever_it_is_and_so_is_the_end(failure, before):
    log = [*noise(before), "just before", failure, "just after", *noise(3000 - before), "the end"]
    kept = excerpt("\n".join(log), 2000)
    assert len(kept) <= 2000
    assert f"just before\n{failure}\njust after" in kept
    assert kept.endswith("the end")


@pytest.mark.parametrize(
    "chatter", ["tests/test_error_{}.py PASSED", "ConnectionError: attempt {} will be repeated"]
)
def test_lines_that_only_look_like_failures_do_not_crowd_out_the_real_one(chatter):
    log = [*noise(2000, chatter), "AssertionError: 41 != 42", *noise(2000, chatter)]
    assert "AssertionError: 41 != 42" in excerpt("\n".join(log), 2000)


def test_a_failure_inside_one_huge_line_is_kept():
    kept = excerpt(f"{'a' * 50_000} TypeError: x is undefined {'b' * 50_000} done")
    assert "TypeError: x is undefined" in kept
    assert kept.endswith("done")


def test_every_gap_says_how_many_lines_it_hides():
    lines = excerpt("\n".join([*noise(500), "error: here", *noise(500)]), 1500).split("\n")
    hidden = [int(line.split()[1]) for line in lines if line.startswith("[…")]
    assert len(hidden) == 2
    assert sum(hidden) + len(lines) - len(hidden) == 1001


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["", "ok", "error: a", "FAILED b", "x" * 90, "y" * 900]), max_size=60),
    st.integers(1, 1500),
)
def test_an_excerpt_never_passes_its_limit(lines, limit):
    assert len(excerpt("\n".join(lines), limit)) <= limit


def test_clipping_shows_that_it_cut():
    assert (clip("abcd", 4), clip("abcde", 4)) == ("abcd", "abc…")
