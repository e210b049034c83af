"""What the shell makes of words, as far as that is known before it runs."""

import re
from collections.abc import Callable, Iterable, Iterator

from domain.guard.refusal import UNKNOWN
from domain.guard.syntax import Text, Word, unescape

_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+|\w++\.\.\w++)\}")
_PLACEHOLDER = re.compile(r"%[sbd]")
# What these print is meant for `eval`, and only sets up the environment.
_SETS_UP = re.compile(
    r"(?:(?:py|rb|nod|dir)env|conda|(?:micro)?mamba|mise|fnm|opam|brew)"
    r" (?:init|hook|env|activate|export|shell)|ssh-agent(?: -s)?$"
)


def without_braces(word: Word, spend: Callable[[int], None]) -> Iterator[Word]:
    """`a{b,c}` is `ab ac`. A range, or a list with quotes or variables in it, is left unknown."""
    pending = [word]
    while pending:
        word = pending.pop()
        plain = {i: p.text for i, p in enumerate(word) if isinstance(p, Text) and not p.quoted}
        spend(len(word) + sum(map(len, plain.values())))
        for index, text in plain.items():
            if found := _BRACES.search(text):
                for item in reversed(found[1].split(",") if "," in found[1] else [UNKNOWN]):
                    spend(len(word) + len(text))
                    chosen = Text(text[: found.start()] + item + text[found.end() :], quoted=False)
                    pending.append([*word[:index], chosen, *word[index + 1 :]])
                break
        else:
            joined = "".join(plain.values())
            listed = "," in joined.partition("{")[2].rpartition("}")[0]
            yield [*word, Text(UNKNOWN, quoted=True)] if listed else word


def fields(pieces: Iterable[tuple[str, bool]], separators: str) -> list[str]:
    """Join a word's pieces, splitting those that are marked for it."""
    done: list[list[str]] = [[]]
    for text, splits in pieces:
        if not splits:
            done[-1].append(text)
            continue
        spaced = text.translate(dict.fromkeys(map(ord, separators), " "))
        for index, piece in enumerate(spaced.split(" ")):
            if index:
                done.append([])
            if piece:
                done[-1].append(piece)
    return ["".join(field) for field in done if field]


def program_name(path: str) -> str:
    return path.rpartition("/")[2].strip().lower().removesuffix(".exe")


def printed(program: str, arguments: list[str]) -> str:
    """What a command prints, where its arguments alone tell."""
    if program == "echo":
        text = " ".join(a for a in arguments if not re.fullmatch(r"-[neE]+", a))
        return f"{unescape(text)}\n"
    if program == "printf" and arguments:
        template, *values = arguments
        slots = len(_PLACEHOLDER.findall(template))
        if template.count("%") != slots or template.startswith("-"):
            return UNKNOWN
        rounds = -(-len(values) // slots) if slots and values else 1
        if rounds > 100:
            return UNKNOWN
        remaining = iter(values)
        return unescape(_PLACEHOLDER.sub(lambda _: next(remaining, ""), template * rounds))
    if _SETS_UP.match(" ".join([program, *arguments])):
        return ":"
    if program in {"which", "command"} and arguments[:-1] in ([], ["-v"]) and arguments:
        return arguments[-1] if program == "which" or len(arguments) > 1 else UNKNOWN
    return UNKNOWN
