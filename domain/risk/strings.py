"""Whether a changed string is a message for people that only had its spelling corrected."""

import re
from collections.abc import Sequence

from domain.risk.languages import Language
from domain.risk.layout import Piece
from domain.risk.lexing import TokenKind, Unproven, bracket_step
from domain.risk.spelling import is_japanese_respelling, is_respelling
from domain.risk.words import any_of, words

_MOST_WORDS_CHANGED = 3
_REACH = 200
_JAPANESE = "[\u3040-\u30ff\u4e00-\u9fff]"
# A word stands free. Format fields, escapes, tags, paths, flags and code in backticks do not.
_FIELD_OR_WORD = re.compile(
    r"\{[^{}]*\}+|\{[^{}]*$|^[^{}]*\}|<[^<>]*>|%\(\w*\)|(?<=.)`[^`]*`(?=.)|\\[a-z]"
    rf"|(?P<word>{_JAPANESE}+|(?:(?<=\\[nt])|(?<![^\s\"'`(]))[A-Za-z]+(?:'[a-z]+)?"
    r"(?=[.,:;!?)…]*(?:[\s\"'`]|\\n|$)))"
)
_DOUBLED = re.compile(r"\b(the|a|an|to|of|is|in|be|and|for) \1\b")
FOR_MACHINES = re.compile(
    r"""^(?:[rRbB]\w?\#*["']) | \\[dwsb] | \.[*+] | \(\? | ^\W\^ | \$[\x22'`]$ | \s--?[a-z] | && | \s\|\s
    | \b(?:SELECT|INSERT|UPDATE|DELETE|FROM|WHERE|JOIN|ORDER|GROUP|CREATE|ALTER|VALUES|AND|LIMIT)\b
    | (?i:^\W*(?:select\b.{0,500}\bfrom|insert\s+into|update\s+\S+\s+set|delete\s+from|order\s+by)\b)
    | ^\W*(?:git|npm|npx|yarn|pip|make|docker|kubectl|sudo|python\d?|go|cargo|bash|sh|rm)\s
    | ^\W*(?:Bearer|Basic)\s | \b(?:yyyy|YYYY|MMM+|HH)\b | \s[=<>]=?\s
    """,
    re.VERBOSE | re.DOTALL,
)
_SENTENCE = re.compile(
    r"[\u3040-\u309f。、]|^(?:[fFuU$]?\W+)?[A-Z][a-z]*,? +\S|[a-z][.!?:…]+ ?(?:\\n)?\W*$|[a-z]+ [a-z]+ [a-z]+"
)
# "Order Date" and "In Progress" name a column or a state, and so may any two words in a list or call.
_TITLE = re.compile(r"[\"'`]?[A-Z]\w*(?: [A-Z]\w*)+[\"'`]?")
_TWO_WORDS = re.compile(r"[\"'`]\w+ \w+[\"'`]")
_MESSAGE = any_of("""
    f?print(?:f|ln)? eprintln puts echo log(?:ger|ging)? console warn(?:ing)? info debug errorf? errors
    exception panic fatalf? raise throw write_line message msg help description summary title label
    placeholder alt text hint alert toast notice flash detail
""")
_DATA = any_of("""
    eq equals? compare strn?(?:case)?cmp contains includes? starts_?with ends_?with has prefix suffix
    index find search match(?:es)? replace(?:all)? g?sub split re regexp? reg_exp pattern compile grep
    get(?:attr|env)? setattr setdefault pop put lookup fetch keys? ids? name type kind status state
    mode role event emit on topic queue channel header url uri path file open dir sql query where
    order execute exec system popen spawn run cmd command args script eval shell class(?:name)? style
    selector strftime strptime parse hash digest sha md encode salt secret token prompt assert\\w*
    expect should value enum choices t gettext ngettext tr translate localized filter exclude columns?
    clsx classnames cn font notify schedule
""")
_COMPARISON = re.compile(
    r"[=!]=|=~|\b(?:in|is|case|when|match|assert\w*|expect|enum|like|where)\b|\b_\(", re.IGNORECASE
)
_TEST_TITLES = {"it", "test", "describe", "context"}
_SPOKEN_ATTRIBUTES = {"alt", "title", "placeholder", "label"}


def check_respelled_string(
    old: str, pieces: Sequence[Piece], index: int, language: Language, *, in_test: bool
) -> None:
    """Raise Unproven unless `pieces[index]` is prose, and `old` with a slip corrected."""
    piece = pieces[index]
    if not _only_respelled(old, piece.text):
        raise Unproven(f"a string on line {piece.line} changes in more than its spelling")
    if piece.kind is TokenKind.TEXT and not in_test:
        return
    context = _context(pieces, index)
    owners = _owners(context, piece)
    if not in_test and _is_raised(context, piece, owners):
        return
    if in_test:
        prose = bool(owners) and owners[-1] in _TEST_TITLES
    elif language.name == "html":
        prose = bool(owners) and owners[-1] in _SPOKEN_ATTRIBUTES
    elif language.name == "bash":
        # A single word may be what a function returns.
        is_printed = context[0].text in ("echo", "printf") and " " in piece.text
        prose = is_printed and not re.search(r"[|<]|>(?!&2)", _code_of(context))
    else:
        prose = language.name != "sql" and _is_message(pieces, index, context, owners)
    if not prose or FOR_MACHINES.search(old) or FOR_MACHINES.search(piece.text):
        raise Unproven(f"a string on line {piece.line} changes, and a program may depend on it")


def _only_respelled(old: str, new: str) -> bool:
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
        return is_japanese_respelling(old, new)
    is_code = any(re.search("[a-z][A-Z]|^[A-Z]{2,}$", word) for word in (old, new))
    is_brand = old.istitle() and old.lower() == new.lower() and not new.isupper()  # GitHub
    return is_brand or (not is_code and is_respelling(old, new))


def _context(pieces: Sequence[Piece], index: int) -> list[Piece]:
    """The string's own line, and the lines that open the calls and lists around it."""
    start = max(index - _REACH, 0)
    lines, depth = {pieces[index].line}, 0
    for at in range(index - 1, start - 1, -1):
        piece = pieces[at]
        depth += bracket_step(piece.kind, piece.text)
        if at == index - 1 and piece.text not in ",;{}":
            lines.add(piece.line)
        if depth > 0:
            if piece.text == "{" and pieces[at - 1].text not in ("in", "=", "("):
                break
            lines.add(piece.line)
            depth = 0
    return [piece for piece in pieces[start : index + _REACH] if piece.line in lines]


def _owners(context: list[Piece], string: Piece) -> list[str]:
    """The names that the string is passed or assigned to, outermost first.

    Neither other arguments nor calls that have ended own it: `f(type=int, help="…")`.
    """
    before = context[: context.index(string)]
    levels: list[list[str]] = [[]]
    for previous, piece, following in zip(
        [string, *before], before, [*before[1:], string], strict=False
    ):
        step = bracket_step(piece.kind, piece.text)
        if step > 0:
            levels.append([])
        elif step < 0 and levels[1:]:
            levels.pop()
            if following.text == ".":
                del levels[-1][-1:]
        elif piece.text in (",", ";") or (following.text == "=" and previous.text[-1] in "\"'}"):
            levels[-1].clear()
        takes_it = following.text in ("(", "=", ":", "!", ".") or following is string
        if takes_it and piece.kind in (TokenKind.NAME, TokenKind.KEYWORD, TokenKind.LITERAL):
            levels[-1].append(piece.text)
    return [name for level in levels for name in level]


def _is_raised(context: list[Piece], string: Piece, owners: list[str]) -> bool:
    """An exception's message is for people, whatever flags it quotes and whatever `if` leads to it."""
    before = [piece.text for piece in context[: context.index(string)]]
    return (
        bool({"raise", "throw"} & {*before[-4:]})
        and before[-1] == "("
        and any(name.endswith(("Error", "Exception")) for name in owners[-1:])
        and " " in string.text
    )


def _is_data(name: str) -> bool:
    """`find_by_text` takes data, and `status_message` does not."""
    is_lookup = name.startswith(("find ", "get by ", "filter "))
    return bool(_DATA.search(name)) and (is_lookup or not _MESSAGE.search(name))


def _code_of(context: list[Piece]) -> str:
    return "".join(
        f" {piece.text}" if piece.kind in (TokenKind.NAME, TokenKind.KEYWORD) else piece.text
        for piece in context
        if piece.kind not in (TokenKind.STRING, TokenKind.TEXT, TokenKind.LITERAL)
    )


def _is_message(
    pieces: Sequence[Piece], index: int, context: list[Piece], owners: list[str]
) -> bool:
    text = pieces[index].text
    after = [piece.text for piece in pieces[index + 1 : index + 3]] + ["", ""]
    is_index = pieces[index - 1].text == "[" and after[0] == "]"
    is_key = is_index or after[0] in (":", "=") or after[:2] == ["-", ">"]
    names = [words(name) for name in (*owners, *(after[1:2] if after[0] == "." else ()))]
    if is_key or _COMPARISON.search(_code_of(context)):
        return False
    if any(_is_data(name) for name in names):
        return False
    if any(map(_MESSAGE.search, names)):
        return bool(re.search(rf"\s|[A-Z][a-z]|{_JAPANESE}", text))
    is_listed = pieces[index - 1].text in ("(", "[", ",")
    if _TITLE.fullmatch(text) or (is_listed and text.isascii() and _TWO_WORDS.fullmatch(text)):
        return False
    return bool(_SENTENCE.search(text)) and (
        not text.isascii() or bool(re.search(r"\s|\.\.\.", text))
    )
