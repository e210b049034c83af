"""Code given to an interpreter. It is not parsed: its strings are read for what its calls may do."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from domain.guard.databases import LOOKS_DESTRUCTIVE, check_calls, check_sql
from domain.guard.refusal import UNKNOWN, Opaque, hidden, push
from domain.guard.words import unescape
from domain.guard.wrappers import ONLY_MENTION

INTERPRETER = re.compile(
    r"(?:python|pypy|node|nodejs|tsx|ts-node|deno|bun|ruby|perl|php|[gm]?awk)[\d.]*"
)
_CODE_OPTIONS = {
    "py": re.compile(r"-[bBdEiIOqsSuv]*c"),
    "php": re.compile(r"-r"),
    "perl": re.compile(r"-[\dailnpw]*[eE]"),
    "ruby": re.compile(r"-[\dailnpw]*e"),
    "": re.compile(r"-pe|-[ep]|--eval=?|--print=?|eval$"),
}
TAKES_VALUE = {"-W", "-X", "-I", "-r", "--require", "--import", "--loader"}

# Comments are matched too, because the apostrophe in one opens no string.
_STRING_OR_COMMENT = re.compile(
    r"""(?<!\S)(?:\#|//)[^\n]*|("{3}|'{3}|['"`])((?:(?!\1)[^\\]|\\.)*+)\1?""", re.DOTALL
)
_STARTS_PROGRAMS = re.compile(
    r"\bsystem\b|subprocess|child_process|popen|spawn|passthru|exec(?!ut)|getoutput", re.IGNORECASE
)
_RUNS_SQL = re.compile(
    r"(?:\b|_)(?:exec\w*|query\w*|run|raw|sql|do|prepare|statement)\s*[('\"`]", re.IGNORECASE
)
_LIBRARY_PUSH = re.compile(
    r"(?:\bgit|\borigin|\bremote|\bremotes\[[^\]]{0,80}\])(?:\([^()]{0,80}\))?\.push\(",
    re.IGNORECASE,
)
_DECODES_AND_RUNS = re.compile(
    r"\b(?:exec|eval|system|execSync)\([^;\n]{0,60}(?:b64decode|atob|fromhex|base64)"
)
_END_OF_CALL = re.compile(r"\)[ \t]*(?:[;\n]|$)")


def code_option(program: str) -> re.Pattern[str]:
    """The option by which this interpreter takes code: to Ruby, `-c` only checks a file."""
    return next(option for name, option in _CODE_OPTIONS.items() if program.startswith(name))


def check_code(program: str, code: str) -> Iterator[str]:
    """Refuses what the code does itself, and yields the scripts that it may hand to a shell."""
    if code.lstrip().startswith(UNKNOWN) or _DECODES_AND_RUNS.search(code):
        raise hidden("The code that the interpreter runs")
    glued = re.sub(r"""(['"])\s*+[+.]\s*+\1""", "", code)
    bare = _STRING_OR_COMMENT.sub(lambda found: (found[1] or "")[:1] * 2, glued)
    statements = _strings_by_statement(glued)
    strings = [text for statement in statements for text in statement]
    check_calls(bare)
    if _LIBRARY_PUSH.search(bare):
        raise push()
    if _RUNS_SQL.search(bare):
        for text in filter(LOOKS_DESTRUCTIVE.search, strings):
            with suppress(Opaque):
                check_sql(text)
    runs_backticks = "`" in bare and program.startswith(("ruby", "perl", "php", "bun"))
    if (
        runs_backticks
        or _STARTS_PROGRAMS.search(bare)
        or {"child_process", "subprocess"} & {*strings}
    ):
        for statement in statements:
            if not {"git", *ONLY_MENTION} & {*statement[:1]}:
                yield from statement
            # As the arguments of a runner, so that the program may be any of them.
            yield shlex.join(["strace", *statement])


def _strings_by_statement(code: str) -> list[list[str]]:
    statements: list[list[str]] = [[]]
    end = 0
    for found in _STRING_OR_COMMENT.finditer(code):
        if _END_OF_CALL.search(code, end, found.start()):
            statements.append([])
        if found[1]:
            statements[-1].append(unescape(found[2]))
        end = found.end()
    return statements
