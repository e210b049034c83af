"""When a review approves."""

import pytest

from domain.ci import CiResult, Verdict
from domain.publish.approval import ApprovalFacts, Clearances, why_not_approve
from domain.publish.evidence import shows_screenshots, shows_test_results
from domain.risk.level import Assessment, Risk
from domain.settings.publish import AutoApproveSettings

CLEAN = {
    "commit": "a1",
    "whole": True,
    "complete": True,
    "unread_source": (),
    "to_fix": 0,
    "touches_frontend": True,
    "tip": "a1",
    "ready": True,
    "author": "pat",
    "token_user": "owner",
    "owner": "owner",
    "description": "",
    "objected_before": False,
    "approved_before": False,
}


def ci(verdict=Verdict.PASSED, sha="a1"):
    return CiResult(verdict=verdict, sha=sha, reason=f"it is {verdict}")


def risk(level):
    return Assessment(risk=level, reasons=("why",))


def objections(**changed):
    facts = CLEAN | {"enabled": True, "risk": risk(Risk.LOW), "ci": ci()} | changed

    def built(kind):
        return kind(**{name: facts[name] for name in kind.model_fields if name in facts})

    return why_not_approve(built(AutoApproveSettings), built(ApprovalFacts), built(Clearances))


def test_approval_is_off_by_default():
    cleared = Clearances(risk=risk(Risk.LOW), ci=ci())
    assert why_not_approve(AutoApproveSettings(), ApprovalFacts(**CLEAN), cleared) == [
        "approval is off"
    ]


@pytest.mark.parametrize(
    "changed",
    [
        {},
        {"auto_merge": True},
        {"open_remarks": 1},
        {"risk": risk(Risk.MEDIUM), "max_risk": "medium"},
        {"token_user": "toban[bot]", "owner": "mika"},
        {"evidence": ["screenshots"], "touches_frontend": False},
        {"evidence": ["screenshots", "test_results"], "description": "3 passed ![](https://a/b)"},
    ],
)
def test_a_clean_green_low_risk_pull_request_is_approved(changed):
    assert objections(**changed) == []


@pytest.mark.parametrize(
    ("changed", "objection"),
    [
        ({"whole": False}, "partial"),
        ({"complete": False}, "incomplete"),
        ({"unread_source": ("big.py",)}, "nobody read big.py"),
        ({"to_fix": 1}, "something to fix"),
        ({"objected_before": True}, "an earlier review"),
        ({"approved_before": True}, "approved before"),
        ({"auto_merge": True, "open_remarks": 1}, "auto-merge"),
        ({"changes_requested_by": ("mika",)}, "mika requested changes"),
        ({"risk": None, "ci": None, "failure": "403"}, "failed: 403"),
        ({"ready": False}, "draft"),
        ({"tip": "b2"}, "has moved"),
        ({"tip": None}, "is gone"),
        ({"author": "Owner"}, "owner's own"),
        ({"token_user": "toban[bot]", "owner": " @Pat"}, "owner's own"),
        ({"token_user": "toban[bot]", "owner": "toban[bot]"}, "TOBAN_GITHUB_OWNER"),
        ({"risk": None}, "unknown"),
        ({"risk": risk(Risk.MEDIUM)}, "risk is medium"),
        ({"risk": risk(Risk.HIGH), "max_risk": "medium"}, "risk is high"),
        ({"ci": None}, "no verdict"),
        ({"ci": ci(sha="older")}, "no verdict"),
        *(({"ci": ci(each)}, "did not pass") for each in Verdict if each is not Verdict.PASSED),
        ({"evidence": ["test_results"]}, "test results"),
        ({"evidence": ["screenshots"]}, "screenshot"),
    ],
)
def test_any_one_fact_bars_approval(changed, objection):
    [given] = objections(**changed)
    assert objection in given


@pytest.mark.parametrize(
    ("description", "shown"),
    [
        ("```\n===== 12 passed in 0.3s =====\n```", True),
        ("Tests:       40 passed, 40 total", True),
        ("test result: ok. 5 passed; 0 failed", True),
        ("Ran 3 tests in 0.001s\r\n\r\nOK", True),
        ("ok  \tshop/cart\t0.012s", True),
        ("18 examples, 0 failures", True),
        ("Tests run: 7, Failures: 0, Errors: 0", True),
        ("テスト 12件 すべて成功", True),
        ("1 failed, 11 passed", False),
        ("11 passed, 2 errors in 1s", False),
        ("ok  \tshop/cart\t0.012s\nFAIL\tshop/pay\t0.1s", False),
        ("0 passed", False),
        ("- [x] I ran the tests", False),
        ("<!-- Paste the results, such as: 12 passed -->", False),
        ("- [ ] all 12 tests passed", False),
    ],
)
def test_results_are_a_runners_tally_without_failures(description, shown):
    assert shows_test_results(description) is shown


@pytest.mark.parametrize(
    ("description", "shown"),
    [
        ("![after](https://example.test/after.png)", True),
        ('<img width="400" alt="" src="https://example.test/user-attachments/assets/1" />', True),
        ("Video:\r\nhttps://example.test/user-attachments/assets/1f2e\r\n", True),
        ("![CI](https://example.test/ci/badge.svg)", False),
        ("<!-- ![example](https://example.test/a.png) -->", False),
        ("## Screenshots\nTODO", False),
    ],
)
def test_a_screenshot_is_a_picture_that_a_reader_sees(description, shown):
    assert shows_screenshots(description) is shown
