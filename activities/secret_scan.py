"""Looking for secrets in the lines that a change adds."""

import re
from collections.abc import Iterator, Sequence

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.filters import heuristic
from detect_secrets.plugins.base import RegexBasedDetector
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
from detect_secrets.plugins.keyword import KeywordDetector

from activities.secrets import SAMPLE_LOGIN, hide_own_secrets, redact
from domain.risk.lines import split_lines
from domain.risk.paths import is_lock_file
from domain.risk.words import any_of, words
from domain.worktree.change import FileChange

# The detectors are called directly. The library's own scan keeps its settings in a global, reads
# allow-list comments that the change itself could add, and can send what it finds to the network.
_NOISY = {"Public IP (ipv4)", "Artifactory Credentials"}
_DETECTORS: dict[str, type] = get_mapping_from_secret_type_to_class()
_SHAPES = [
    detector()
    for kind, detector in _DETECTORS.items()
    if kind not in _NOISY and RegexBasedDetector in detector.__mro__
]
_KEYWORDS = KeywordDetector()
_ENTROPY = Base64HighEntropyString()
_SECRET_NAME = any_of(
    "secrets? token passw(?:or)?d pwd credentials? (?:api|access|private)_?key bearer"
)
_ASSIGNED = re.compile(
    r"""([\w.-]{1,60})["']?\s{0,9}(?::=|=>|[:=])\s{0,9}["']?([\w+/=-]{20,})(?![\w(.])"""
)
_PLACEHOLDER = re.compile(
    r"example|dummy|sample|fake|placeholder|change_?me|your[_-]|x{4}|\*{3}|test|\$\{|\{\{|<\w+>",
    re.IGNORECASE,
)
_SAMPLE_LOGIN = re.compile(f"://{SAMPLE_LOGIN}")
_SAMPLE_KEY = re.compile(r"\bA[KS]IA[A-Z0-9]{9}EXAMPLE\b|\b[a-z_-]{3,12}[xX]{16,}\b")
_IDENTIFIER = re.compile(r"(?:[a-z]+\d{0,3}[_./-])+[a-z]*\d{0,3}|(?:[A-Z]+\d{0,3}_)+[A-Z]*\d{0,3}")
_ALLOWED = re.compile(r"pragma: ?allowlist[ -]nextline[ -]secret")
# Some detectors take quadratic time in the length of a line, so long lines go in overlapping pieces.
_PIECE, _OVERLAP = 1000, 300


def find_secrets(changes: Sequence[FileChange]) -> list[str]:
    """One entry for each added line that holds a secret: path, line and kind, never the secret."""
    return [
        f"{redact(change.path)}:{number}: {kind}"
        for change in changes
        for number, kind in _secrets_in(change)
    ]


def _secrets_in(change: FileChange) -> Iterator[tuple[int, str]]:
    lines, added = split_lines(change.new_text), change.lines.added
    guess = not is_lock_file(change.path)
    for number, line in added.items():
        if hide_own_secrets(line) != line:
            yield number, "one of Toban's own secrets"
        elif number > 1 and number - 1 not in added and _ALLOWED.search(lines[number - 2]):
            continue
        elif kind := _kind_of(line, guess):
            yield number, kind


def _kind_of(line: str, guess: bool) -> str | None:
    line = _SAMPLE_KEY.sub("", _SAMPLE_LOGIN.sub("://", line))
    for start in range(0, max(len(line) - _OVERLAP, 1), _PIECE - _OVERLAP):
        piece = line[start : start + _PIECE]
        for detector in _SHAPES:
            if any(detector.analyze_string(piece)):
                return str(detector.secret_type)
        if guess and _assigns_a_secret(piece):
            return "a value named as a secret"
    return "a token or key" if redact(line) != line else None


def _assigns_a_secret(line: str) -> bool:
    """A random-looking value counts only under a secret's name: hashes look just as random."""
    if not _SECRET_NAME.search(words(line)):
        return False
    values = [value for name, value in _ASSIGNED.findall(line) if _SECRET_NAME.search(words(name))]
    return any(map(_looks_real, [*values, *_KEYWORDS.analyze_string(line)]))


def _is_a_name(value: str) -> bool:
    in_words = sum(map(len, re.findall("[A-Za-z][a-z]{3,}", value)))
    return bool(_IDENTIFIER.fullmatch(value)) or (len(value) >= 16 and in_words > 0.7 * len(value))


def _looks_real(value: str) -> bool:
    return (
        len(value) >= 8
        and " " not in value
        and not _is_a_name(value)
        and bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
        and _ENTROPY.calculate_shannon_entropy(value) >= 2.5
        and not _PLACEHOLDER.search(value)
        and not heuristic.is_sequential_string(value)
        and not heuristic.is_templated_secret(value)
    )
