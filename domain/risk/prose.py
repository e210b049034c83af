"""The parts of a prose file that are not prose."""

import re

from domain.risk.lexing import Unproven
from domain.risk.lines import plain
from domain.worktree.change import FileChange

_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n(.*?\n)\1\n", re.DOTALL)
_SPOKEN_KEY = re.compile(r"(?:title|description|summary|subtitle) ?[:=]")
_RUNS = re.compile(
    r"(?is:(?<!`)<script\b.*?(?:</script>|\Z))|(?i:<iframe\b.*|\]\(javascript:.*| on(?:click|load|error)=.*)"
    r"|(?m:^[ \t]*(?:\.\. (?:include|literalinclude|raw)::|include::|--8<--).*)"
)
_MDX_CODE = re.compile(r"(?m)^(?:import|export) .*(?:\n.+)*|\{[^}]*\}?|<[^\s>][^>]*>?")
_DOCTEST = re.compile(r"(?m)^[ \t]*>>> .*(?:\n(?![ \t]*```).*\S.*)*")
# A version, an address, a path or a setting, alone on its line.
_VALUE = re.compile(
    r"\s*(?!https?://)(?:\S{0,200}\w[.@/=]=?\w\S*|\d+|[\w.]+ ?[=<>~]?= ?\S+)\s*", re.ASCII
)


def compare_prose(change: FileChange) -> None:
    """Raise Unproven if what changed is read by a program."""
    old, new = plain(change.old_text), plain(change.new_text)
    if old and _settings(old) != _settings(new):
        raise Unproven("its front matter changes")
    if _RUNS.findall(old) != _RUNS.findall(new):
        raise Unproven("a script or an inclusion changes")
    if change.path.lower().endswith(".mdx") and _MDX_CODE.findall(old) != _MDX_CODE.findall(new):
        raise Unproven("an import, a component or an expression changes")
    if _DOCTEST.findall(old) != _DOCTEST.findall(new):
        raise Unproven("a doctest changes")
    if change.path.lower().endswith(".txt") and any(map(_VALUE.fullmatch, change.lines.both())):
        raise Unproven("a line changes that looks like data")


def _settings(text: str) -> list[str]:
    found = _FRONT_MATTER.match(text)
    return [line for line in found[2].split("\n") if not _SPOKEN_KEY.match(line)] if found else []
