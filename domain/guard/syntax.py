"""Reading Bash into the flat list of simple commands that it could run.

The grammar is trusted for its tokens and not for its tree, which hangs a redirection on a whole
pipeline and can join two lines. What it is known to misread is masked before it sees the text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from domain.guard.refusal import unreadable

GROUP_ENDS = {"fi", "done", "esac", "}", ")"}
_GROUP_STARTS = {"if", "then", "elif", "else", "while", "until", "do", "{", "("}
_SEPARATORS = {";", ";;", ";&", ";;&", "&", "&&", "||", "|", "|&"}
_REDIRECTS = {"<", ">", ">>", "&>", "&>>", "<&", ">&", ">|"}
_WHOLE_TOKENS = {
    *("string", "simple_expansion", "expansion", "arithmetic_expansion", "brace_expression"),
    *("command_substitution", "process_substitution", "array"),
}
_BASH = Language(tree_sitter_bash.language())
# To Bash these are ordinary parts of a word. The grammar takes some for white space.
_MISREAD = re.compile(r"(\\\\)|\\[ \t]|\\(?=\w)|[^\t\n -~]")
_HEREDOC_START = Query(_BASH, "(heredoc_start) @start")
_HEREDOC_HEAD = re.compile(r"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"$`])++)(?![$`])""")
_REST_OF_LINE = re.compile(r"(?:[^\\\n]|\\.)*+\n(?:#\x01*\n)*", re.DOTALL)
_MOST_HEREDOCS = 100


@dataclass(frozen=True)
class Token:
    node: Node
    source: str

    @property
    def text(self) -> str:
        return self.source[self.node.start_byte : self.node.end_byte]


Word = list[Token]


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    redirects: list[tuple[str, Word]] = field(default_factory=list)
    """The operator and its target. A here-document's target is its delimiter and its body."""
    piped: bool = False
    """It reads what the command before it prints."""
    opens_group: bool = False
    runs: bool = True
    """False for a pattern of `case` and for a sum, in which only substitutions run."""


def parse(source: str) -> list[Command]:
    reader = _Reader()
    for gap, token in _tokens(source):
        reader.read(gap, token)
    if reader.awaiting_body:
        raise unreadable("it is unclear where a here-document begins")
    return [command for command in reader.commands if command.words or command.redirects]


def _tokens(source: str) -> Iterator[tuple[str, Token]]:
    """Each token, with the white space before it."""
    # One byte stands for each character, so the tree's offsets are also those of the source.
    masked = _MISREAD.sub(lambda found: found[1] or "." * len(found[0]), source)
    root, masked = _tree(source, masked.replace("<<<", "<  ") + "\n")
    pending, end = [root], 0
    while pending:
        node = pending.pop()
        if node.children and node.type not in _WHOLE_TOKENS:
            pending += reversed(node.children)
        elif node.type != "program":
            gap, end = masked[end : node.start_byte].replace("\\\n", ""), node.end_byte
            is_two_words = node.type in {"word", "regex", "extglob_pattern", "``"} and re.search(
                r"\n|^[^(]*(?<!\\)[ ;&]", masked[node.start_byte : end]
            )
            if is_two_words or gap.strip():
                raise unreadable("it is unclear where a word ends")
            yield gap, Token(node, source)


def _tree(source: str, masked: str) -> tuple[Node, str]:
    """The grammar fails on `<<EOF 2>&1 | tail`, and ends a here-document too early.

    So it only finds each one. It then sees `< EOF`, and a comment in place of the body.
    The text that it saw in the end is returned with the tree.
    """
    for _ in range(_MOST_HEREDOCS):
        root = Parser(_BASH).parse(masked.encode()).root_node
        starts = QueryCursor(_HEREDOC_START).captures(root).get("start")
        if not starts and not root.has_error:
            return root, masked
        at = masked.rfind("<<", 0, min(node.start_byte for node in starts)) if starts else -1
        head = _HEREDOC_HEAD.match(source, at) if starts else None
        if not head or not (line := _REST_OF_LINE.match(masked, head.end())):
            break
        delimiter = re.escape(re.sub(r"""['"\\]""", "", head[2]))
        last_line = re.compile(("^\t*" if head[1] else "^") + f"{delimiter}$", re.MULTILINE)
        if not (last := last_line.search(source, line.end())):
            break
        opening = "<".ljust(head.start(2) - at) + masked[head.start(2) : line.end()]
        masked = (
            masked[:at] + opening + "#".ljust(last.end() - line.end(), "\1") + masked[last.end() :]
        )
    raise unreadable("it is not valid Bash, or uses a rare form")


class _Reader:
    def __init__(self) -> None:
        self.commands = [Command()]
        self._word: Word | None = None
        """The word that a token with no space before it continues."""
        self.awaiting_body: list[Word] = []
        self._in_brackets = False

    def read(self, gap: str, token: Token) -> None:
        kind = token.node.type
        if gap and self._word:
            self._word = None
        if "\n" in gap and not self._in_brackets:
            self._start()
        if kind == "comment" and self._word:
            raise unreadable("a # is in the middle of a word")
        if kind == "comment" and "\n" in gap and self.awaiting_body:
            self.awaiting_body.pop(0).append(token)
        elif kind in {"[[", "((", "]]", "))"}:
            self._bracket(token)
        elif kind in {"comment", "file_descriptor"}:
            self._word = None
        elif self._in_brackets or not self._operator(token):
            self._add(token)

    def _start(self) -> Command:
        if self.commands[-1].words or self.commands[-1].redirects:
            self.commands.append(Command())
        self._word = None
        return self.commands[-1]

    def _bracket(self, token: Token) -> None:
        """Between `[[ ]]` or `(( ))`, operators start no command."""
        self._in_brackets = token.text in {"[[", "(("}
        if self._in_brackets:
            self._start().runs = token.text == "[["
        self.commands[-1].words.append([token])
        self._word = None

    def _operator(self, token: Token) -> bool:
        kind = token.node.type
        if kind == "word" and self._word is None and not self.commands[-1].words:
            kind = token.text  # After `time` or `!`, the grammar takes keywords for words.
        if kind == "{" and token.source[token.node.end_byte : token.node.end_byte + 1].strip():
            return False  # as in `{a,b}`
        if kind in {"(", "|", ")"} and (parent := token.node.parent) and parent.type == "case_item":
            self.commands[-1].runs = not self.commands[-1].words
            self._start()
        elif kind in _SEPARATORS:
            self._start().piped = kind in {"|", "|&"}
        elif kind in _GROUP_STARTS or (kind == "!" and not self.commands[-1].words):
            self._start().opens_group = True
        elif kind in GROUP_ENDS:
            self._start().words.append([token])
        elif kind in _REDIRECTS:
            self._word = []
            written = token.source[token.node.start_byte : token.node.start_byte + 3]
            self.commands[-1].redirects.append(
                (written if written[:2] == "<<" else kind, self._word)
            )
            if written[:2] == "<<" and written != "<<<":
                self.awaiting_body.append(self._word)
        else:
            return False
        return True

    def _add(self, token: Token) -> None:
        if self._word is None:
            if any(word[0].text in GROUP_ENDS for word in self.commands[-1].words[:1]):
                self._start()
            self._word = []
            self.commands[-1].words.append(self._word)
        self._word.append(token)
