"""`wording`: only the words of a message for people change, and no code matches on them."""

import re

from tree_sitter import Node

from domain.risk.classes.atoms import Atom
from domain.risk.lexing import Unproven
from domain.risk.names import holds_name
from domain.risk.spelling import only_respelled
from domain.risk.strings import LOGS_OR_FAILS, PRINTS, SPOKEN_ATTRIBUTES, reads_as_message
from domain.syntax.trees import CALLS, STRINGS, ancestors, callee_of, kinds, part, text_of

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
_TO_A_FILE = re.compile(r"\bfile=(?!sys\.std)")
_FORMATS = re.compile(r"\.format$|^fmt\.Sprintf$")
_MATCHING = re.compile(
    r"(?i)[=!]=|=~|\b(?:in|case|when|grep)\b|match|includ|contain|(?:starts?|ends?)_?with|has(?:prefix|suffix)"
    r"|index|find|search|equal|assert|expect|raises|throw|\bre\.|regex|\.test\(|split|filter"
)
_NAMES_A_LITERAL = re.compile(r"\s*[A-Z_a-z ]+:?= *[\"'/]")
_LITERAL = re.compile(r'"((?:\\.|[^"\\])*)"|\'((?:\\.|[^\'\\])*)\'|`([^`]*)`|/((?:\\.|[^/\\])+)/')
_SHORTEST_MATCH = 4


def is_respelled_message(old: Atom, new: Atom, *, in_test: bool) -> bool:
    node, parent = new.node, new.node.parent
    if not (parent and only_respelled(old.text, new.text)):
        return False
    if in_test:
        return _receiver(node) in _TEST_TITLES
    if node.type == "jsx_text":
        tag = text_of(part(parent.children[0], "name"))
        return not _HOLDS_NO_MESSAGE.fullmatch(tag)
    if parent.type == "jsx_attribute":  # A component can make anything of its properties.
        is_html = parent.parent and text_of(part(parent.parent, "name")).islower()
        return bool(is_html) and text_of(parent.children[0]) in SPOKEN_ATTRIBUTES
    receiver = _receiver(node)
    return reads_as_message(text_of(node)) and bool(_speaks(receiver) or PRINTS.fullmatch(receiver))


def require_wording(old: Atom, new: Atom, *, in_test: bool) -> None:
    is_prose = all(reads_as_message(text_of(each.node)) for each in (old, new))
    same_fields = _FIELD.findall(old.text) == _FIELD.findall(new.text)
    if in_test or not (is_prose and same_fields and _speaks(_receiver(new.node))):
        raise Unproven(f"a string on line {new.line} changes, and a program may depend on it")


def _speaks(receiver: str) -> bool:
    return receiver.endswith("=") or bool(LOGS_OR_FAILS.search(receiver))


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
