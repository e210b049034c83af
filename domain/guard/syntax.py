"""Reading Bash into the flat list of simple commands that it could run."""

import re
from dataclasses import dataclass, field

from domain.guard.refusal import UNKNOWN, unreadable

MAX_DEPTH = 24

_GAP = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_TEST_OPERATOR = re.compile(r"&&|[|()]")
_REDIRECT = re.compile(r"\d{0,4}(<<<|<<-|<<|&>>?|>>|>&|<&|<>|>\||[<>](?!\())")
_PLAIN = re.compile(r"[^ \t\n;&|()<>\\'\"$`]+")
_PLAIN_IN_QUOTES = re.compile(r'[^\\"$`}]+')
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]")
_BRACED_NAME = re.compile(r"\{(\w+|[@*])\}")
_ANSI_C = re.compile(r"'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|[0-7]{1,3}|.)")
_ARITHMETIC = re.compile(r"\(\((?:[\w\s$+*/%<>=!&|^~?:,;#{}-]|\([\w\s$+*/%<>=-]*+\))*+\)\)")
_COMPUTED_SUM = re.compile(r"\(\s*\$.*\)\)")
_OPENERS = {"if", "then", "elif", "else", "while", "until", "do", "{", "!", "coproc"}
_CLOSERS = {"fi", "done", "esac", "}"}


@dataclass(frozen=True)
class Text:
    text: str
    quoted: bool


@dataclass(frozen=True)
class Variable:
    name: str
    quoted: bool


@dataclass(frozen=True)
class Substitution:
    commands: list["Command"]
    quoted: bool
    as_file: bool = False


Word = list[Text | Variable | Substitution]


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    redirects: list[tuple[str, Word]] = field(default_factory=list)
    piped: bool = False
    """It reads what the command before it prints."""
    opens_group: bool = False


def parse(source: str, depth: int = 0) -> list[Command]:
    return _Parser(source, depth).commands(nested=False)


def unescape(text: str) -> str:
    """Backslash escapes as `$'…'` and printf read them."""

    def character(found: re.Match[str]) -> str:
        code = found[1]
        if code[0] in "xuU" and code[1:]:
            return chr(min(int(code[1:], 16), 0x10FFFF))
        if code[0] in "01234567":
            return chr(int(code, 8) % 256)
        return {"n": "\n", "t": "\t", "r": "\r", "c": UNKNOWN}.get(code, code)

    return _ESCAPE.sub(character, text)


def _group_end() -> Word:
    """Stands for a whole group, which can be piped and redirected like one command."""
    return [Text(")", quoted=True)]


def _keyword(word: Word) -> str:
    return (
        word[0].text if len(word) == 1 and isinstance(word[0], Text) and not word[0].quoted else ""
    )


class _Parser:
    def __init__(self, source: str, depth: int) -> None:
        self.source, self.at, self.depth = source, 0, depth
        self.heredocs: list[tuple[Word, Word, bool]] = []
        self.open_cases = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.source, self.at):
            self.at = found.end()
        return found

    def skip(self, text: str) -> bool:
        if found := self.source.startswith(text, self.at):
            self.at += len(text)
        return found

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise unreadable("it is nested too deeply")

    def commands(self, *, nested: bool) -> list[Command]:
        self.descend()
        commands, groups, outer_cases = [Command()], 0, self.open_cases
        while self.take(_GAP) and self.at < len(self.source):
            current = commands[-1]
            if self.arithmetic() or self.test_operator(current):
                continue
            if not (operator := self.take(_OPERATOR)):
                self.element(current)
            elif operator[0] == "(":
                groups += 1
                self.open_group(commands)
            elif operator[0] != ")":
                self.separate(commands, operator[0])
            elif groups:
                groups -= 1
                commands += [Command(), Command(words=[_group_end()])]
            elif self.open_cases > outer_cases:
                # That was a pattern. It stays, as arguments, for the substitutions in it.
                current.words.insert(0, [Text(":", quoted=True)])
                commands.append(Command())
            elif nested:
                self.depth -= 1
                return commands
            else:
                raise unreadable("a ) has no (")
        if nested or groups:
            raise unreadable("a ( is never closed")
        return commands

    def arithmetic(self) -> bool:
        """Skip `((…))` if it can only be a sum: `((a b))` may be two subshells."""
        found = _ARITHMETIC.match(self.source, self.at)
        if not found or re.search(r"[\w}]\s+[\w$-]*[A-Za-z]|\$\(", found[0]):
            return False
        self.at = found.end()
        return True

    def test_operator(self, command: Command) -> bool:
        """Inside `[[ … ]]`, operators join conditions and start no command."""
        words = command.words
        if not words or _keyword(words[0]) != "[[" or _keyword(words[-1]) == "]]":
            return False
        return bool(self.take(_TEST_OPERATOR))

    def open_group(self, commands: list[Command]) -> None:
        words = commands[-1].words
        if words and _keyword(words[-1]).endswith("="):  # an array, whose items do not run
            words[-1].append(Text(UNKNOWN, quoted=True))
            commands.append(Command(words=[[Text(":", quoted=True)]]))
        elif words:
            commands.append(Command())
        else:
            commands[-1].opens_group = True

    def separate(self, commands: list[Command], operator: str) -> None:
        if operator == "\n":
            self.read_heredocs()
        if commands[-1].words or commands[-1].redirects:
            commands.append(Command(piped=operator in {"|", "|&"}))

    def element(self, command: Command) -> None:
        if redirect := self.take(_REDIRECT):
            self.take(_GAP)
            target = self.word()
            if redirect[1] in {"<<", "<<-"}:
                body: Word = []
                self.heredocs.append((target, body, redirect[1] == "<<-"))
                target = body
            command.redirects.append((redirect[1], target))
            return
        word = self.word()
        if command.words == [_group_end()]:  # as in `f() { …` or `(a) then …`
            command.words.clear()
        keyword = _keyword(word)
        lead = _keyword(command.words[0]) if command.words else None
        if (
            keyword in _OPENERS
            and lead in {None, "function", "time", "for"}
            and len(command.words) < 3
        ):
            command.words.clear()
            command.opens_group = True
        elif lead is None and keyword in _CLOSERS:
            self.open_cases -= keyword == "esac"
            command.words.append(_group_end())
        else:
            self.open_cases += lead is None and keyword == "case"
            command.words.append(word)

    def read_heredocs(self) -> None:
        pending, self.heredocs = self.heredocs, []
        for delimiter, body, without_tabs in pending:
            texts = [part for part in delimiter if isinstance(part, Text)]
            if len(texts) < len(delimiter):
                raise unreadable("a here-document's delimiter is not plain text")
            last, lines = "".join(part.text for part in texts), []
            while self.at < len(self.source):
                end = self.source.find("\n", self.at) + 1 or len(self.source)
                line, self.at = self.source[self.at : end], end
                if (line.lstrip("\t") if without_tabs else line).removesuffix("\n") == last:
                    break
                lines.append(line)
            if any(part.quoted for part in texts):
                body.append(Text("".join(lines), quoted=True))
            else:
                body.extend(_Parser("".join(lines), self.depth).quoted(until=""))

    def word(self) -> Word:
        word: Word = []
        while parts := self.part():
            word += parts
        if not word:
            raise unreadable("a word is missing")
        return [part for part in word if part != Text("", quoted=False)] or word

    def part(self) -> Word:
        if plain := self.take(_PLAIN):
            return [Text(plain[0], quoted=False)]
        if self.skip("\\\n"):
            return [Text("", quoted=False)]
        if self.skip("\\"):
            self.at += 1
            return [Text(self.source[self.at - 1 : self.at], quoted=True)]
        if self.skip("'"):
            start, self.at = self.at, self.source.find("'", self.at) + 1
            if not self.at:
                raise unreadable("a quote is never closed")
            return [Text(self.source[start : self.at - 1], quoted=True)]
        if self.skip('"') or self.skip('$"'):
            return self.quoted(until='"')
        if self.skip("<(") or self.skip(">("):
            return [Substitution(self.commands(nested=True), quoted=True, as_file=True)]
        return self.expansion(quoted=False)

    def quoted(self, *, until: str) -> Word:
        word: Word = [Text("", quoted=True)]
        while self.at < len(self.source):
            if until and self.skip(until):
                return word
            if plain := self.take(_PLAIN_IN_QUOTES):
                word.append(Text(plain[0], quoted=True))
            elif parts := self.expansion(quoted=True):
                word += parts
            elif not self.skip("\\\n"):
                pair = self.source[self.at : self.at + 2]
                self.at += 2 if pair in {"\\$", "\\`", "\\\\", f"\\{until or '$'}"} else 1
                word.append(Text(self.source[self.at - 1], quoted=True))
        if until:
            raise unreadable(f"a closing {until} is missing")
        return word

    def substitution(self, *, quoted: bool) -> Substitution:
        start = self.at
        commands = self.commands(nested=True)
        if _COMPUTED_SUM.fullmatch(self.source, start, self.at):
            commands[0].words.insert(0, [Text("false", quoted=True)])  # its terms are no program
        return Substitution(commands, quoted)

    def expansion(self, *, quoted: bool) -> Word:
        if self.source.startswith("`", self.at):
            if not (ticks := self.take(_BACKTICKS)):
                raise unreadable("a backtick is never closed")
            return [Substitution(parse(re.sub(r"\\([$`\\])", r"\1", ticks[1]), self.depth), quoted)]
        if not self.skip("$"):
            return []
        if not quoted and (literal := self.take(_ANSI_C)):
            return [Text(unescape(literal[1]), quoted=True)]
        if self.arithmetic():
            return [Text("1", quoted=True)]
        if self.skip("("):
            return [self.substitution(quoted=quoted)]
        if name := self.take(_BRACED_NAME) or self.take(_NAME):
            return [Variable(name[0].strip("{}"), quoted)]
        if self.skip("{"):
            self.descend()
            inside = Command(words=[[Text("false", quoted=True)], self.quoted(until="}")])
            self.depth -= 1
            return [Substitution([inside], quoted)]  # an unknown value, which may run commands
        return [Text("$", quoted=True)]
