"""What is done when the facts behind a proposal have changed."""

import pytest

from domain.feedback.suggestions import still_holds
from domain.tasks.facts import Facts, NextStep, Pending, Present, Remark, compare
from domain.tasks.reason import Code

THEN = Facts(head="h", base="main", base_tip="b", remarks={"t": Remark(url="u", keys=("c1",))})
GO_ON, REDO, ASK_AGAIN, END = NextStep
PUSH, MERGE, ANSWERS, CLAIMS, REVIEW = Pending


def remarks(*keys, place="t"):
    return {"remarks": {place: Remark(url="u", keys=keys)}}


@pytest.mark.parametrize(
    ("pending", "changed", "step", "code"),
    [
        *((pending, {}, GO_ON, None) for pending in Pending),
        *((pending, {"obstacle": Code.CLOSED.of()}, END, Code.CLOSED) for pending in Pending),
        (PUSH, {"obstacle": Code.NO_PUSH_ACCESS.of()}, END, Code.NO_PUSH_ACCESS),
        (ANSWERS, {"obstacle": Code.NO_PUSH_ACCESS.of()}, GO_ON, None),
        (ANSWERS, {"obstacle": Code.MERGED.of()}, END, Code.MERGED),
        (CLAIMS, {"obstacle": Code.MERGED.of()}, GO_ON, None),
        (PUSH, {"head": "other"}, REDO, Code.BRANCH_MOVED),
        (ANSWERS, {"head": "other"}, GO_ON, None),
        (CLAIMS, {"head": "on top"}, GO_ON, None),
        (CLAIMS, {"head": "other", "kept_head": False}, END, Code.FIX_WAS_DROPPED),
        (MERGE, {"base_tip": "newer"}, GO_ON, None),
        (MERGE, {"base_tip": "other", "kept_base_tip": False}, REDO, Code.BASE_REWOUND),
        (MERGE, {"base": "release"}, REDO, Code.BASE_CHANGED),
        (PUSH, {"base": "release"}, ASK_AGAIN, Code.BASE_CHANGED),
        (PUSH, remarks("c1.edited"), REDO, Code.REMARK_EDITED),
        (ANSWERS, remarks("c1", "c2"), REDO, Code.REMARK_FOLLOWED_UP),
        (PUSH, {"remarks": {}}, REDO, Code.REMARK_WITHDRAWN),
        (PUSH, {"remarks": THEN.remarks | remarks("c9", place="new")["remarks"]}, GO_ON, None),
        (PUSH, {"shortcuts": (Code.SHORTCUT_AUTO_MERGE,)}, ASK_AGAIN, Code.SHORTCUT_AUTO_MERGE),
        (PUSH, {"approvers": ("rey",)}, GO_ON, None),
        (
            PUSH,
            {"approvers": ("rey",), "push_dismisses": True},
            ASK_AGAIN,
            Code.PUSH_COSTS_APPROVAL,
        ),
    ],
)
def test_each_change_has_its_next_step_and_is_named(pending, changed, step, code):
    found = compare(THEN, Present(**dict(THEN) | changed), pending)
    assert (found.next_step, [each.code for each in found.changes]) == (
        step,
        [code] if code else [],
    )


def test_after_the_push_a_changed_remark_only_loses_its_reply():
    found = compare(THEN, Present(**dict(THEN) | remarks("c1.edited")), CLAIMS)
    assert (found.next_step, found.stale) == (GO_ON, ("t",))


@pytest.mark.parametrize(
    ("now", "holds"),
    [("a\nB\nc\n", True), ("z\nB\nc\nd\n", True), ("a\nb\nc\n", False), ("a\nB\nb\n", False)],
)
def test_whether_a_suggestion_survives_later_edits(now, holds):
    assert still_holds("a\nb\nc\n", "a\nB\nc\n", now) is holds
