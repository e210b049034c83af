"""Branches that others build on, where a push lands before any person has looked at it."""

import re

_LONG_LIVED = re.compile(
    r"main|master|trunk|dev|devel|develop|development|next|integration|stable|live|gh-pages"
    r"|stag(?:e|ing)|stg|(?:pre-?)?prod(?:uction)?|prd|qa|uat|alpha|beta|canary|nightly"
    r"|(?:releases?|support|maint(?:enance)?|stable|lts|env|deploy)(?:/.+|[-_.]?v?\d[\w.-]*)?"
    r"|v?\d+(?:[.-](?:\d+|x))+(?:-(?:stable|maint(?:enance)?|branch|dev))?|v\d+",
    re.IGNORECASE,
)


def has_a_long_lived_name(branch: str) -> bool:
    return _LONG_LIVED.fullmatch(branch) is not None
