"""What a pull request's description shows of the author's own testing."""

import re

_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|^[ \t]*[-*] \[ \].*?$", re.MULTILINE | re.DOTALL)
_PASSED = re.compile(
    r"\b[1-9]\d* (?:(?:tests?|specs?) )?pass(?:ed|ing)\b|\bpass(?:ed)?:? +[1-9]"
    r"|^Ran [1-9]\d* tests? in .*\s+OK\b|^ok\s+\S+\s+(?:[\d.]+s|\(cached\))|\bOK \([1-9]\d* tests?"
    r"|\b[1-9]\d* (?:examples?|runs?|tests?),.* 0 failures|Tests run: [1-9]\d*, Failures: 0"
    r"|[1-9]\d* ?件.{0,6}(?:成功|パス)",
    re.IGNORECASE | re.MULTILINE,
)
_FAILED = re.compile(
    r"\b[1-9]\d* (?:(?:tests?|specs?) )?(?:fail(?:ed|ing|ures?)|errors?)\b"
    r"|\b(?:fail(?:ed|ures)?|errors)[:=] *[1-9]"
    r"|^(?:--- )?(?-i:FAIL)|[1-9]\d* ?件.{0,3}失敗",
    re.IGNORECASE | re.MULTILINE,
)
_PICTURE = re.compile(
    r"!\[[^\]\n]{0,300}\]\(\s*<?(?P<markdown>https?://[^\s)]+)"
    r"|<(?:img|video)\b[^>]{0,500}?\bsrc=[\"']?(?P<html>https?://[^\s\"'>]+)"
    r"|^\s*(?P<upload>https://\S+/user-attachments/assets/\S+)",
    re.IGNORECASE | re.MULTILINE,
)
_BADGE = re.compile(r"badge|shields\.io|\.svg\b", re.IGNORECASE)


def shows_test_results(description: str) -> bool:
    """A test runner's tally, with no failure. A template's comment or unticked box is none."""
    shown = _HIDDEN.sub("", description)
    return bool(_PASSED.search(shown)) and not _FAILED.search(shown)


def shows_screenshots(description: str) -> bool:
    addresses = ("".join(found) for found in _PICTURE.findall(_HIDDEN.sub("", description)))
    return any(not _BADGE.search(address) for address in addresses)
