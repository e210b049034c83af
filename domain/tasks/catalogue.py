"""Reasons in words."""

from collections.abc import Mapping

from domain.slack.wording import Language
from domain.tasks import english, japanese
from domain.tasks.reason import Reason

_BY_LANGUAGE = {"en": english, "ja": japanese}
_LONGEST = 2000


def say(reason: Reason, language: Language = "en") -> str:
    if reason.as_stored:
        return reason.detail
    said = _filled(_BY_LANGUAGE[language].CATALOGUE[reason.code][0], reason, language)
    return "; ".join(filter(None, (said, reason.then)))[:_LONGEST]


def advise(reason: Reason, commands: Mapping[str, str], language: Language = "en") -> str:
    """The next step. `commands` are those of the task, by verb."""
    template = _BY_LANGUAGE[language].CATALOGUE[reason.code][1]
    return _filled(template, reason, language, **commands)


def _filled(template: str, reason: Reason, language: Language, **commands: str) -> str:
    form, names = _BY_LANGUAGE[language].TALLY
    tally = (form.format(outcome=names[k], outcome_count=n) for k, n in reason.outcomes.items())
    return template.format(
        name=reason.name,
        detail=reason.detail,
        count=reason.count,
        outcomes=", ".join(tally),
        cause=say(reason.cause, language) if reason.cause else "",
        **commands,
    )
