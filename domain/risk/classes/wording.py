"""`wording`: only the words of a message for people change, and no code matches on them."""

import re

from tree_sitter import Node

from domain.risk.classes.atoms import Atom
from domain.risk.lexing import Unproven
from domain.risk.strings import FOR_MACHINES
from domain.syntax.trees import CALLS, STRINGS, ancestors, callee_of, kinds, part, text_of

_FIELD = re.compile(
    r"%(?:\(\w+\)|\[\d+\])?[-+#0-9.*]*[a-zA-Z%]|[{}]+[^{}]*\}+|[{}]|<[^<>\s]*>|\$\w+|\w+://\S+|\\[^n'\"]|\S+=\S*"
)
_SPEAKS = re.compile(
    r"(?i:(?:^|[._])(?:log(?:ger|ging)?|console|warnings|[ks]log|logrus)(?:\(\))?\.\w*"
    r"(?:log|debug|info|warn|error|exception|critical|fatal|print|trace|notice)\w*)$"
    r"|(?:^|\.)(?:print|puts|warn|s?echo|raise|fail|abort|panic|F?[Pp]rint(?:f|ln)?|Errorf|Wrapf?)$"
    r"|^errors\.New$|(?:Error|Exception|Warning)(?:\.new)?$"
)
_PRINTS = re.compile(r"(?:print|puts|echo|Print\w*|console\.log)$")
_SPOKEN_KEYS = kinds("help help_text epilog usage Short Long Usage")
_JOINS = kinds("""
    concatenated_string chained_string binary_operator binary_expression binary parenthesized_expression
    attribute argument_list arguments literal_element
""")
_FORMATS = re.compile(r"\.format$|^fmt\.Sprintf$")
_A_PROMPT = re.compile(r"(?i)\byou are (?:an?|the)\b|\b(?:respond|answer|reply) (?:only|with|in)\b")
_MATCHING = re.compile(
    r"(?i)[=!]=|=~|\b(?:in|case|when|grep)\b|match|includ|contain|(?:starts?|ends?)_?with|has(?:prefix|suffix)"
    r"|index|find|search|equal|assert|expect|raises|throw|\bre\.|regex|\.test\(|split|filter"
    r"|^\s*[A-Z_a-z ]+:?= *[\"'/]"
)
_LITERAL = re.compile(r'"((?:\\.|[^"\\])*)"|\'((?:\\.|[^\'\\])*)\'|`([^`]*)`|/((?:\\.|[^/\\])+)/')
_SHORTEST_MATCH = 4


def require_wording(old: Atom, new: Atom) -> None:
    whole = text_of(old.node), text_of(new.node)
    is_prose = all(re.search(r"[^\W\d_],? [^\W\d_]|[\u3040-\u9fff]", text) for text in whole)
    for_machines = any(FOR_MACHINES.search(text) or _A_PROMPT.search(text) for text in whole)
    same_fields = _FIELD.findall(old.text) == _FIELD.findall(new.text)
    if not (is_prose and same_fields and _is_spoken(new.node)) or for_machines:
        raise Unproven(f"a string on line {new.line} changes, and a program may depend on it")


def search_terms(old: str, new: str) -> set[str]:
    """Any code that matches on one of the two texts, and not on the other, holds one of these."""
    terms = set()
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
    old, new = old.casefold(), new.casefold()
    for line in code.split("\n"):
        for literal in _LITERAL.findall(line) if len(line) < 2000 else ():
            whole = "".join(literal).casefold()
            if whole.strip() == new.strip():
                continue
            pieces = (piece.strip() for piece in re.split(r"\\[a-z]|[\\^$.*+?()\[\]|]", whole))
            differs = any(len(p) >= _SHORTEST_MATCH and (p in old) != (p in new) for p in pieces)
            # A short literal counts where it is compared. A long one could be compared anywhere.
            if differs and (whole.count(" ") > 1 or _MATCHING.search(line)):
                return True
    return False


def _is_spoken(string: Node) -> bool:
    """It is the first thing that is handed to a logger, an error, a print or a help text."""
    node = string
    for outer in ancestors(string):
        if outer.type in ("keyword_argument", "pair", "keyed_element"):
            key = outer.named_children[0]
            return key != node and text_of(key).strip("\"':") in _SPOKEN_KEYS
        if outer.type in ("argument_list", "arguments"):
            earlier = outer.named_children[: outer.named_children.index(node)]
            # Later arguments are values, unless the first is an error's class or a stream.
            if any(each.type in STRINGS for each in earlier):
                return False
        elif outer.type in CALLS:
            if not _FORMATS.search(callee := callee_of(outer)):
                is_a_sentence = len(text_of(string).split()) > 2 and "\\t" not in text_of(string)
                return bool(_SPEAKS.search(callee)) and (
                    is_a_sentence or not _PRINTS.search(callee)
                )
        elif outer.type not in _JOINS or text_of(part(outer, "operator")) not in ("", "+", "%"):
            return False
        node = outer
    return False
