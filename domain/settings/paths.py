"""Paths of a repository, from what people type to gitignore syntax.

That syntax accepts nearly anything, and silently matches nothing with most of it.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Annotated, TypeVar

from pathspec import GitIgnoreSpec

from domain.settings.section import Command, Reading, typed
from domain.value import BadInput

_T = TypeVar("_T")
_MOST_ALTERNATIVES = 1000
_FULL_WIDTH = str.maketrans("／＊｛｝，￥¥\u3000\u00a0", "/*{},\\\\  ")
_ESCAPE = r"\\[ ,;:{}\[\]()!#|$^]"
_BRACES = re.compile(r"(?<!\\)\{([^{}]*(?<!\\),[^{}]*)\}")
_SEVERAL = (
    "holds more than one path; give each its own string, or put \\ before a separator in a name"
)
_OUTSIDE = "must start at the top of the repository, as db/ledger/ does"
_FLAWS = (
    (r"^!?$", "is empty"),
    (r"[\x00-\x1f]", "has a control character; write one path to a string, with / between folders"),
    (r"^(?:~/|\$\{?\w+\}?/|\w+:/|/(?:home|Users)/[^/]+/[^/]+/)|(?:^|/)\.\.(?:/|$)", _OUTSIDE),
    (r"(?:^| )#", "has a comment; write it outside the quotes"),
    (r"^[\"'`“‘<]|[\"`”’>]$", "has quotes of its own; leave them out"),
    (
        r"^\^|\$$|\||(?:^|/)\.[*+]|\.\*[^/]|[@!?*+]\(",
        "looks like a regular expression; write a path such as db/ledger/, *.sql or {a,b}/",
    ),
    (r"[,;、]|[/*] | [/*!@]| \./|\.\w{1,5} ", _SEVERAL),
    (r":|#L\d+", "names more than a path; leave out the line, revision or prefix"),
    (r"[{}]", "has braces with no alternatives; write {a,b}, or \\{ and \\} for a name"),
)


def _patterns(written: str, reading: Reading) -> Iterator[str]:
    visible = "".join(each for each in written if unicodedata.category(each) != "Cf")
    text = visible.translate(_FULL_WIDTH).strip(" ").rstrip()
    if "\\." in text:
        raise BadInput(
            f"{written!r} is a regular expression or a Windows path; write it with / alone"
        )
    # A backslash that escapes nothing is Windows's separator.
    text = re.sub(rf"({_ESCAPE})|\\", lambda found: found[1] or "/", text)
    for path in _alternatives(text):
        # Doubled braces are a template's folder, as in {{cookiecutter.name}}.
        bare = re.sub(rf"{_ESCAPE}|\{{\{{[^{{}}]*\}}\}}", "x", path)
        if flaw := next(
            (why for form, why in _FLAWS if re.search(form, bare.removeprefix("!") or "!")), None
        ):
            raise BadInput(f"{written!r} {flaw}")
        if reading.is_in_a_checkout(path):
            raise BadInput(f"{written!r} {_OUTSIDE}")
        pattern = "!" * path.startswith("!") + _tidied(path.removeprefix("!"))
        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error):
            raise BadInput(f"{written!r} is not in gitignore syntax") from None
        # Brackets are a choice of letters, and in many web frameworks part of a name: app/[id]/.
        yield from (pattern, re.sub(r"(?<!\\)([\[\]])", r"\\\1", pattern))


def _alternatives(text: str) -> list[str]:
    paths = [text]
    while at := next(((n, m) for n, path in enumerate(paths) if (m := _BRACES.search(path))), None):
        number, found = at
        head, tail = found.string[: found.start()], found.string[found.end() :]
        paths[number : number + 1] = [head + each.strip() + tail for each in found[1].split(",")]
        if len(paths) > _MOST_ALTERNATIVES:
            raise BadInput(f"{text!r} has too many alternatives")
    return paths


def _tidied(path: str) -> str:
    path = re.sub(r"(?:^\.(?:/|$)|/)(?:\.?/)*(?:\.$)?", "/", path)
    path = re.sub(r"\*{3,}|(?<=/)\.\.\.$", "**", path)
    # GitHub's path filters write db/**.sql for any depth. To git that is one level.
    path = re.sub(r"(?<=/)\*\*(?=[^/])", "**/*", path)
    return "**" if path == "/" else path


def _all(written: tuple[str, ...], reading: Reading) -> tuple[str, ...]:
    # A pattern may come again after a `!`, so repeats are dropped within one entry only.
    return tuple(each for entry in written for each in dict.fromkeys(_patterns(entry, reading)))


def _chosen(written: tuple[str, ...], reading: Reading) -> tuple[str, ...]:
    if (patterns := _all(written, reading)) and patterns[0].startswith("!"):
        raise BadInput(f"{written[0]!r} excepts a path, so it must follow what it is excepted from")
    return patterns


def _sensitive(written: tuple[str, ...], reading: Reading) -> tuple[str, ...]:
    """A plain space may be part of a name, or stand between two. Both readings are protected."""
    patterns: list[str] = []
    for pattern in _chosen(written, reading):
        parts = re.split(r"(?<!\\) +", pattern)
        patterns += [pattern, *parts] if parts[1:] and pattern[0] != "!" else [pattern]
    return tuple(patterns)


def _by_path(written: dict[str, _T], reading: Reading) -> dict[str, _T]:
    # The first entry that matches a path counts.
    values: dict[str, _T] = {}
    for entry, value in written.items():
        for pattern in _chosen((entry,), reading):
            values.setdefault(pattern, value)
    return values


def unmatched(patterns: Sequence[str], paths: Sequence[str]) -> list[str]:
    """The patterns that cover no file. It is enough if one reading of an entry does."""

    def readings(pattern: str) -> set[str]:
        plain = pattern.replace("\\", "")
        return {plain, *plain.split()}

    def covers_a_file(pattern: str) -> bool:
        spec = GitIgnoreSpec.from_lines([fold(pattern)])
        return any(spec.match_file(fold(path)) for path in paths)

    def fold(text: str) -> str:
        return unicodedata.normalize("NFC", text).lower()

    found = {reading for each in filter(covers_a_file, patterns) for reading in readings(each)}
    return [each for each in patterns if not (each.startswith("!") or found & readings(each))]


Paths = Annotated[tuple[str, ...], typed(_chosen)]
MorePaths = Annotated[tuple[str, ...], typed(_all)]
"""Added to a built-in list, so the first may be an exception."""
SensitivePaths = Annotated[tuple[str, ...], typed(_sensitive)]
CommandByPath = Annotated[dict[str, Command], typed(_by_path)]
