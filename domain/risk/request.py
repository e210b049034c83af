"""The floor for a request, before anything is edited.

A false "high" here throws the task away, while a false "low" only costs an edit: the real diff is
judged again. So words count only where they can hardly mean anything else.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

from domain.risk.level import Assessment, Risk
from domain.risk.paths import FileRole, role_of
from domain.risk.reasons import because
from domain.risk.spelling import is_respelling
from domain.risk.topics import (
    ACCESS,
    DELETION,
    PAYMENTS,
    RECORDS,
    first_mention,
    is_exempt,
    sensitive_path_causes,
    telling_words,
    without_exempt_words,
)
from domain.risk.words import any_of
from domain.settings.repository import RepoSettings
from domain.tasks.reason import Code, Reason

_DELETE = "(?:(?:delet|purg|wip|eras)(?:e|es|ing)|destroy)"
_WHICH = "(?:the|all|any|every|these|those|their|old|stale|expired|inactive|production|of)"
_NOT_ABOUT_CODE = (
    "(?!_(?:variable|var|param|parameter|argument|arg|import|class|type|field|comment|docstring"
    "|function|method|helper|test|fixture|mock|prop|guide|manual|section|of_contents|from_the_"
    "(?:readme|docs?|log|message|output|list)|in_the_(?:readme|docs?))s?(?![a-z]))"
)
_TOPICS = {
    PAYMENTS: any_of("""
        payments? billing invoices? refund(?:s|ed|ing)? payouts? chargebacks? stripe paypal
        credit_cards? (?:double|over)_?charg(?:e[ds]?|ing) checkout_(?:flow|page|total|session)
        charg(?:e[ds]?|ing)_(?:the_|a_|their_)?(?:cards?|customers?|users?|twice)
    """),
    ACCESS: any_of("""
        auth[nz]? (?:un)?authenticat(?:e[ds]?|ion|ing) (?:un)?authori[sz](?:e[ds]?|ation|ing)
        oauth oidc saml sso jwts? mfa rbac csrf passwords? (?<!_s_)(?<!github_)log(?:in|out)
        sign_?in_(?:flow|page|check) (?:require|without|can_t|cannot)_(?:log|sign)(?:ging|ing)?_in
        returns?_40[13]
        access_control (?:access|refresh|session|bearer)_tokens? permissions?_checks?
        (?:checks?|grant|revoke|bypass)_(?:the_|their_)?(?:user_s_|user_)?permissions?
        (?:admin|role)_(?:checks?|only|rights|access) is_admin
    """),
    DELETION: any_of(f"""
        {_DELETE}(?:_{_WHICH}){{0,4}}_{RECORDS}{_NOT_ABOUT_CODE}
        (?:drop|truncate)_(?:the_)?(?:[a-z]+_)?(?:table|database|schema){_NOT_ABOUT_CODE}
        remove_(?:the_|all_)*(?:all|old|stale|expired|inactive)_{RECORDS}{_NOT_ABOUT_CODE}
        (?:data|account|user|record)_(?:deletion|erasure) hard_delete rm_rf rmtree
    """),
}
# Japanese has no spaces to split at, and SQL is known by its capitals.
_AS_WRITTEN = {
    PAYMENTS: re.compile("決済|課金|請求(?:書|額|金額|処理)|返金|支払|クレジットカード"),
    ACCESS: re.compile(
        "認証|(?<![確承])認可|権限|アクセス制御|ログイン(?!デ|タ)|ログアウト|サインイン|パスワード|管理者(?:以外|のみ|だけ)"
    ),
    DELETION: re.compile(
        r"DELETE FROM|DROP TABLE|TRUNCATE \w|"
        "(?:データ|データベース|レコード|ユーザー?|アカウント|テーブル|顧客|会員)(?:情報)?[をのは]?"
        "(?:全て|すべて|全部|全件|一括で?)?(?:削除|消去|消し|消す|破棄)|物理削除|全件削除|退会処理"
    ),
}
_ABOUT_WORDING = re.compile(
    r"\b(?:typos?|misspel\w+|spelling|spelled|spelt|grammar|wording|reword|rephrase|indent\w*"
    r"|white ?space|docstrings?|readme|changelog|documentation|docs"
    r"|(?:this|the|that|a|stale|outdated) comments?|blank lines?|punctuation"
    r"|missing (?:period|comma|space)|unused(?: \S+)? imports?|it says|did you mean|rename"
    r"|(?:error|log) (?:message|line))\b|^\W*should (?:be|read|say) [\"'`]"
    r"|タイポ|誤字|脱字|誤記|スペル|綴り|表記|文言|インデント|コメント[をのが]|ドキュメント|説明文|正しくは|が正しいです",
    re.IGNORECASE | re.ASCII,  # so that "typo" is a word in "typoです"
)
_CORRECTION = re.compile(
    r"(?=\b(\w+)[\"'`」]? ?(?:-+>|=>|→|/|should be) ?[\"'`「]?(\w+))", re.IGNORECASE
)
_CLAUSE_END = re.compile(
    r"[.!?]\s|[。\n]|\b(?:also|then)\b|ついでに|それと"
    r"|\band (?=(?:add|allow|change|delete|disable|drop|let|make|remove|skip) )",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"(?:\w+: *)?(?:why|what|where|when|which|who|how|is|are|was|were|does|do|did)\b.*\?"
    r"|.*(?:なぜ|どうして|どこ|いつ|何|どの|どう).*(?:\?|か。?)",
    re.IGNORECASE,
)
_POLITE_REQUEST = re.compile(
    r"\b(?:why not|why don't|(?:how|what) about|what if|do you mind|please|instead|possible to)\b"
    r"|ませんか|もらえ|いただけ|ください|どうですか|どうでしょう",
    re.IGNORECASE,
)
# Suggested lines, quoted replies, links and mentions hold words that the writer did not ask about.
_NOT_THE_REQUEST = re.compile(
    r"(?s:```suggestion.*?(?:```|\Z))|^[ \t]*>.*|https?://\S+|(?<!\w)@[\w/-]+(?![\w/(-])",
    re.MULTILINE,
)


def assess_request(text: str, paths: Sequence[str], repo: RepoSettings) -> Assessment:
    """Judge what reviewers ask for, and the paths that they comment on."""
    if what_it_is_about(text, None) == "question":
        # A question changes nothing. If it does after all, the diff is judged.
        return Assessment(risk=Risk.LOW)
    high = [cause for path in paths for cause in sensitive_path_causes(path, repo)]
    roles = {path: role_of(path) for path in paths}
    exempt = bool(paths) and all(is_exempt(path, repo) for path in paths)
    if set(roles.values()) != {FileRole.PROSE} and not exempt:
        high += _sensitive_words(text, repo)
    if high:
        return because(Risk.HIGH, high)
    medium = [
        Code(f"file_is_{role}").of(path=path)
        for path, role in roles.items()
        if role.always_needs_a_person
    ]
    return because(Risk.MEDIUM if medium else Risk.LOW, medium)


def _sensitive_words(text: str, repo: RepoSettings) -> Iterator[Reason]:
    text = _NOT_THE_REQUEST.sub("", unicodedata.normalize("NFKC", text))
    for clause in _CLAUSE_END.split(text):
        mention = first_mention(_TOPICS, telling_words(clause, repo)) or first_mention(
            _AS_WRITTEN, without_exempt_words(clause, repo)
        )
        if mention and not _is_about_wording(clause):
            yield mention.as_reason(Code.REQUEST_HAS_TOPIC)


def _is_about_wording(clause: str) -> bool:
    """It says so, or it only sets a slip beside its fixing: `pasword -> password`."""
    corrections = _CORRECTION.findall(clause)
    return bool(_ABOUT_WORDING.search(clause)) or any(is_respelling(*pair) for pair in corrections)


def what_it_is_about(text: str, path: str | None) -> Literal["question", "wording", "other"]:
    said = _NOT_THE_REQUEST.sub("", re.sub(r"`[^`\n]*`", "x", unicodedata.normalize("NFKC", text)))
    sentences = [
        each.strip() for each in re.split(r"(?<=[.!?])\s+|(?<=。)|\n", said) if each.strip()
    ]
    if sentences and all(
        _QUESTION.fullmatch(s) and not _POLITE_REQUEST.search(s) for s in sentences
    ):
        return "question"
    in_prose = path is not None and role_of(path) is FileRole.PROSE
    return "wording" if in_prose or _is_about_wording(text) else "other"
