"""Pull requests, repositories and durations, as people type them."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.github.repository import PullRequestRef, Repository
from domain.timing.duration import format_duration, parse_duration
from domain.value import BadInput


@pytest.mark.parametrize(
    "written",
    [
        "acme/shop.js#12",
        " Acme/Shop.js#12\r\n",
        "acme/shop.js＃１２",
        "https://github.com/acme/shop.js/pull/12",
        "https://github.com/acme/shop.js/pull/12/files#diff-1",
        "github.com/acme/shop.js/pull/12?w=1",
        "<https://git.example.test/acme/shop.js/pull/12|a title>",
    ],
)
def test_every_spelling_of_a_pull_request_is_the_same_one(written):
    assert str(PullRequestRef.parse(written)) == "acme/shop.js#12"


@pytest.mark.parametrize(
    "written",
    ["", "12", "acme/shop", "acme/shop#0", "acme/..#1", "https://github.com/acme/shop/issues/12"],
)
def test_what_is_no_pull_request_is_refused(written):
    with pytest.raises(BadInput, match="not a pull request"):
        PullRequestRef.parse(written)


@pytest.mark.parametrize(
    "written",
    [
        "Acme/Shop",
        "https://github.com/acme/shop/",
        "git@github.com:acme/shop.git",
        "github.com/acme/shop",
    ],
)
def test_every_spelling_of_a_repository_is_the_same_one(written):
    assert Repository.parse(written).slug == "acme/shop"


@pytest.mark.parametrize(
    ("written", "seconds"), [("30s", 30), ("1h30m", 5400), (" 2 Days", 172800), ("５ｍ", 300)]
)
def test_durations(written, seconds):
    assert parse_duration(written).total_seconds() == seconds


@pytest.mark.parametrize("written", [30, "30", "", "-1s", "5ms", "1 month", "99999d"])
def test_an_ambiguous_duration_is_refused(written):
    with pytest.raises(BadInput):
        parse_duration(written)


@given(st.integers(0, 10**11))
def test_a_duration_survives_being_written(milliseconds):
    duration = timedelta(milliseconds=milliseconds)
    assert parse_duration(format_duration(duration)) == duration
