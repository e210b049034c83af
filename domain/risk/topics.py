"""The subjects that make a change high risk, and how paths and code give them away."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from domain.risk.paths import Role, role_of
from domain.risk.words import any_of, words
from domain.settings.repository import RepoSettings
from domain.value import BadInput

PAYMENTS = "payments"
ACCESS = "authentication or authorization"
DELETION = "data deletion"

RECORDS = (
    "(?:users?|accounts?|customers?|tenants?|members?|orders?|records?|rows|data|databases?|db"
    "|tables?|buckets?|backups?|organi[sz]ations?)"
)
_PAYMENT_WORDS = """
    payments? billing invoic(?:es?|ing) refund(?:s|ed|able)? payouts? chargebacks? payroll
    stripe paypal paypay payjp braintree adyen credit_?cards? card_numbers? cvv cvc iban
    決済 課金 請求 返金 支払
"""
_ACCESS_WORDS = """
    auth[nz]? (?:un|re)?authenticat(?:e[ds]?|ion|ors?|ing) (?:un)?authori[sz](?:e[ds]?|ation|er|ing)
    oauth oidc openid saml sso ldap jwts? jsonwebtoken mfa totp webauthn passkeys? rbac acls?
    csrf xsrf passwords? passwd passphrase credentials? permissions? log(?:in|out)s? sign(?:in|out)
    sign_(?:in|out) access_control bcrypt argon scrypt pbkdf 認証 認可 権限 ログイン パスワード
"""
_DELETION_WORDS = f"""
    (?:delete|destroy|erase|wipe|purge|drop)_(?:all_|old_|expired_|inactive_|stale_)?{RECORDS}
    {RECORDS}_(?:deletion|deleter|erasure|purge) (?:hard|soft|bulk)_delete data_retention 退会
"""
_IN_PATHS = {
    PAYMENTS: any_of(f"{_PAYMENT_WORDS} pay checkout charges? wallets?"),
    ACCESS: any_of(
        f"{_ACCESS_WORDS} iam sessions_controller security_config(?:uration)? app_policies models_ability"
    ),
    DELETION: any_of(f"{_DELETION_WORDS} purge[rs]? deletions? erasure wipe gdpr 削除"),
}
_IN_CODE = {
    PAYMENTS: any_of(f"""
        {_PAYMENT_WORDS} charge_(?:card|customer|user|amount|order) (?:create|capture)_charge
        charges?_create checkout_sessions? (?:transfer|withdraw)_(?:funds|money)
        (?:def|func|function|fn)_charge gateway_(?:capture|purchase|void)
    """),
    ACCESS: any_of(f"""
        {_ACCESS_WORDS} is_(?:admin|staff|superuser|logged_in) (?:requires?|ensure|check)_admin
        admin_(?:only|required) (?:has|has_any|requires?|check|grant|revoke)_(?:roles?|perms?|access)
        has_authority roles_allowed permit_all allow_any(?:onymous)? allow_anonymous can_activate
        (?:access|refresh|bearer|session|id|csrf)_tokens? (?:verify|validate|check)_(?:token|signature)
        bearer role_admin user_roles? checkpw hashpw compare_digest session_cookies? x_api_key
        token_(?:expiry|expires?|expiration|ttl|lifetime) get_current_(?:active_)?user current_user_admin
        (?:requires?|ensure)_(?:user|owner) staff_member_required use_guards role_binding
        can_(?:access|edit|manage) (?:abort|status|status_code|exception)_40[13]
        (?:raise|status|head|response)_forbidden forbidden_(?:error|exception) access_denied
    """),
    DELETION: any_of(f"""
        {_DELETION_WORDS} (?:delete|destroy)_(?:all|many|one|by|objects?) (?:and|execute)_delete
        drop_(?:all|columns?|collection|schema) remove_(?:columns?|field) delete_model
        flush(?:all|db) rmtree rimraf remove_dir_all delete_recursively dropdb
        (?:def|func|function|fn)_(?:delete|purge) delete_(?:item|doc|document)
        remove_(?:user|account|customer)s? retention_(?:days|period) deletion_protection force_destroy
    """),
}
_ACCESS_MARKS = re.compile(r"@(?:Secured|Roles)\(")
_PAYMENT_CALLS = re.compile(r"\b[cC]harge\(")
_DELETING_CALLS = re.compile(
    r"""
    \.(?:delete|del|destroy|drop|truncate|purge)!?\(\s*\) | \.delete\(synchronize_session
    | \.(?:destroy!?|delete)(?:[ \t]*$|[ ](?:if|unless)\b) | &:(?:destroy|delete)\b
    | \bmethod\W{1,4}DELETE\b | \bkubectl[ ]delete\b | \bvolume[ ](?:rm|prune)\b
    | \b(?i:db|database|session|tx|conn|knex|orm|prisma|\w*repo|\w*repository|\w*dao|collection
        |users?|accounts?|records?|api|axios|requests|router|app|bucket|redis|objects
        |entityManager|em|store|table)(?:\.\w+)?(?:\.|->|::)(?i:delete|del|remove)\(
    | ->(?:delete|forceDelete|truncate)\(\s*\) | ::(?:destroy|truncate)\( | \.destroy\(\s*\{
    | \b[A-Z][a-z]\w*\.(?:delete|destroy)\( | \)\.Delete\( | \.RemoveRange\(
    | \bdiesel::delete\b | \bfs::remove_file\b
    | \bos\.(?:remove|unlink|removedirs|Remove|RemoveAll)\( | \bunlink(?:Sync)?\(
    | \bfs\w*(?:\.promises)?\.rm(?:dir)?(?:Sync)?\( | \bFileUtils\.rm\w*
    | \b(?:Files?|Directory)\.[dD]elete\w*\( | \.removeItem\(at
    | \brm[ \t]+(?:-\w+[ \t]+){0,3}(?:-[a-zA-Z]*[rR]|--recursive) | [ \t]--?delete\b
    | \b(?:s3|gsutil)[ \t]+r[mb]\b | \bon_?[dD]elete\W{1,4}(?:models\.)?(?i:cascade)
    | dependent:[ ]:(?:destroy|delete)
    """,
    re.VERBOSE | re.MULTILINE,
)
# A statement runs on to its end, because its WHERE clause decides what is lost.
_REST = r"(?:(?!\n[ \t]*\n|\"\"\"|'''|[\"'`][ \t]*[),])[^;]){0,400}"
_DELETING_SQL = (
    r"\bdelete\s+(?:\w+\s+)?from\s+[\w\"`\[{$%.\]}]+"
    r"(?=\s*(?:[;\"'`)]|$|where\b|using\b|as\b|\w+\s+where\b))"
    r"|(?-i:\bDELETE\s+FROM\b|\bTRUNCATE\s+[\w\"`{])|\btruncate\s+(?:table\b|\w+\s*(?:;|cascade\b))"
    r"|\bdrop\s+(?:table|database|schema|column|partition)\b|\bon\s+delete\s+cascade\b"
    r"|\balter\s+table\s+\S+\s+drop\s+(?!constraint|index)"
)
STATEMENTS = {
    DELETION: re.compile(rf"(?P<start>{_DELETING_SQL}){_REST}", re.IGNORECASE | re.MULTILINE),
    ACCESS: re.compile(
        r"(?P<start>\b(?:grant|revoke)\s+(?:all|select|insert|update|delete|usage|execute)\b"
        r"(?=[\w\s,]{0,80}\bon\b)|\b(?:create|alter|drop)\s+(?:role|policy)\s+\w+(?=\s*(?:;|on\b|with\b))"
        rf"|\brow\s+level\s+security\b){_REST}",
        re.IGNORECASE,
    ),
}
# These share a word with a topic and nothing else.
_HARMLESS = any_of("""
    permission_error permission_denied_error file_permissions? git_checkout zebra_stripe
    (?:table|row)_stripe drop_(?:down|shadow) credentials_(?:include|omit|same_origin)
""")


class Mention(NamedTuple):
    topic: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.topic} ({' '.join(self.evidence.split())[:60]})"


def topic_of_code(line: str) -> Mention | None:
    for topic, calls in (
        (DELETION, _DELETING_CALLS),
        (PAYMENTS, _PAYMENT_CALLS),
        (ACCESS, _ACCESS_MARKS),
    ):
        if match := calls.search(line):
            return Mention(topic, match[0])
    return first_mention(_IN_CODE, _HARMLESS.sub("", words(line)))


def sensitive_path_causes(path: str, repo: RepoSettings) -> Iterator[str]:
    try:
        own = GitIgnoreSpec.from_lines(map(_folded, repo.sensitive_paths))
    except ValueError as error:
        raise BadInput(f"sensitive_paths: {error}") from None
    if own.match_file(_folded(path)):
        yield "is one of the repository's sensitive paths"
    # A page about payments moves no money.
    if role_of(path) is Role.PROSE:
        return
    if mention := first_mention(_IN_PATHS, _HARMLESS.sub("", words(path))):
        yield f"its path speaks of {mention}"


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).strip().lower()


def first_mention(patterns: dict[str, re.Pattern[str]], text: str) -> Mention | None:
    for topic, pattern in patterns.items():
        if match := pattern.search(text):
            return Mention(topic, match[0])
    return None
