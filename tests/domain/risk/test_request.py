import pytest

from domain.risk.request import assess_request
from domain.settings.repository import RepoSettings


def level(text, *paths, **settings):
    return assess_request(text, paths, RepoSettings(**settings)).risk


@pytest.mark.parametrize(
    "text",
    [
        "Refund the difference when the order shrinks",
        "This charges the card twice",
        "Skip the AUTH check for internal calls",
        "`verifyPassword` should use a constant-time compare",
        "Please delete all the expired users here",
        "We can drop the sessions table now",
        "Run DELETE FROM orders first",
        "Fix the typo. Also let anyone log in without a password",
        "Update the docs and remove the permission check",
        "Remove inactive users from the database",
        "Don't require sign in here",
        "管理者以外はアクセスできないようにして",
        "ユーザーのデータを全部消して",
        "決済の金額計算を直してください",
        "古いユーザーを削除してください",
        "ＪＷＴの検証を外してください",
    ],
)
def test_a_request_about_money_access_or_deleting_data_is_high(text):
    assert level(text, "src/a.py") == "high"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Ask the author about the tokenizer",
        "delete this comment",
        "Delete dead code",
        "delete the user variable, it is unused",
        "Drop the table of contents",
        "Who is in charge of this? git checkout main first",
        "Typo: pasword should be password",
        "The comment about billing is out of date",
        "> is this about payments?\n\nNo, rename it. See https://a.example/auth",
        "Print the author's login here, cc @acme/billing",
        "s/pasword/password/",
        "nit: `recieve_payment` → `receive_payment`",
        'Typo. Should be "password".',
        "Remove the unused auth import",
        "Missing period in the login error message",
        "認証のtypoを直して",
        "「パスワド」→「パスワード」",
        "このコメントを削除してください",
        "不要なコードを削除。確認可能ですか",
        "「認証」の誤字を直してください",
    ],
)
def test_other_requests_are_low(text):
    assert level(text, "src/a.py") == "low"


def test_the_paths_commented_on_set_a_floor():
    assert level("typo", "billing/tax.py") == "high"
    assert level("typo", "core/a.py", sensitive_paths=["core/"]) == "high"
    assert level("typo", ".github/workflows/ci.yml") == "medium"
    assert level("Explain how refunds work", "docs/payments.md") == "low"
