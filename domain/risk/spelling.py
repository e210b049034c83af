"""Whether one word is another, spelled differently."""

import re

from domain.risk.words import any_of

_MEANINGFUL = any_of("""
    no not never none nor neither nothing without cannot [a-z]+n't (?:ca|wo|do|does|did|is|are|was)nt
    non on off all any
    zero one two three four five six seven eight nine ten eleven twelve [a-z]+teen
    (?:twen|thir|for|fif|six|seven|eigh|nine)ty hundred thousand [mb]illion once twice
    min max ms [kmgt]i?b true false
""")
_NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis", "de", "ab", "a", "mis")
_OPPOSED_PREFIXES = {"in", "im", "ex", "de", "en", "dis", "un", "re", "out", "up", "pre", "post"}
_JAPANESE_MEANING = re.compile(
    r"な[いくかけ]|ません|[ずぬ不無非未否可有一二三四五六七八九十百千万億円秒分時日上下前後]"
)


def is_respelling(old: str, new: str) -> bool:
    """A slip of a letter or two, which turns no meaning around."""
    old, new = old.lower(), new.lower()
    if old.replace("'", "") == new.replace("'", ""):
        return True
    was_jumbled = len(old) > 2 and set(old) == set(new)  # "canot" already meant "cannot"
    gains_meaning = _MEANINGFUL.fullmatch(new) and not was_jumbled
    if gains_meaning or _MEANINGFUL.fullmatch(old) or _are_opposites(old, new):
        return False
    return _is_near(old, new)


def is_japanese_respelling(old: str, new: str) -> bool:
    same_meaning = _JAPANESE_MEANING.findall(old) == _JAPANESE_MEANING.findall(new)
    # One wrong kanji is a slip of conversion. Two are another word.
    kanji = [re.sub("[^\u4e00-\u9fff]", "", text) for text in (old, new)]
    return same_meaning and _within(kanji[0], kanji[1], 1) and _is_near(old, new)


def _is_near(old: str, new: str) -> bool:
    return _within(old, new, 1 if min(len(old), len(new)) <= 5 else 2)


def _are_opposites(old: str, new: str) -> bool:
    short, long = sorted((old, new), key=len)
    if any(long == prefix + short for prefix in _NEGATING_PREFIXES):
        return True
    stems = [{w.removeprefix(p) for p in _OPPOSED_PREFIXES if w.startswith(p)} for w in (old, new)]
    return bool(stems[0] & stems[1])


def _within(old: str, new: str, edits: int) -> bool:
    """Whether so many insertions, deletions, replacements or swaps of neighbours suffice."""
    same = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    if same is None:
        return abs(len(old) - len(new)) <= edits
    if not edits:
        return False
    old, new = old[same:], new[same:]
    steps = [(1, 0), (0, 1), (1, 1), *([(2, 2)] if old[:2] == new[1::-1] else [])]
    return any(_within(old[i:], new[j:], edits - 1) for i, j in steps)
