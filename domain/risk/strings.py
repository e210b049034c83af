"""The places in which a string is known to be a message for people. Elsewhere it is a value."""

import re
from collections.abc import Sequence

from domain.risk.languages import Language
from domain.risk.layout import Piece
from domain.risk.lexing import TokenKind

LOGS_OR_FAILS = re.compile(
    r"(?i:(?:^|[._])(?:log(?:ger|ging)?|warnings|[ks]log|logrus)(?:\(\))?\."
    r"(?:log)?(?:debug|info(?:rmation)?|warn(?:ing)?|error|exception|critical|fatal|print|trace)(?:f|ln)?)$"
    r"|^(?:console\.(?:warn|error)|warn|raise|abort|panic!?|(?:eprintln|warn|error|info|debug)!)$"
    r"|^(?:fmt\.Errorf|errors\.(?:New|Errorf|Wrapf?))$"
    r"|(?:^|\.|::)(?=[A-Z])(?![A-Z][a-z]+[A-Z]\w*\.)(?:\w*Error|\w*Exception|\w*Warning)(?:\.new)?$"
)
# Another program may count the words of what is printed, so these are only ever respelled.
PRINTS = re.compile(
    r"(?:print(?:f|ln)?!?|puts|echo|(?:click|typer)\.s?echo|console\.(?:log|info)"
    r"|fmt\.Print(?:f|ln)?|System\.(?:out|err)\.print(?:f|ln)?|Console\.WriteLine)"
)
SPOKEN_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label")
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
_CALL = re.compile(r"(?:^|[^\w.>:$])\$?([\w.:]+!?)\($")
_REACH = 12


def reads_as_message(literal: str) -> bool:
    """A single word may be a code, wherever it stands."""
    return bool(_TWO_WORDS.search(literal)) and not _FOR_MACHINES.search(literal)


def is_catalogue(path: str) -> bool:
    """A file whose values are all texts for people."""
    return bool(_CATALOGUE.search(path.lower()))


def is_message(path: str, pieces: Sequence[Piece], index: int, language: Language) -> bool:
    """For a language without a grammar, by the tokens next to the string."""
    piece, before = pieces[index], pieces[max(index - _REACH, 0) : index]
    lead = "".join(each.gap + each.text for each in before).replace("->", ".")
    if language.name == "html":
        if piece.kind is TokenKind.TEXT:
            return "{%" not in piece.text  # A template may look the text up.
        return lead.endswith(tuple(f" {name}=" for name in SPOKEN_ATTRIBUTES))
    if not reads_as_message(piece.text):
        return False
    following = pieces[index + 1] if index + 1 < len(pieces) else None
    if is_catalogue(path):
        return not following or following.text != ":"
    if language.name == "bash":
        rest = "".join(each.text for each in pieces[index + 1 :] if each.line == piece.line)
        return bool(re.search(r"(?:^|\n)echo$", lead)) and rest in ("", ">&2")
    callee = found[1] if (found := _CALL.search(lead)) else ""
    is_whole = bool(following and following.text in ("),+." if language.name == "php" else "),+"))
    return is_whole and bool(LOGS_OR_FAILS.search(callee) or PRINTS.fullmatch(callee))
