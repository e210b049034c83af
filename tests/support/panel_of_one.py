"""A panel cut down to one reviewer, for tests of what happens around a review."""

import json
import re

from domain.settings.review import BUILT_IN_REVIEWERS
from simulator.model import call

REVIEWER = "You are one member of a panel"
VALIDATOR = "You test the findings of a code review"


def claim(title, line, evidence, **fields):
    defaults = {"path": "app.py", "reason": f"Because {title}", "fix": "Fix it."}
    defaults |= {"category": "logic", "grade": "must_fix", "design_decision": False}
    return (
        defaults | {"title": title, "line": line, "end_line": line, "evidence": evidence} | fields
    )


def seat_one_reviewer(world, *claims, **outside):
    """The validator drops what has "noise" in its title. `outside` adds reviewers by name."""
    reviewers = {name: {"enabled": name == "spec"} for name in BUILT_IN_REVIEWERS}
    world.configure_repo(review={"reviewers": reviewers | outside})
    world.model.on(REVIEWER, then=call("report", findings=list(claims)))
    world.model.on(VALIDATOR, then=_verdicts)


def printing(*claims):
    """The settings of an outside reviewer that reports these."""
    return {"command": ["echo", json.dumps({"findings": claims})], "network": False}


def _verdicts(request):
    batch = request.last_user_text.rpartition("<findings>")[2]
    _, *parts = re.split(r"\b(F\d+)\b", batch)
    verdicts = [
        {"id": label, "reason": "Checked.", "verdict": "drop" if "noise" in text else "keep"}
        for label, text in zip(parts[::2], parts[1::2], strict=True)
    ]
    return call("report", verdicts=verdicts)
