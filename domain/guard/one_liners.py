"""Code given to an interpreter. It is not parsed: its strings are read for what its calls may do."""

import re
from collections.abc import Iterator
from contextlib import suppress

from domain.guard.databases import check_calls, check_sql
from domain.guard.refusal import UNKNOWN, Opaque, hidden, push
from domain.guard.syntax import unescape

INTERPRETER = re.compile(r"(?:python|pypy|node|nodejs|deno|bun|ruby|perl|php|[gm]?awk)[\d.]*")
CODE_OPTION = re.compile(r"-[A-Za-z]{0,4}?[ceEpr]|--eval=?|--print=?|eval$")

_STRING = re.compile(r"""(['"`])((?:(?!\1)[^\\]|\\.)*+)\1?""", re.DOTALL)
_STARTS_PROGRAMS = re.compile(
    r"system|subprocess|child_process|popen|spawn|passthru|exec(?!ute)|getoutput|`", re.IGNORECASE
)
_RUNS_SQL = re.compile(
    r"\b(?:execute\w*|exec|query|run|raw|sql|do|prepare)\s*[('\"]", re.IGNORECASE
)
_SQL = re.compile(
    r"\s*(?:drop|truncate|delete|update|alter|begin|with|select|create|insert|/\*|--)",
    re.IGNORECASE,
)
_LIBRARY_PUSH = re.compile(
    r"(?:\bgit|\borigin|\bremote)(?:\([^()]{0,80}\))?\.push\(", re.IGNORECASE
)
_DECODES_AND_RUNS = re.compile(
    r"\b(?:exec|eval|system|execSync)\([^;\n]{0,60}(?:b64decode|atob|fromhex|base64)"
)


def check_code(code: str) -> Iterator[str]:
    """Refuses what the code does itself, and yields the scripts that it may hand to a shell."""
    if code.lstrip().startswith(UNKNOWN) or _DECODES_AND_RUNS.search(code):
        raise hidden("The code that the interpreter runs")
    glued = re.sub(r"""(['"])\s*+[+.]\s*+\1""", "", code)
    bare = _STRING.sub(lambda found: found[1] * 2, glued)
    strings = [unescape(found[2]) for found in _STRING.finditer(glued)]
    check_calls(_STRING.sub("0", glued))
    if _LIBRARY_PUSH.search(bare):
        raise push()
    if _RUNS_SQL.search(bare):
        for text in filter(_SQL.match, strings):
            with suppress(Opaque):
                check_sql(text)
    if _STARTS_PROGRAMS.search(bare) or "child_process" in strings or "subprocess" in strings:
        yield from strings
        # As a list of arguments, which may start at any of them.
        yield " ".join(["parallel", *("'" + text.replace("'", "'\\''") + "'" for text in strings)])
