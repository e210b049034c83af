"""Whether one word or text is another, spelled differently."""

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
_MOST_WORDS_CHANGED = 3
_JAPANESE = "[\u3040-\u30ff\u4e00-\u9fff]"
# A word stands free. Format fields, escapes, tags, paths, flags and code in backticks do not.
_FIELD_OR_WORD = re.compile(
    r"\{[^{}]*\}+|\{[^{}]*$|^[^{}]*\}|<[^<>]*>|%\(\w*\)|(?<=.)`[^`]*`(?=.)|\\[a-z]"
    rf"|(?P<word>{_JAPANESE}+|(?:(?<=\\[nt])|(?<![^\s\"'`(]))[A-Za-z]+(?:'[a-z]+)?"
    r"(?=[.,:;!?)…]*(?:[\s\"'`]|\\n|$)))"
)
_DOUBLED = re.compile(r"\b(the|a|an|to|of|is|in|be|and|for) \1\b")


def only_respelled(old: str, new: str) -> bool:
    """Whether the texts differ by slips in a few free-standing words, and in nothing else."""
    (old_frame, old_words), (new_frame, new_words) = _split(old), _split(new)
    if old_frame != new_frame:
        return False
    changed = [(a, b) for a, b in zip(old_words, new_words, strict=True) if a != b]
    return len(changed) <= _MOST_WORDS_CHANGED and all(_is_slip(a, b) for a, b in changed)


def _split(text: str) -> tuple[str, list[str]]:
    """The text with its free-standing words taken out, and those words."""
    text = _DOUBLED.sub(r"\1", text)
    frame = _FIELD_OR_WORD.sub(lambda found: "\0" if found["word"] else found[0], text)
    return frame, [found["word"] for found in _FIELD_OR_WORD.finditer(text) if found["word"]]


def _is_slip(old: str, new: str) -> bool:
    if not (old + new).isascii():
        return _is_japanese_respelling(old, new)
    is_code = any(re.search("[a-z][A-Z]|^[A-Z]{2,}$", word) for word in (old, new))
    is_brand = old.istitle() and old.lower() == new.lower() and not new.isupper()  # GitHub
    return is_brand or (not is_code and is_respelling(old, new))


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


def _is_japanese_respelling(old: str, new: str) -> bool:
    same_meaning = _JAPANESE_MEANING.findall(old) == _JAPANESE_MEANING.findall(new)
    # One wrong kanji is a slip of conversion. Two are another word.
    kanji = [re.sub("[^\u4e00-\u9fff]", "", text) for text in (old, new)]
    return same_meaning and _edits(*kanji) <= 1 and _is_near(old, new)


def _is_near(old: str, new: str) -> bool:
    return _edits(old, new) <= (1 if min(len(old), len(new)) <= 5 else 2)


def _are_opposites(old: str, new: str) -> bool:
    short, long = sorted((old, new), key=len)
    if any(long == prefix + short for prefix in _NEGATING_PREFIXES):
        return True
    stems = [{w.removeprefix(p) for p in _OPPOSED_PREFIXES if w.startswith(p)} for w in (old, new)]
    return bool(stems[0] & stems[1])


def _edits(old: str, new: str) -> int:
    """How many insertions, deletions, replacements or swaps of neighbours are needed. At most 3."""
    from rapidfuzz.distance import OSA  # It is slow to load.

    return OSA.distance(old, new, score_cutoff=2)
