"""Endings and waits in words."""

import re
from string import Formatter

import pytest

from domain.feedback.items import Outcome
from domain.tasks import english, japanese
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason
from domain.tasks.task import Kind, TaskStatus
from domain.tasks.task_text import explained, next_step_of


def arguments(texts):
    return {name for text in texts for _, name, _, _ in Formatter().parse(text) if name}


@pytest.mark.parametrize("code", Code)
def test_every_code_has_both_languages_and_a_next_step(code):
    why = Reason(code=code, name="N", detail="D", outcomes={Outcome.FIXED: 1})
    status = explained(TaskStatus(id="t", kind=Kind.CHANGE, scope="s"), why, why)
    assert say(why)
    assert status.next_step
    assert re.search("[ぁ-んァ-ン一-龠]", say(why, "ja") + next_step_of(status, "ja"))
    assert arguments(english.CATALOGUE[code]) == arguments(japanese.CATALOGUE[code])


def test_other_peoples_words_stay_as_they_are():
    assert (
        say(Reason(code=Code.FAILED, detail="{name} was cancelled"), "ja") == "{name} was cancelled"
    )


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
    opened = TaskStatus.model_validate(stored)
    assert (opened.code, opened.reason, say(opened.why)) == (code, reason, reason)
