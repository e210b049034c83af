"""When a review approves."""

import pytest

from domain.ci import CiResult, Verdict
from domain.publish.approval import ApprovalFacts, Clearances, why_not_approve
from domain.publish.evidence import shows_screenshots, shows_test_results
from domain.risk.level import Assessment, Risk
from domain.settings.publish import AutoApproveSettings
from domain.tasks.reason import Code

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
        Code.APPROVAL_IS_OFF.of()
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
        ({"whole": False}, Code.REVIEW_WAS_PARTIAL),
        ({"complete": False}, Code.REVIEW_NOT_FINISHED),
        ({"unread_source": ("big.py",)}, Code.SOURCE_UNREAD),
        ({"to_fix": 1}, Code.SOMETHING_TO_FIX),
        ({"objected_before": True}, Code.OBJECTED_BEFORE),
        ({"approved_before": True}, Code.APPROVED_BEFORE),
        ({"auto_merge": True, "open_remarks": 1}, Code.WOULD_AUTO_MERGE),
        ({"changes_requested_by": ("mika",)}, Code.CHANGES_REQUESTED),
        ({"risk": None, "ci": None, "failure": "403"}, Code.APPROVAL_CHECK_FAILED),
        ({"ready": False}, Code.NOT_READY),
        ({"tip": "b2"}, Code.MOVED_SINCE_REVIEW),
        ({"tip": None}, Code.HEAD_IS_GONE),
        ({"author": "Owner"}, Code.OWN_PULL_REQUEST),
        ({"token_user": "toban[bot]", "owner": " @Pat"}, Code.OWN_PULL_REQUEST),
        ({"token_user": "toban[bot]", "owner": "toban[bot]"}, Code.OWNER_UNKNOWN),
        ({"risk": None}, Code.RISK_NOT_JUDGED),
        ({"risk": risk(Risk.MEDIUM)}, Code.RISK_OVER_LIMIT),
        ({"risk": risk(Risk.HIGH), "max_risk": "medium"}, Code.RISK_OVER_LIMIT),
        ({"ci": None}, Code.NO_CI_VERDICT),
        ({"ci": ci(sha="older")}, Code.NO_CI_VERDICT),
        *(({"ci": ci(each)}, Code.CI_NOT_PASSED) for each in Verdict if each is not Verdict.PASSED),
        ({"evidence": ["test_results"]}, Code.NO_TEST_RESULTS),
        ({"evidence": ["screenshots"]}, Code.NO_SCREENSHOT),
    ],
)
def test_any_one_fact_bars_approval(changed, objection):
    [given] = objections(**changed)
    assert given.code is objection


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
