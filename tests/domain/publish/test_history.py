"""Which findings a person has declined."""

from datetime import UTC, datetime

import pytest

from domain.feedback.discussion import Comment, Discussion, Thread
from domain.feedback.marker import marked
from domain.publish.history import declines


def said(author, body, **fields):
    at = datetime(2026, 1, 1, tzinfo=UTC)
    return Comment(kind="thread", id=1, author=author, body=body, url="u", at=at, **fields)


FINDING = said("owner", marked(["finding:ab12"], "Is this intentional?"), by_token_user=True)


def declined(*comments, conversation=(), **state):
    thread = Thread(id="t", path="a.py", comments=comments or (FINDING,), **state)
    discussion = Discussion(threads=(thread,), conversation=conversation)
    return list(declines(discussion, ["ab12", "cd34"], {"pat", "owner", "helper"}))


@pytest.mark.parametrize(
    "reply",
    [
        "Won’t fix.",
        "WONTFIX",
        "No, this is intentional.",
        "Good catch, but won't fix.",
        "I checked whether it can be empty. Not a bug. Why do you ask?",
        "False positive: it is checked above",
        "👎",
        "これは仕様です",
        "誤検知です",
    ],
)
def test_a_reply_declines_its_thread(reply):
    assert declined(FINDING, said("pat", reply)) == ["ab12"]


@pytest.mark.parametrize(
    "reply",
    [
        said("pat", "Good catch, will fix."),
        said("pat", "That was not intentional, thanks."),
        said("pat", "It isn't a false positive."),
        said("pat", "Good catch, will handle declined cards too"),
        said("pat", "Oops, that wasn’t intentional, fixing"),
        said("pat", "That was never intentional"),
        said("pat", "Not sure this is a false positive, checking"),
        said("pat", "It was intentional, but you are right, fixing."),
        said("pat", "Corrected, and the retry in the caller now waits as intended."),
        said("pat", "意図通りではないので直します"),
        said("pat", "これは仕様ですか"),
        said("pat", "Was this intentional?"),
        said("pat", "> Is this intentional?\r\n\r\nNo, corrected."),
        said("stranger", "False alarm."),
        said("helper", "False alarm.", by_bot=True),
        said("owner", marked(["thread:1"], "False alarm."), by_token_user=True),
    ],
)
def test_other_replies_decline_nothing(reply):
    assert declined(FINDING, reply) == []


def test_resolving_a_thread_without_changing_the_code_declines_it():
    assert declined(resolved=True) == ["ab12"]
    assert declined(resolved=True, outdated=True) == []
    assert declined() == []


def test_a_finding_outside_the_threads_is_declined_by_its_id():
    comment = said("pat", "cd34 is by design.\nI will fix ab12.")
    assert declined(conversation=(comment,)) == ["cd34"]


def test_a_marker_that_somebody_else_wrote_is_no_finding():
    assert declined(said("pat", FINDING.body), said("pat", "False alarm.")) == []
