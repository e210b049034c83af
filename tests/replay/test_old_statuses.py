"""Ended tasks of the first format still open."""

import pytest

from activities.tasks import status_from
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.tasks.task_text import next_step_of


@pytest.mark.parametrize(
    ("status", "reason", "code"),
    [
        ("skipped", "rejected by mika", Code.REJECTED),
        ("skipped", "high risk: payments", Code.HIGH_RISK),
        ("skipped", "GitHub said that it was cancelled", Code.FAILED),
        ("completed", "2 fixed, 1 for owner", Code.ANSWERED),
    ],
)
def test_an_ending_of_format_v1_is_understood_and_keeps_its_words(status, reason, code):
    stored = {"id": "t", "kind": "change", "scope": "s", "status": status, "reason": reason}
    opened = status_from(stored)
    assert (opened.code, opened.reason, say(opened.why)) == (code, reason, reason)


def test_what_it_left_to_its_owner_is_still_said():
    stored = {"id": "t", "kind": "change", "scope": "s", "status": "completed"}
    opened = status_from(stored | {"reason": "1 for owner", "next_step": "Decide on F1."})
    assert next_step_of(opened) == "Decide on F1."
