"""The migration of endings and waits from format v1, which stored a sentence and no code.

These are the sentences of that format. They never change, whatever today's catalogues say.
"""

import re
from typing import Any

from domain.tasks.reason import Code, Reason

_SENTENCES = {
    r"cancelled": Code.CANCELLED,
    r"rejected": Code.REJECTED,
    r"high risk": Code.HIGH_RISK,
    r"the change adds what looks like a secret": Code.SECRET_ADDED,
    r"the agent handed the task back": Code.HANDED_BACK,
    r"the review blocks the change": Code.REVIEW_BLOCKS,
    r"the loop stopped": Code.LOOP_STOPPED,
    r"the checks still fail after \d+ tries\. (\w+)": Code.CHECKS_FAILED,
    r"CI failed \((.*)\), and the agent": Code.CI_NOT_FIXED,
    r"(?:the change is pushed, but )?CI stays red(.*)": Code.CI_STAYS_RED,
    r"the change is pushed, but CI did not pass(.*)": Code.CI_UNFINISHED,
    r"nobody approved": Code.APPROVAL_EXPIRED,
    r"nothing to change": Code.NOTHING_TO_CHANGE,
    r"no open feedback": Code.NO_FEEDBACK,
    r"CI is not red any more": Code.CI_GREEN,
    r"dry run": Code.DRY_RUN,
    r"opened ": Code.OPENED,
    r"\d+ (?:fixed|answered|declined|for owner|nothing asked)": Code.ANSWERED,
    r"(?:the task|the pull request|\S+) reached its cap": Code.CAP_REACHED,
    r"the alert recovered": Code.ALERT_RECOVERED,
    r"waits for the open task of the same name": Code.BEHIND_OPEN_TASK,
    r"new work is paused": Code.PAUSED,
}


def reason_from(sentence: str, otherwise: Code = Code.FAILED) -> Reason:
    for pattern, code in _SENTENCES.items():
        if found := re.match(pattern, sentence):
            return Reason(code=code, name="".join(found.groups()), detail=sentence, as_stored=True)
    return Reason(code=otherwise, detail=sentence, as_stored=True)


def with_why(stored: Any, sentence: str) -> Any:
    """A stored value, with the `why` that its field of this name stood for."""
    if isinstance(stored, dict) and "why" not in stored and stored.get(sentence):
        return stored | {"why": reason_from(stored[sentence])}
    return stored
