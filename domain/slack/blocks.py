"""Markdown as Slack's rich text, where words are never markup and so can ping nobody."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from domain.text.excerpt import clip

Json = dict[str, Any]

MESSAGE_LENGTH = 3500
_PREVIEW_LENGTH = 200
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_URL = re.compile(r"(https?://[\w-][!#-&*-;=?-_a-z~]*(?<![.,;:!?\]]))", re.ASCII)
_PROSE, _CODE, _QUOTE = "rich_text_section", "rich_text_preformatted", "rich_text_quote"


@dataclass(frozen=True)
class _Run:
    text: str
    styles: frozenset[str] = frozenset()
    kind: str = _PROSE


def literal(text: str) -> str:
    """Markdown for one line that shows exactly these words."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))


def rich_texts(markdown: str) -> list[Json]:
    """One block for each message that the text needs. It is split between lines where it can be."""
    source = markdown.encode(errors="replace").decode().removeprefix("\ufeff")
    lines = re.split(r"\r\n?|\n", source)
    runs = _blocks(SyntaxTreeNode(_PARSER.parse(source)).children, lines, "", "\n\n")
    return [block for part in _split(runs) if (block := _rich_text(part))["elements"]]


def code_block(text: str) -> Json:
    elements = [{"type": _CODE, "elements": [{"type": "text", "text": text}]}]
    return {"type": "rich_text", "elements": elements}


def preview(block: Json) -> str:
    """What a notification shows. This field is markup, so it is escaped."""
    words = "".join(run.get("text") or run["url"] for run in block["elements"][0]["elements"])
    return html.escape(clip(" ".join(words.split()), _PREVIEW_LENGTH), quote=False)


def _blocks(
    nodes: Sequence[SyntaxTreeNode], lines: list[str], indent: str, gap: str
) -> Iterator[_Run]:
    for position, node in enumerate(nodes):
        if position:
            yield _Run(gap)
        if node.type in ("fence", "code_block"):
            yield _Run(node.content, kind=_CODE)
        elif node.type == "table":
            yield _Run("\n".join(lines[slice(*node.map or (0, 0))]), kind=_CODE)
        elif node.type == "blockquote":
            yield from (replace(r, kind=_QUOTE) for r in _blocks(node.children, lines, "", gap))
        elif node.type in ("bullet_list", "ordered_list"):
            yield from _items(node, lines, indent)
        elif node.type == "hr":
            yield _Run("———")
        else:
            yield from _inline(node, frozenset({"bold"} if node.type == "heading" else ()))


def _items(items: SyntaxTreeNode, lines: list[str], indent: str) -> Iterator[_Run]:
    first = int(items.attrs.get("start", 1))
    for position, item in enumerate(items.children):
        mark = f"{first + position}." if items.type == "ordered_list" else "•"
        yield _Run(("\n" if position else "") + f"{indent}{mark} ")
        yield from _blocks(item.children, lines, f"{indent}    ", "\n")


def _inline(node: SyntaxTreeNode, styles: frozenset[str]) -> Iterator[_Run]:
    if node.type in ("softbreak", "hardbreak"):
        yield _Run("\n")
    elif node.type in ("text", "code_inline"):
        yield _Run(node.content, styles | {"code"} if node.type == "code_inline" else styles)
    within = styles | {_STYLES[node.type]} if node.type in _STYLES else styles
    label = [run for child in node.children for run in _inline(child, within)]
    yield from label
    # A label could hide where a link leads, so the address is always shown.
    address = node.attrs.get("href") or node.attrs.get("src")
    if address and node.markup != "autolink" and address != "".join(run.text for run in label):
        yield _Run(f" ({address})")


def _split(runs: Iterable[_Run]) -> Iterator[list[_Run]]:
    part: list[_Run] = []
    room = MESSAGE_LENGTH
    for line in _lines(runs):
        length = sum(len(run.text) for run in line)
        if room < length <= MESSAGE_LENGTH:
            yield part
            part, room = [], MESSAGE_LENGTH
        for run in line:
            text = run.text
            while len(text) > room:
                end = text.rfind(" ", 0, room) + 1 or room
                yield [*part, replace(run, text=text[:end])]
                part, room, text = [], MESSAGE_LENGTH, text[end:]
            part.append(replace(run, text=text))
            room -= len(text)
    yield part


def _lines(runs: Iterable[_Run]) -> Iterator[list[_Run]]:
    line: list[_Run] = []
    for run in runs:
        for text in run.text.splitlines(keepends=True):
            line.append(replace(run, text=text))
            if text.endswith("\n"):
                yield line
                line = []
    yield line


def _rich_text(runs: list[_Run]) -> Json:
    sections = []
    for kind, section in groupby(runs, lambda run: run.kind):
        pieces = [
            [styles, "".join(run.text for run in alike)]
            for styles, alike in groupby(section, lambda run: run.styles)
        ]
        sections.append({"type": kind, "elements": list(_elements(pieces, kind))})
    return {"type": "rich_text", "elements": [each for each in sections if each["elements"]]}


def _elements(pieces: list[list[Any]], kind: str) -> Iterator[Json]:
    pieces[0][1] = pieces[0][1].lstrip("\n")
    pieces[-1][1] = pieces[-1][1].rstrip("\n")
    for styles, text in pieces:
        style = {"style": dict.fromkeys(sorted(styles), True)} if styles else {}
        is_code = kind == _CODE or "code" in styles
        for position, words in enumerate([text] if is_code else _URL.split(text)):
            if position % 2:
                yield {"type": "link", "url": words, **style}
            elif words:
                yield {"type": "text", "text": words, **style}
