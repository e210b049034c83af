"""A model's words give no order to GitHub or to CI."""

import pytest

from domain.github.shortcuts import has_a_long_lived_name
from domain.text.orders import closed_by, without_orders, without_orders_or_mentions


@pytest.mark.parametrize(
    ("written", "safe"),
    [
        ("It does not fix #1.", "It does not fix issue #1."),
        ("CLOSES: #12", "CLOSES: issue #12"),
        ("resolved\n#3", "resolved issue #3"),
        ("**Fixes** GH-4", "**Fixes** issue GH-4"),
        ("fixes other/shop#7", "fixes issue other/shop#7"),
        ("Fix https://github.com/a/b/issues/7", "Fix issue https://github.com/a/b/issues/7"),
        ("Fixes #7, and fixes #8", "Fixes #7, and fixes issue #8"),
        ("The prefix #1 stays; see #2", "The prefix #1 stays; see #2"),
        ("Docs [skip ci]", "Docs (skip ci)"),
        ("[CI SKIP] [no ci] [skip actions]", "(CI SKIP) (no ci) (skip actions)"),
        ("Tidy\n\n\nskip-checks: true", "Tidy\n\n\nskip checks: true"),
        ("Tidy ***NO_CI***", "Tidy NO CI"),
        ("Use items[skip]", "Use items[skip]"),
    ],
)
def test_orders_lose_their_effect_but_for_the_issue_that_was_given(written, safe):
    assert without_orders(written, may_close={7}) == safe
    assert without_orders(safe, may_close={7}) == safe


def test_a_commit_mentions_nobody_and_keeps_addresses():
    said = without_orders_or_mentions("cc @mika, mika@example.test")
    assert "@mika" not in said
    assert "mika@example.test" in said


def test_an_instruction_gives_only_the_issues_that_it_says_to_fix():
    assert closed_by("Fix #4, unlike #5, and close other/shop#6") == {4}


@pytest.mark.parametrize("name", ["develop", "Staging", "release/2.1", "release-2.1", "3.x", "v2"])
def test_long_lived_names(name):
    assert has_a_long_lived_name(name)


@pytest.mark.parametrize(
    "name", ["feature", "develop-cart", "release-notes", "dev/mika/cart", "1234"]
)
def test_ordinary_names(name):
    assert not has_a_long_lived_name(name)
