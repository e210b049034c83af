"""Whether a person's reply turns a finding down. In doubt it does not, and the finding stays."""

import re

_NOT_THEIR_WORDS = re.compile(r"^ {0,3}>.*?$|```.*?(?:```|\Z)", re.MULTILINE | re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|(?<=[。！？])")
_REFUSAL = re.compile(
    r"\b(?:won'?t ?fix|will not fix|false (?:alarm|positive)|not (?:an issue|a bug|a problem)"
    r"|by design|intentional|on purpose|(?:as|is|it's) intended)\b|:-1:|👎"
    r"|(?:対応しません|対応不要|修正しません|誤検知|仕様です|意図的です|意図どおり|意図通り)"
    r"(?!では|じゃ|か(?!ら)|ですか(?!ら))"
)
_DOUBT = re.compile(
    r"n't\b|\b(?:not|never|no longer|hardly|(?:is|was|did|do|does)nt|unsure|doubt|if|whether"
    r"|unless|maybe|perhaps|may|might|could|thought)\b|\bno $"
)
_PROMISE = re.compile(r"(?<!not )\bfixing\b|(?:\bwill|'ll) (?:fix|change)\b")
_WORD = re.compile(r"\b[a-z][a-z']*\b")
_WORDS_BEFORE = 6


def declining_lines(body: str) -> list[str]:
    lines = _NOT_THEIR_WORDS.sub("", body).splitlines()
    return [line for line in lines if any(map(_declines, _SENTENCE_END.split(line)))]


def _declines(sentence: str) -> bool:
    """The phrase comes early, with no doubt before it and no promise after it."""
    said = sentence.strip().casefold().replace("’", "'")
    found = _REFUSAL.search(said)
    if not found or said.endswith(("?", "？")):
        return False
    before, after = said[: found.start()], said[found.end() :]
    early = len(_WORD.findall(before)) <= _WORDS_BEFORE
    return early and not _DOUBT.search(before) and not _PROMISE.search(after)
