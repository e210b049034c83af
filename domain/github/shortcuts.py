"""Ways in which a push can reach a shared branch before any person has looked at it."""

import re
from enum import StrEnum

_LONG_LIVED = re.compile(
    r"main|master|trunk|dev|devel|develop|development|next|integration|stable|live|gh-pages"
    r"|stag(?:e|ing)|stg|(?:pre-?)?prod(?:uction)?|prd|qa|uat|alpha|beta|canary|nightly"
    r"|(?:releases?|support|maint(?:enance)?|stable|lts|env|deploy)(?:/.+|[-_.]?v?\d[\w.-]*)?"
    r"|v?\d+(?:[.-](?:\d+|x))+(?:-(?:stable|maint(?:enance)?|branch|dev))?|v\d+",
    re.IGNORECASE,
)


class Shortcut(StrEnum):
    AUTO_MERGE = "auto_merge"
    MERGE_QUEUE = "merge_queue"
    PROTECTED_HEAD = "protected_head"
    LONG_LIVED_HEAD = "long_lived_head"
    UNKNOWN = "unknown"


def has_a_long_lived_name(branch: str) -> bool:
    return _LONG_LIVED.fullmatch(branch) is not None
