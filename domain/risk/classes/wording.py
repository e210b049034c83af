"""`wording`: only the words of a message for people change, and no code matches on them."""

import re

from tree_sitter import Node

from domain.risk.classes.atoms import Atom
from domain.risk.names import holds_name
from domain.risk.paths import FileRole, role_of
from domain.risk.reasons import Unproven
from domain.risk.spelling import only_respelled
from domain.syntax.trees import (
    CALLS,
    STRINGS,
    Source,
    ancestors,
    callee_of,
    kinds,
    part,
    text_of,
    within,
)
from domain.tasks.reason import Code

_LOGS_OR_FAILS = re.compile(
    r"(?i:(?:^|[._])(?:log(?:ger|ging)?|warnings|[ks]log|logrus)(?:\(\))?\."
    r"(?:log)?(?:debug|info(?:rmation)?|warn(?:ing)?|error|exception|critical|fatal|print|trace)(?:f|ln)?)$"
    r"|^(?:console\.(?:warn|error)|warn|raise|abort|panic!?|(?:eprintln|warn|error|info|debug)!)$"
    r"|^(?:fmt\.Errorf|errors\.(?:New|Errorf|Wrapf?))$"
    r"|(?:^|\.|::)(?=[A-Z])(?![A-Z][a-z]+[A-Z]\w*\.)(?:\w*Error|\w*Exception|\w*Warning)(?:\.new)?$"
)
# Another program may count the words of what is printed, so these are only ever respelled.
_PRINTS = re.compile(
    r"(?:print(?:f|ln)?!?|puts|echo|(?:click|typer)\.s?echo|console\.(?:log|info)"
    r"|fmt\.Print(?:f|ln)?|System\.(?:out|err)\.print(?:f|ln)?|Console\.WriteLine)"
)
_SPOKEN_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label")
_FOR_MACHINES = re.compile(
    r"""^(?:[rRbB]\w?\#*["']) | \\[dwsbt] | \.[*+] | \(\? | ^\W\^ | \$[\x22'`]$ | && | \s\|\s
    | \b(?:SELECT|INSERT|UPDATE|DELETE|FROM|WHERE|JOIN|ORDER|GROUP|CREATE|ALTER|VALUES|AND|LIMIT)\b
    | (?i:^\W*(?:select\b.{0,500}\bfrom|insert\s+into|update\s+\S+\s+set|delete\s+from|order\s+by)\b)
    | ^\W*(?:git|npm|npx|yarn|pip|make|docker|kubectl|sudo|python\d?|go|cargo|bash|sh|rm|export)\s
    | ^\w?["'`](?:::|\#\#) | \b(?:yyyy|YYYY|MMM+|HH)\b | \s[=<>]=?\s | ^\w?\W+[\w -]+:\ \S+$
    | (?i:\byou\ are\ (?:an?|the)\b | \b(?:respond|answer|reply)\ (?:only|with|in)\b)
    """,
    re.VERBOSE | re.DOTALL,
)
_TWO_WORDS = re.compile(r"[^\W\d_],? [^\W\d_{%$]|[^\W\d_],? [{%$]|[\u3040-\u309f]")
_CATALOGUE = re.compile(
    r"(?:^|/)(?:(?:locales?|i18n|translations)/.*|en(?:[-_]\w\w)?|ja|changelog)\.(?:json|ya?ml)$"
)
_FIELD = re.compile(
    r"%(?:\(\w+\)|\[\d+\])?[-+#0-9.*]*[a-zA-Z%]?|[{}]+[^{}]*\}+|[{}]|<[^<>\s]*>|\$\w+|\w+://\S+|\\[^n'\"]|\S+=\S*"
)
_SPOKEN_KEYS = kinds("help help_text epilog Short Long Usage")
_KEYS_OF_AN_ERROR = kinds("message msg detail")
_TEST_TITLES = kinds("it test describe context")
# The text of these is a value, code, or the key of a translation.
_HOLDS_NO_MESSAGE = re.compile(
    r"(?i).*(?:option|item|trans\w*|message|textarea|pre|code|script|style)"
)
_JOINS = kinds("""
    concatenated_string chained_string binary_operator binary_expression binary parenthesized_expression
    attribute argument_list arguments literal_element
""")
_ENDS_AN_ECHO = re.compile(rb" *(?:>&2)?(?: +#.*)?\n")
_CALLEE = re.compile(rb"(?:^|[^\w.>:$])\$?([\w.:]+!?)\(\s*$")
_TO_A_FILE = re.compile(r"\bfile=(?!sys\.std)")
_FORMATS = re.compile(r"\.format$|^fmt\.Sprintf$")
_MATCHING = re.compile(
    r"(?i)[=!]=|=~|\b(?:in|case|when|grep)\b|match|includ|contain|(?:starts?|ends?)_?with|has(?:prefix|suffix)"
    r"|index|find|search|equal|assert|expect|raises|throw|\bre\.|regex|\.test\(|split|filter"
)
_NAMES_A_LITERAL = re.compile(r"\s*[A-Z_a-z ]+:?= *[\"'/]")
_LITERAL = re.compile(r'"((?:\\.|[^"\\])*)"|\'((?:\\.|[^\'\\])*)\'|`([^`]*)`|/((?:\\.|[^/\\])+)/')
_SHORTEST_MATCH = 4


def _reads_as_message(literal: str) -> bool:
    """A single word may be a code, wherever it stands."""
    return bool(_TWO_WORDS.search(literal)) and not _FOR_MACHINES.search(literal)


def is_catalogue(path: str) -> bool:
    """A file whose values are all texts for people."""
    return bool(_CATALOGUE.search(path.lower()))


def is_respelled_message(path: str, old: Atom, new: Atom, source: Source) -> bool:
    node, parent = new.node, new.node.parent
    if not (parent and only_respelled(old.text, new.text)):
        return False
    if role_of(path) is FileRole.TEST:
        return source.is_understood and _receiver(node) in _TEST_TITLES
    if node.type == "text":  # A template may look the text up.
        return "{%" not in text_of(parent)
    if node.type == "jsx_text":
        return not _HOLDS_NO_MESSAGE.fullmatch(text_of(part(parent.children[0], "name")))
    if parent.type == "jsx_attribute" or source.language == "html":
        # A component can make anything of its properties.
        tag = text_of(parent.parent and part(parent.parent, "name"))
        return tag == tag.lower() and text_of(parent.children[0]) in _SPOKEN_ATTRIBUTES
    if not _reads_as_message(text_of(node)):
        return False
    if is_catalogue(path):
        return not any(within(node, part(outer, "key")) for outer in ancestors(node))
    receiver = _receiver(node) if source.is_understood else _called_with(node, source)
    return bool(_speaks(receiver) or _PRINTS.fullmatch(receiver))


def require_wording(path: str, old: Atom, new: Atom, source: Source) -> None:
    may_change = source.is_understood and role_of(path) is not FileRole.TEST
    is_prose = all(_reads_as_message(text_of(each.node)) for each in (old, new))
    same_fields = _FIELD.findall(old.text) == _FIELD.findall(new.text)
    if not (may_change and is_prose and same_fields and _speaks(_receiver(new.node))):
        raise Unproven(Code.STRING_CHANGES, line=new.line)


def _speaks(receiver: str) -> bool:
    return receiver.endswith("=") or bool(_LOGS_OR_FAILS.search(receiver))


def _called_with(string: Node, source: Source) -> str:
    """`_receiver` for a language that is not understood. The string must open the arguments."""
    before = source.data[max(string.start_byte - 200, 0) : string.start_byte].replace(b"->", b".")
    after = source.data[string.end_byte : string.end_byte + 200]
    if source.language == "bash":
        is_alone = re.search(rb"(?:^|\n)[ \t]*echo +\Z", before) and _ENDS_AN_ECHO.match(after)
        return "echo" if is_alone else ""
    follows = b"),+." if source.language == "php" else b"),+"
    found = _CALLEE.search(before)
    return found[1].decode() if found and after.lstrip()[:1] in follows else ""


def _lost_phrases(old: str, new: str) -> set[str]:
    """Three words in a row, or all if there are fewer. A pattern can hold them without quotes."""
    said = old.strip("\"'` \n.:").split()
    phrases = (" ".join(said[at : at + 3]) for at in range(max(len(said) - 2, 1)))
    return {phrase for phrase in phrases if not holds_name(new, phrase) and phrase}


def search_terms(old: str, new: str) -> set[str]:
    """Any code that matches on one of the two texts, and not on the other, holds one of these."""
    terms = _lost_phrases(old, new)
    for text, other in ((old, new), (new, old)):
        pieces = re.findall(r"\w+", text)
        pairs = (found[1] for found in re.finditer(r"(?=\b(\w+\W{1,3}\w+))", text))
        terms |= {pair for pair in pairs if pair not in other and "\n" not in pair}
        terms |= {
            f"{quote}{word}"
            for word in pieces
            if word not in other and len(word) >= _SHORTEST_MATCH
            for quote in "\"'/"
        }
    return terms


def matches_on(code: str, old: str, new: str) -> bool:
    """Whether it looks for text that is in one of the two and not in the other."""
    if any(holds_name(code, phrase) for phrase in _lost_phrases(old, new)):
        return True
    old, new = old.casefold(), new.casefold()
    for line in code.split("\n"):
        for literal in _LITERAL.findall(line) if len(line) < 2000 else ():
            whole = "".join(literal).casefold()
            if whole.strip() == new.strip("\"' "):
                continue
            pieces = (piece.strip() for piece in re.split(r"\\[a-z]|[\\^$.*+?()\[\]|\":]", whole))
            parts = [piece for piece in pieces if len(piece) >= _SHORTEST_MATCH]
            loses = any(each in old and each not in new for each in parts)
            gains = any(each in new and each not in old for each in parts)
            # A long literal, or one with a name, could be compared anywhere.
            is_kept = whole.count(" ") > 1 or _NAMES_A_LITERAL.match(line)
            if (loses and is_kept) or ((loses or gains) and _MATCHING.search(line)):
                return True
    return False


def _receiver(string: Node) -> str:
    """The function that takes it as its first text, or `key=`. Empty if anything else may get it."""
    node = string
    for outer in ancestors(string):
        if outer.type in ("keyword_argument", "pair", "keyed_element"):
            key = outer.named_children[0]
            if (name := text_of(key).strip("\"':")) not in _KEYS_OF_AN_ERROR:
                return f"{name}=" if key != node and name in _SPOKEN_KEYS else ""
        elif outer.type in ("argument_list", "arguments"):
            earlier = outer.named_children[: outer.named_children.index(node)]
            # Later arguments are values, unless the first is an error's class or a stream.
            if any(each.type in STRINGS for each in earlier) or _TO_A_FILE.search(text_of(outer)):
                return ""
        elif outer.type in CALLS:
            if not _FORMATS.search(callee := callee_of(outer)):
                return callee
        elif outer.type not in _JOINS or text_of(part(outer, "operator")) not in ("", "+", "%"):
            return ""
        node = outer
    return ""
