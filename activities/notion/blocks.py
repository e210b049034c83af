"""Text in and out of a page's body. Others' words stay text: nothing becomes a link or mention."""

import re
from collections.abc import Iterable, Iterator

from activities.notion.client import Json, NotionClient

KEY_LINE = "Toban key: "
SCOPE_LINE = "Toban scope: "
REPORT_LINE = "Toban report "

# Notion allows a run 2,000 UTF-16 units, a request 100 blocks, and 500 KB.
_RUN = 1000
_MOST_BLOCKS = 95
_LONGEST_TEXT = 35_000
_DEEPEST = 3
_PIECE = re.compile(
    r"^(?P<fence>`{3,})[^`\n]*\n(?P<code>.*?)\n(?P=fence)$|[^\n]+", re.MULTILINE | re.DOTALL
)
_LINE_FORMS = (("heading_3", r"#{1,6} +(.+)"), ("bulleted_list_item", r"[-*] +(.+)"))
_PREFIXES = {"bulleted_list_item": "- ", "numbered_list_item": "1. ", "quote": "> "}


def runs(text: str) -> list[Json]:
    text = text[:_LONGEST_TEXT].encode(errors="replace").decode()
    return [{"text": {"content": text[at : at + _RUN]}} for at in range(0, len(text), _RUN)]


def plain(rich_text: Iterable[Json]) -> str:
    return "".join(run["plain_text"] for run in rich_text)


def block(kind: str, text: str, **more: object) -> Json:
    return {kind: {"rich_text": runs(text), **more}}


def text_of(found: Json) -> str:
    return plain(found[found["type"]].get("rich_text", ()))


def from_markdown(text: str) -> list[Json]:
    """Headings, bullets and code keep their form."""
    kept = text[:_LONGEST_TEXT]
    pieces = list(_PIECE.finditer(kept))
    blocks = [_block_of(piece) for piece in pieces[:_MOST_BLOCKS]]
    if len(pieces) > _MOST_BLOCKS:
        blocks.append(block("code", kept[pieces[_MOST_BLOCKS].start() :], language="markdown"))
    if kept != text:
        blocks.append(block("paragraph", "The rest is left out here. `toban show` has it all."))
    return blocks


def _block_of(piece: re.Match[str]) -> Json:
    if piece["fence"]:
        return block("code", piece["code"], language="plain text")
    for kind, form in _LINE_FORMS:
        if line := re.fullmatch(form, piece[0]):
            return block(kind, line[1])
    return block("paragraph", piece[0])


async def children(notion: NotionClient, parent_id: str) -> list[Json]:
    return [each async for each in notion.each("GET", f"blocks/{parent_id}/children")]


def noted_in(body: Iterable[Json], line: str) -> str:
    """What Toban wrote after these words, for want of a column."""
    lines = (text for text in map(text_of, body) if text.startswith(line))
    return next(lines, "").removeprefix(line).strip()


async def written_by_people(notion: NotionClient, body: list[Json], depth: int = 0) -> list[str]:
    """The body's lines, without Toban's own."""
    lines: list[str] = []
    for found in body:
        if text_of(found).startswith((KEY_LINE, SCOPE_LINE, REPORT_LINE)):
            continue
        lines += _lines(found)
        if found["has_children"] and depth < _DEEPEST and not found["type"].startswith("child_"):
            inner = await written_by_people(notion, await children(notion, found["id"]), depth + 1)
            lines += [f"  {line}" for line in inner]
    return lines


def _lines(found: Json) -> Iterator[str]:
    kind = found["type"]
    content = found[kind]
    text = " | ".join(map(_with_links, content.get("cells", [content.get("rich_text", ())])))
    if kind == "code":
        yield from ("```", text, "```")
    elif kind == "to_do":
        yield f"- [{'x' if content.get('checked') else ' '}] {text}"
    elif text := text or content.get("url", ""):
        yield _PREFIXES.get(kind, "") + text


def _with_links(rich_text: Iterable[Json]) -> str:
    return "".join(
        run["plain_text"]
        + (f" ({href})" if (href := run.get("href") or "") not in run["plain_text"] else "")
        for run in rich_text
    )
