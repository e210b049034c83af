"""Where white space carries meaning, language by language."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import PurePosixPath

from pygments.lexers import find_lexer_class_for_filename


class Layout(Enum):
    FREE = auto()
    """A line break is one more space."""
    LINES = auto()
    """A line break can end a statement."""
    BLOCKS = auto()
    """Indentation makes blocks, too."""
    EXACT = auto()
    """Nothing is known, so all white space counts."""


@dataclass(frozen=True)
class Language:
    lexers: tuple[str, ...]
    """Pygments' names. The first that reads a file without an error is used."""
    layout: Layout = Layout.FREE
    wraps: tuple[str, str] = ("([{,;", ")]}")
    """The characters after which, and before which, a line break ends nothing."""
    spaces: tuple[str, str] | None = None
    """If set, a space counts everywhere but after and before these characters."""
    verbatim: str = ""
    """Matches text that must stay as it is, because the lexer misreads it."""
    comments_are_code: str = ""
    """Matches a file in which some program reads the comments."""
    comments_are_shown: str = ""
    """Matches a file in which a macro may make text of the comments."""
    comments_follow_space: bool = False
    line_endings_matter: bool = False

    @property
    def name(self) -> str:
        return self.lexers[0]


_NOWHERE = ("", "")
_AROUND_LISTS = ("([,=", ")],=")
_TEXT_BLOCK = r'(?s:""".*?(?:"""|\Z))'
# An option without a value submits its text.
_PRE = r"(?is:<(?:pre|textarea)\b.*?(?:</(?:pre|textarea)>|\Z)|<option\b(?![^>]*value=)[^>]*>[^<]*)"
_RUST_MACRO = (
    r"#\[(?!(?:inline|cfg|test|allow|must_use|repr|serde|non_exhaustive)\b|derive\((?:[\s,]|Debug|Clone"
    r"|Copy|Default|Hash|(?:Partial)?(?:Eq|Ord)|Serialize|Deserialize)*\))"
)

_JAVASCRIPT = Language(("javascript", "typescript"), Layout.LINES)
_JSX = Language(
    ("tsx",), Layout.LINES, spaces=_AROUND_LISTS, verbatim=_PRE, comments_follow_space=True
)
_PYTHON = Language(
    ("python",),
    Layout.BLOCKS,
    verbatim=r"\{[^{}\n]{1,80}= *(?:![rsa])?\}",
)
_SHELL = Language(
    ("bash",),
    Layout.LINES,
    wraps=_NOWHERE,
    spaces=_NOWHERE,
    verbatim=r"""(?ms:(?<!<)<<-?[ \t]*['"\\]?([A-Za-z_]\w*).*?(?:^\t*\1$|\Z))|\$\{[^}\n]{0,200}\}""",
    comments_are_code=r"\b(?:grep|sed|awk|head|tail|cat)\b.*(?:\$\{?0|BASH_SOURCE)",
    comments_follow_space=True,
    line_endings_matter=True,
)
_JSON = Language(("json",))
_BY_SUFFIXES = {
    ".py .pyi .pyw": _PYTHON,
    ".js .mjs .cjs": _JAVASCRIPT,
    ".ts .mts .cts": replace(_JAVASCRIPT, lexers=("typescript",)),
    ".jsx .tsx": _JSX,
    ".go": Language(("go",), Layout.LINES, wraps=("([{,;", "}")),
    ".rb .rake": Language(
        ("ruby",),
        Layout.LINES,
        spaces=_AROUND_LISTS,
        verbatim=r"""(?ms:<<[~-]?['"]?([A-Z_]+)\b.*?(?:^[ \t]*\1$|\Z)|^__END__$.*)""",
    ),
    ".java": Language(("java",), verbatim=_TEXT_BLOCK),
    ".kt .kts": Language(("kotlin",), Layout.LINES, verbatim=_TEXT_BLOCK),
    ".rs": Language(("rust",), comments_are_shown=_RUST_MACRO),
    ".c": Language(("c",)),
    ".h .cc .cpp .cxx .hh .hpp .hxx": Language(("cpp",)),
    ".cs": Language(("csharp",), verbatim=_TEXT_BLOCK, line_endings_matter=True),
    ".php": Language(("php",), line_endings_matter=True),
    ".swift": Language(("swift",), Layout.LINES, spaces=("([,:", ")],{"), verbatim=_TEXT_BLOCK),
    ".dart": Language(("dart",)),
    ".proto": Language(("protobuf",)),
    ".sh .bash .zsh": _SHELL,
    ".sql": Language(
        ("sql", "postgresql", "mysql", "tsql"),
        verbatim=r"(?s:(\$\w*\$).*?(?:\1|\Z))",
    ),
    ".yml .yaml": Language(
        ("yaml",),
        Layout.BLOCKS,
        spaces=("[{,", "]},"),
        comments_follow_space=True,
    ),
    ".json": replace(_JSON, comments_are_code="^"),
    ".jsonc": _JSON,
    ".toml": Language(("toml",), Layout.LINES, wraps=("[,", "]")),
    ".html .htm": Language(("html",), Layout.LINES, wraps=_NOWHERE, spaces=_NOWHERE, verbatim=_PRE),
    ".css": Language(("css",), spaces=("{};,:>(", "{};,>)"), verbatim=r"url\([^)\n]{0,500}\)"),
}
_BY_SUFFIX = {
    suffix: each for suffixes, each in _BY_SUFFIXES.items() for suffix in suffixes.split()
}
_BY_INTERPRETER = {"python": _PYTHON, "node": _JAVASCRIPT, "ruby": _BY_SUFFIX[".rb"], "sh": _SHELL}
_INTERPRETER = re.compile(r"#!.{0,80}?\b(?:ba|z|da)?(python|node|ruby|sh)[\d.]*\b")
_JSX_TAG = re.compile(r"</\w*>|[\"'} \n]/>")


def language_of(path: str, text: str) -> Language | None:
    file = PurePosixPath(path.lower())
    language = _BY_SUFFIX.get(file.suffix)
    if language is _JAVASCRIPT and _JSX_TAG.search(text):
        return _JSX
    if language:
        return language
    if interpreter := _INTERPRETER.match(text):
        return _BY_INTERPRETER[interpreter[1]]
    lexer = find_lexer_class_for_filename(file.name)
    if lexer is None or not lexer.aliases or lexer.aliases[0] in ("text", "markdown"):
        return None
    return Language((lexer.aliases[0],), Layout.EXACT, line_endings_matter=True)
