"""Names as words, whatever their case style."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")
# Splitting these at their capitals would hide them.
_ONE_WORD = re.compile(r"OAuth|PayPal|PayPay|OpenID|WebAuthn|2FA|2fa|[Ll]og(?:In|Out)(?![a-z])")


def words(text: str) -> str:
    """`parseJWTClaims` and `parse_jwt/claims` both give `parse jwt claims`."""
    text = _ONE_WORD.sub(lambda match: f" {match[0].lower().replace('2', 'm')} ", text)
    return " ".join(_WORD.findall(text)).lower()


def any_of(alternatives: str) -> re.Pattern[str]:
    """A pattern for whole words. Alternatives are parted by white space, and `_` is a space."""
    body = "|".join(alternatives.split()).replace("_", " ")
    return re.compile(rf"(?<![a-z])(?:{body})(?![a-z])")
