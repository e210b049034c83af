"""The work that a Markdown document asks for."""

import re
import textwrap

from markdown_it import MarkdownIt

from domain.value import Value

_BOX = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+\[([\sxX]?)\](?!\()\s*")


class Item(Value):
    line: int
    text: str
    background: str = ""
    """What the document says outside its checklist."""

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].strip("# \t")[:120]

    @property
    def instruction(self) -> str:
        if not self.background:
            return self.text
        return (
            f"{self.text}\n\nThat is one item of a checklist, and the only one to do now. "
            f"The document around the list says:\n\n{self.background}"
        )


def items_of(markdown: str) -> list[Item]:
    """Each open item of a checklist, with what is nested in it. With no checklist, the whole."""
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", markdown)]
    items: dict[int, str] = {}
    listed: set[int] = set()
    for token in MarkdownIt().parse("\n".join(lines)):
        if token.type != "list_item_open" or not token.map or token.map[0] in listed:
            continue
        start, end = token.map
        if box := _BOX.match(lines[start]):
            listed.update(range(start, end))
            nested = textwrap.dedent("\n".join(lines[start + 1 : end]))
            if not box[1].strip():
                items[start + 1] = f"{lines[start][box.end() :]}\n{nested}".strip()
    prose = "\n".join(line for number, line in enumerate(lines) if number not in listed).strip()
    if not listed:
        return [Item(line=1, text=prose)] if prose else []
    return [Item(line=line, text=text, background=prose) for line, text in items.items() if text]
