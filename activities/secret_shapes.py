"""Recognising anybody's secrets in a text, by their shape or by the name that they stand under.

The time is linear in the text's length. A quick search finds a hint, and the slower patterns
look only near it.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from domain.risk.words import words


class Secret(NamedTuple):
    """A stretch of one line."""

    start: int
    end: int
    kind: str
    header: int | None = None
    """Where the key begins, if this is a line of one."""


NAMED = "a value named as a secret"
PRIVATE_KEY = "Private Key"
KEY_LINE = "a line that could be from a key"
"""Without its header a key looks like a certificate. So this is hidden, but a diff may add it."""

_SAMPLE_LOGIN = (
    r"[^/\s:@]{0,200}:(?i:pass(?:word|wd)?|secret|postgres|root|guest|[$%{<*][^/\s@]{0,200})@"
)
# Each begins with fixed text, which Python finds many times faster than an alternative or a `\b`.
_TOKENS = [
    re.compile(shape)
    for shape in (
        r"(gh[pousr]_\w{30,})",
        r"(github_pat_\w{30,})",
        r"(sk-(?<![a-z]sk-)(?:ant|proj|svcacct|admin)-[\w-]{20,})",
        r"(x(?<![a-z]x)(?:ox[a-z]|app)-[\w-]{10,})",
        r"(n(?:tn|pm)_(?=[A-Za-z0-9]{30})\w+)",
        r"(hf_[A-Za-z0-9]{34,})",
        r"(AIza[\w-]{35,})",
        r"(sk_live_\w{16,})",
        r"(eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]+)",
        rf"""://(?!{_SAMPLE_LOGIN})([^/\s:@"'`]{{0,200}}+:[^/\s@"'`]{{1,500}}+)@""",
    )
]
_SAMPLE_TOKEN = re.compile(r"A[KS]IA[A-Z0-9]{9}EXAMPLE|[a-z_-]{3,12}[xX]{16,}")
_REST_OF_TOKEN = re.compile(r"[A-Za-z0-9_-]{0,2000}")

_LONG_VALUE = r"""["'\] ]{0,9}+[:=>]{0,2}+["' ]{0,9}+[\w-]{24}"""
# For each detector of detect-secrets that is used: what the text has near a find, in lower case.
_HINTS = {
    "AWS Access Key": r"a(?:3t|bia|cca|kia|sia)\w{16}|aws.{3,50}?[a-z0-9/+]{40}",
    "Azure Storage Account access key": "accountkey=",
    "Cloudant Credentials": rf"cl(?:ou|oudant)?[_-]?(?:api)?[kpt][a-z]{{1,7}}{_LONG_VALUE}",
    "Discord Bot Token": r"\.[\w-]{6}\.[\w-]{27}",
    "GitLab Token": r"g(?:l[a-z]{2,5}-|r1348941)[\w-]{20}",
    "IBM Cloud IAM Key": rf"(?:key|pwd|password|pass|token){_LONG_VALUE}",
    "IBM COS HMAC Credentials": f"key{_LONG_VALUE}",
    "JSON Web Token": "eyj",
    "Mailchimp Access Key": r"-us\d",
    "NPM tokens": ":_authtoken=",
    "OpenAI Token": "t3blbkfj",
    "PyPI Token": "pypi-age",
    "SendGrid API Key": r"sg\.[\w-]{22}",
    "Slack Token": r"xox[a-z]-|hooks\.slack\.com",
    "SoftLayer Credentials": r"s(?:oftlayer|l[_-]{0,2}(?:api|key|pwd|pass|token))",
    "Square OAuth Secret": "sq0csp-",
    "Stripe Access Key": "k_live_",
    "Telegram Bot Token": r":(?<=\d{8}:)[\w-]{35}",
    "Twilio API Key": r"(?:ac|sk)[a-z0-9]{32}",
}
_DETECTOR_HINTS = {kind: re.compile(hint, re.ASCII) for kind, hint in _HINTS.items()}
_BEFORE, _AFTER = 250, 500

_NAME_HINT = re.compile("secret|token|pass|pwd|credential|key|bearer|basic ")
_PASSWORD_NAME = re.compile(
    r"(?:secrets?|passw(?:or)?d|pwd|passphrase|(?:db|database|key) ?pass"
    r"|(?:api|auth|service|account|db|database|priv|private|client) ?key)(?![a-z])"
)
_TOKEN_NAME = re.compile(r"(?:token|credentials?|access ?key|bearer)(?![a-z])")
_QUOTED = r"""\\?["'`](?P<quoted>(?:[^\s"'`\\]|\\(?!["'`])){8,2000}+)\\?["'`]"""
_ASSIGNMENT = (
    r"""[\w.-]{0,60}+(?:\\?["'])?\]?(?:: ?\w{1,20}(?= ?= ))?"""
    r"[ \t]{0,40}+(?:=>|[:!=]={0,2})[ \t]{0,40}+"
)
_QUOTED_VALUE = re.compile(
    rf"""(?:{_ASSIGNMENT}|[^\s"'`]{{0,60}}+[ \t]{{0,9}}(?=\S{{10,200}}?(?<=["'`]);)){_QUOTED}"""
)
_COMPARED_VALUE = re.compile(rf"{_QUOTED} ?[!=]{{2,3}} ?[\w.]*$")
_RANDOM_VALUE = re.compile(
    rf"""{_ASSIGNMENT}(?:\\?["'`])?([\w+/=-]{{20,2000}}+)(?!\(|\.\w)""", re.ASCII
)
_VARIABLE_VALUE = re.compile(
    r"""(?:PASSWORD|PASSWD|PASS|SECRET|TOKEN|KEY)=([^\s"'`\\$(){}\[\],;]{8,300}+)(?![$({\[])"""
)
_HEADER_VALUE = re.compile(r"(?i:bearer|basic) ([\w+/=-]{20,2000}+(?:\.[\w+/=-]{1,2000}+)*)")
_PLACEHOLDER = re.compile(
    r"example|dummy|sample|fake|placeholder|change_?me|your[_-]|x{4}|\*{3}|test|\$\{|\{\{|<\w+>"
    r"|^\{.*\}$|^<.*>$",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"(?:[a-z]+\d{0,3}[_./-])+[a-z]*\d{0,3}|(?:[A-Z]+\d{0,3}_)+[A-Z]*\d{0,3}")
_ALPHABET = "abcdefghijklmnopqrstuvwxyz"
_SEQUENCES = f"{_ALPHABET * 2}0123456789+/ 0123456789{_ALPHABET * 2} {'0123456789abcdef' * 4}"

_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY|PuTTY-User-Key-File-\d")
_LONGEST_KEY = 13_000
# A diff's mark, with or without a line number, is no part of the key.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])(?:\d{0,6}\+|(?<=\\)n)?+([A-Za-z0-9+/]{16,}+={0,2})")
_KEY_LINE = re.compile(
    r"(?<![A-Za-z0-9+/])(?:\d{0,6}\+)?+([A-Za-z0-9+/]{60,70}+={0,2})(?=\r?$)", re.MULTILINE
)


def find_shapes(text: str) -> Iterator[Secret]:
    """In no order. One value may be found several times."""
    lowered = text.encode("ascii", "replace").decode().lower()  # Keeps every offset.
    for secret in chain(_detected(text, lowered), _tokens(text)):
        if not _SAMPLE_TOKEN.fullmatch(text, secret.start, secret.end):
            yield secret
    yield from _private_keys(text)
    yield from _named(text, lowered)


def _tokens(text: str) -> Iterator[Secret]:
    for shape in _TOKENS:
        for found in shape.finditer(text):
            yield Secret(*found.span(1), "a token or key")


@cache
def detectors() -> dict[str, Any]:
    """Imported on first use, since that takes longer than most commands do.

    Only their patterns are used. The library's own scan keeps its settings in a global, reads
    allow-list comments that the text itself could add, and can send what it finds to the network.
    """
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    return get_mapping_from_secret_type_to_class()


def _detected(text: str, lowered: str) -> Iterator[Secret]:
    for kind, hint in _DETECTOR_HINTS.items():
        for start, end in _near(hint, lowered):
            detector = detectors()[kind]
            for found in (m for each in detector.denylist for m in each.finditer(text, start, end)):
                if kind == "JSON Web Token" and not detector.is_formally_valid(found[0]):
                    continue
                # A long group is the value. A short one is only its prefix.
                groups = (n for n, group in enumerate(found.groups(""), 1) if len(group) >= 24)
                first, last = found.span(next(groups, 0))
                if kind == "NPM tokens":  # Its pattern takes the rest of the line.
                    first = last = found.start(1)
                rest = _REST_OF_TOKEN.match(text, last)
                yield Secret(first, rest.end() if rest else last, kind)


def _near(hint: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    """The piece of its line around each hint. Some detectors take quadratic time on whole lines."""
    position = 0
    while found := hint.search(text, position):
        at = found.start()
        start = max(at - _BEFORE, 0)
        line_end = text.find("\n", at, at + _AFTER)
        yield max(start, text.rfind("\n", start, at) + 1), at + _AFTER if line_end < 0 else line_end
        position = at + _AFTER // 2 if line_end < 0 else line_end + 1


def _private_keys(text: str) -> Iterator[Secret]:
    """Line by line, since a tool or a diff may have put something before each."""
    headers = list(_KEY_HEADER.finditer(text))
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        yield Secret(*header.span(), PRIVATE_KEY)
        limit = min(following.start() if following else len(text), header.end() + _LONGEST_KEY)
        footer = text.find("END ", header.end(), limit)
        for run in _BASE64.finditer(text, header.end(), limit if footer < 0 else footer):
            if _is_encoded(run[1]):
                yield Secret(*run.span(1), PRIVATE_KEY, header.start())
    for line in _KEY_LINE.finditer(text):
        if _is_encoded(line[1]):
            yield Secret(*line.span(1), KEY_LINE)


def _is_encoded(run: str) -> bool:
    return run not in (run.lower(), run.upper()) and not _is_a_name(run)


def _named(text: str, lowered: str) -> Iterator[Secret]:
    """A random-looking value counts only under a secret's name: hashes look just as random."""
    position = 0
    while hint := _NAME_HINT.search(lowered, position):
        position = hint.end()
        for start, end in _values_named_at(text, hint.start()):
            position = max(position, end - 60)  # So that no long value is read again and again.
            if _looks_real(text[start:end]):
                yield Secret(start, end, NAMED)


def _values_named_at(text: str, at: int) -> Iterator[tuple[int, int]]:
    if found := _HEADER_VALUE.match(text, at):
        yield found.span(1)
    quoted = _QUOTED_VALUE.match(text, at)
    if not quoted and "==" in (before := text[max(at - 30, 0) : at]) and "\n" not in before[-3:]:
        quoted = _COMPARED_VALUE.search(text, max(at - 200, 0), at)
    long, variable = _RANDOM_VALUE.match(text, at), _VARIABLE_VALUE.match(text, at)
    if not (quoted or long or variable):
        return
    # The name is the word that holds the hint.
    start = re.split(r"[^\w.-]", text[max(at - 12, 0) : at])[-1]
    name = words(start + re.split(r"[^\w.-]", text[at : at + 60], maxsplit=1)[0])
    is_password = _PASSWORD_NAME.search(name)
    if quoted and is_password:
        yield quoted.span("quoted")
    if is_password or _TOKEN_NAME.search(name):
        yield from (each.span(1) for each in (long, variable) if each)


def _is_a_name(value: str) -> bool:
    in_words = sum(map(len, re.findall("[A-Za-z][a-z]{3,}", value)))
    return bool(_IDENTIFIER.fullmatch(value)) or (len(value) >= 16 and in_words > 0.7 * len(value))


def _looks_real(value: str) -> bool:
    shares = (count / len(value) for count in Counter(value).values())
    return (
        bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
        and not _is_a_name(value)
        and -sum(share * math.log2(share) for share in shares) >= 2.5
        and not _PLACEHOLDER.search(value)
        and value.lower() not in _SEQUENCES
    )
