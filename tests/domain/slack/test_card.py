import re
from datetime import UTC, datetime

import pytest

from domain.slack.blocks import rich_texts
from domain.slack.card import ButtonValue, Card, CardEnding, CardOutcome
from domain.slack.notices import ending_notice
from domain.slack.wording import Words
from domain.tasks.task import ApprovalRequest, Decision, Kind, Status, TaskStatus
from simulator.slack.blocks import check_blocks
from tests.support.remote import buttons, shown

STATUS = TaskStatus(id="change/a/b/c", kind=Kind.CHANGE, scope="s", title="Fix __init__ *now*")
REQUEST = ApprovalRequest(
    digest="abc", number=1, reasons=("x" * 9000,), expires_at=datetime(2030, 1, 2, tzinfo=UTC)
)


def blocks_of(diff, **fields):
    fields = {"id": "card", "status": STATUS, "request": REQUEST, "language": "en"} | fields
    blocks = Card(**fields).blocks(diff)
    check_blocks(blocks)
    return blocks


@pytest.mark.parametrize(
    ("diff", "said", "asks_again"),
    [
        ("-a\r\n+```*b*\t<c>\r\n", "-a\n+```*b*\t<c>\nIn a terminal", False),
        ("+123456789\n" * 1000, "+123456789\nThe diff is cut: 545 of 1000 lines", True),
        ("+" * 7000, "The diff is cut: 0 of 1 lines", True),
        (None, "The diff cannot be shown here", True),
    ],
    ids=["whole", "long", "one long line", "missing"],
)
def test_a_diff_is_shown_whole_or_the_card_says_so_and_asks_again(diff, said, asks_again):
    blocks = blocks_of(diff)
    approve, reject = buttons(blocks)
    assert said in shown(blocks)
    assert ("confirm" in approve) is asks_again
    assert ButtonValue.model_validate_json(reject["value"]) == ButtonValue(
        card="card", digest="abc"
    )


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("ending", CardEnding)
def test_an_outcome_replaces_the_buttons(ending, language):
    outcome = CardOutcome(ending=ending, decision=Decision(by="a_b_", comment="# Why"))
    blocks = blocks_of("+a", outcome=outcome, language=language)
    assert not buttons(blocks)
    for words in (Words[ending.name].say(language), "a_b_", "# Why", "+a"):
        assert words in shown(blocks)


def test_only_a_task_that_needs_its_owner_gets_a_notice():
    done = STATUS.model_copy(update={"status": Status.COMPLETED, "reason": "1 fixed"})
    assert ending_notice(done, "en") is None
    recovered = {"kind": Kind.ALERT_TRIAGE, "status": Status.SKIPPED, "reason": "cancelled"}
    assert ending_notice(STATUS.model_copy(update=recovered), "en") is None
    left = done.model_copy(update={"next_step": "See *a*: `toban fix a/b#1`"})
    assert shown(rich_texts(ending_notice(left, "en"))).splitlines() == [
        "Completed, with something left for you: Fix __init__ *now*",
        "Task: change/a/b/c",
        "Reason: 1 fixed",
        "Next step: See *a*: toban fix a/b#1",
        "Cost: $0.00",
    ]


@pytest.mark.parametrize("words", Words)
def test_every_wording_has_japanese_with_the_same_blanks(words):
    english, japanese = words.value
    assert not japanese.isascii()
    assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", japanese))


@pytest.mark.parametrize(
    ("english", "japanese"),
    [
        ("2 fixed, 1 for owner", "修正 2 件, 要判断 1 件"),
        ("rejected by mika", "mika が却下しました"),
        ("GitHub said that it was cancelled", "GitHub said that it was cancelled"),
    ],
)
def test_tobans_phrases_are_translated_and_other_words_stay(english, japanese):
    assert translated(english, "ja") == japanese
    assert translated(english, "en") == english
