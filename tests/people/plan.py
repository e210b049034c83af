"""What people will do in one sequence, drawn from its seed."""

import random
from dataclasses import dataclass

REQUESTS = {"ask_low": 3, "ask_mid": 4, "ask_high": 1, "question": 2, "suggest": 2, "remark": 1}
_ON_GITHUB = REQUESTS | {
    "edit": 4,
    "follow_up": 2,
    "never_mind": 2,
    "hide": 2,
    "resolve": 2,
    "withdraw": 2,
    "approve_pull": 2,
    "push": 3,
    "rebase": 3,
    "drop_commits": 2,
    "retarget": 2,
    "close": 1,
}
_IN_BETWEEN = {None: 16, "tell": 3, "approve": 3, "cancel": 1}
_DECISIONS = {
    "approve": 6,
    "approve_earlier": 4,
    "edit_reply": 4,
    "send_back": 2,
    "tell": 2,
    "edit_and_send_back": 1,
    "reject": 1,
    "cancel": 1,
    "approve_then_reject": 1,
}


@dataclass(frozen=True)
class Move:
    """All that happens at one moment."""

    on_github: tuple[str, ...] = ()
    owner: str | None = None
    hint: bool = False
    """The task is told to look at GitHub, as a watch would, before the owner speaks."""
    no_worker: bool = False
    red: bool = False
    """CI fails."""


def draw(seed):
    """The first requests, and for each kind of moment the moves of its first few times."""
    dice = random.Random(seed)

    def some(weights, *counts):
        return tuple(dice.choices(list(weights), list(weights.values()), k=dice.choice(counts)))

    def in_between():
        return Move(some(_ON_GITHUB, 0, 0, 0, 1, 1, 2), *some(_IN_BETWEEN, 1))

    def at_a_decision():
        done, way = some(_ON_GITHUB, 0, 1, 1, 2), dice.random()
        return Move(done, *some(_DECISIONS, 1), hint=bool(done) and way < 0.45, no_worker=way > 0.7)

    def during_ci():
        done, owner = some(_ON_GITHUB, 0, 1, 1, 2), some(_IN_BETWEEN, 1)
        return Move(done, *owner, no_worker=dice.random() < 0.1, red=dice.random() < 0.15)

    return some(REQUESTS | {"ask_mid": 8}, 1, 2, 2, 3), {
        "sort": [in_between()],
        "turn": [in_between(), in_between()],
        "judge": [in_between()],
        "decision": [at_a_decision(), at_a_decision()],
        "ci": [during_ci()],
    }
