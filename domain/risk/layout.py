"""The white space that carries meaning. A grammar forgives some that its language does not."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from domain.risk.classes.atoms import View, is_token
from domain.risk.lines import BOM
from domain.risk.reasons import Unproven
from domain.syntax.trees import COMMENTS, Source, is_docstring, text_of
from domain.tasks.reason import Code
from domain.worktree.change import FileChange


class _Layout(NamedTuple):
    wraps: tuple[str, str] | None = None
    """If set, a line break counts everywhere but after and before these characters."""
    spaces: tuple[str, str] | None = None
    """The same for a space."""
    verbatim: str = "(?!)"
    """Matches text that must stay as it is, although the grammar takes it apart."""
    line_endings_matter: bool = False


_BLANK = " \t\n"
_NOWHERE = ("", "")
_IN_BRACKETS = ("([{,;", ")]}")
# An option without a value submits its text.
_PRE = r"(?is:<(?:pre|textarea)\b.*?(?:</(?:pre|textarea)>|\Z)|<option\b(?![^>]*value=)[^>]*>[^<]*)"
_PREPROCESSOR = r"(?m:^[ \t]*#(?:\\\n|(?!/[*/]).)*)"
_LAYOUTS = {
    "javascript": _Layout(_IN_BRACKETS, verbatim=_PRE),
    "typescript": _Layout(_IN_BRACKETS, verbatim=_PRE),
    "go": _Layout(("([{,;", "}")),
    "ruby": _Layout(_IN_BRACKETS, ("([,=", ")],=")),
    "kotlin": _Layout(_IN_BRACKETS),
    "swift": _Layout(_IN_BRACKETS, ("([,:", ")],{")),
    "c": _Layout(verbatim=_PREPROCESSOR),
    "cpp": _Layout(verbatim=_PREPROCESSOR),
    "c_sharp": _Layout(verbatim=_PREPROCESSOR, line_endings_matter=True),
    "php": _Layout(verbatim=r"(?s:(?:\A|\?>).*?(?:<\?|\Z))", line_endings_matter=True),
    "lua": _Layout(_IN_BRACKETS),
    "bash": _Layout(_NOWHERE, _NOWHERE, line_endings_matter=True),
    # Some dialects join two strings across a line break, or part batches by a line that says GO.
    "sql": _Layout(verbatim=r"(?s:(\$\w*\$).*?(?:\1|\Z))|'\s+'|(?im:^\s*go$)"),
    # A block scalar can keep the blank lines after it, or count its indentation from its key's.
    "yaml": _Layout(("[{,", "]}"), ("[{,", "]},"), r"(?s:\s[|>](?:\+|-?\d).*)"),
    "toml": _Layout(("[,", "]")),
    "html": _Layout(_NOWHERE, _NOWHERE, _PRE),
    "css": _Layout(spaces=("{};,:>(", "{};,>)"), verbatim=r"url\([^)\n]{0,500}\)"),
}
# Characters that become another token when the space between them goes.
_MERGES = re.compile(
    r"""[\w$@#\\'"`]{2}|\d\.|\.\d|[-+*/%&|^=!<>:~?.]=|([-+*/&|<>:.?!#])\1"""
    r"|[-=|<?]>|<[-?]|/\*|\*/|\?[.:\[]|[=!]~|&\^|\\.|.\\|#[\[!]"
)
_LONG_LINE = re.compile(r"(?m)^.{5001}")


def require_same_layout(before: View, after: View) -> None:
    """Of two trees with the same atoms. Raise Unproven unless only idle white space differs."""
    layout = _LAYOUTS.get(after.source.language, _Layout())
    old, new = (view.source.data.decode() for view in (before, after))
    if _LONG_LINE.search(new):  # Minified code is made by a tool.
        raise Unproven(Code.LINE_TOO_LONG)
    held = [[found[0] for found in re.finditer(layout.verbatim, text)] for text in (old, new)]
    if held[0] != held[1]:
        raise Unproven(Code.LITERAL_BLOCK_CHANGES)
    if before.form != after.form:
        raise Unproven(Code.PUNCTUATION_CHANGES)
    old_gaps, new_gaps = (dict(_gaps(view.source, layout)) for view in (before, after))
    if differing := old_gaps.keys() ^ new_gaps.keys():
        raise Unproven(Code.WHITE_SPACE_CHANGES, line=(old_gaps | new_gaps)[min(differing)])


def require_same_encoding(change: FileChange, language: str) -> None:
    old, new = change.old_text, change.new_text
    if old.startswith(BOM) != new.startswith(BOM):
        raise Unproven(Code.BOM_CHANGES)
    endings = [set(re.findall(r"\r?\n", text)) for text in (old, new)]
    matter = _LAYOUTS.get(language, _Layout()).line_endings_matter or new.startswith("#!")
    if matter and all(endings) and endings[0] != endings[1]:
        raise Unproven(Code.LINE_ENDINGS_CHANGE)


def _gaps(source: Source, layout: _Layout) -> Iterator[tuple[tuple[int, str], int]]:
    """For each token: its number, what the white space before it means, and its line."""
    count, end, brackets, space, previous, indents = 0, 0, 0, "\n", "", [""]
    for token in _tokens(source):
        text = text_of(token)
        body = text.strip(_BLANK)
        space += source.data[end : token.start_byte].decode()
        end = token.end_byte
        if token.type in COMMENTS or not body:
            space += "\n" * ("\n" in text)
            continue
        if source.language == "python" and "\n" in space and not brackets:
            meaning = _indentation(indents, space.rpartition("\n")[2])
        else:
            meaning = _meaning(previous, space, body[0], layout)
        yield (count, meaning), token.start_point[0] + 1
        # A docstring shares its number with the next token. So it leaves no trace if it is in line.
        count += not is_docstring(token, source)
        brackets += (token.type in ("(", "[", "{")) - (token.type in (")", "]", "}"))
        previous, space = body[-1], ""
    yield (count, (space + source.data[end:].decode()).strip(_BLANK)), source.root.end_point[0]


def _tokens(source: Source) -> Iterator[Node]:
    stack = [source.root]
    while stack:
        if is_token(node := stack.pop(), source):
            yield node
        else:
            stack.extend(reversed(node.children))


def _indentation(indents: list[str], indent: str) -> str:
    """How deep a line of Python is. `indents` has those of the open blocks, and is updated."""
    depth = len(indents)
    indents[:] = [each for each in indents if indent.startswith(each)]
    matches_no_block = len(indents) < depth and indents[-1] != indent
    indents += [indent] * (indents[-1] != indent)
    return f"{len(indents)} {matches_no_block}"


def _meaning(left: str, space: str, right: str, layout: _Layout) -> str:
    """Of the white space between two characters. Equal results mean the same."""
    if space.strip(_BLANK):  # The grammar skips more than that, such as the `\` that joins lines.
        return re.sub(r"[ \t]+", " ", space)
    if not (space and left):
        return ""
    if "\n" in space and layout.wraps:
        if left not in layout.wraps[0] and right not in layout.wraps[1]:
            return "\n"
    elif layout.spaces and left not in layout.spaces[0] and right not in layout.spaces[1]:
        return " "
    return " " if _MERGES.fullmatch(left + right) else ""
