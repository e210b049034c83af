"""The blocks of a page's body."""

from collections.abc import Iterator
from typing import Any

from simulator.notion.checks import (
    Json,
    Refused,
    array,
    fields,
    invalid,
    kind_of,
    plain,
    rich_text,
    typed,
)
from simulator.notion.store import Block, Page, live

MAX_BLOCKS, MAX_NESTING = 1000, 2
_TEXT = ("rich_text", "color", "children")
_FIELDS = {
    **dict.fromkeys(("paragraph", "quote", "toggle"), _TEXT),
    **dict.fromkeys(("bulleted_list_item", "numbered_list_item"), _TEXT),
    **dict.fromkeys(("heading_1", "heading_2", "heading_3"), (*_TEXT, "is_toggleable")),
    "to_do": (*_TEXT, "checked"),
    "callout": (*_TEXT, "icon"),
    "code": ("rich_text", "caption", "language"),
    "bookmark": ("url", "caption"),
    "divider": (),
    "table": ("table_width", "has_column_header", "has_row_header", "children"),
    "table_row": ("cells",),
}
_REQUIRED = ("rich_text", "language", "url", "table_width", "cells")
_LANGUAGES = (
    "abap,arduino,bash,basic,c,c#,c++,clojure,coffeescript,css,dart,diff,docker,elixir,elm,erlang,"
    "f#,flow,fortran,gherkin,glsl,go,graphql,groovy,haskell,hcl,html,java,javascript,json,julia,"
    "kotlin,latex,less,lisp,livescript,lua,makefile,markdown,markup,matlab,mermaid,nix,objective-c,"
    "ocaml,pascal,perl,php,plain text,powershell,prolog,protobuf,python,r,reason,ruby,rust,sass,"
    "scala,scheme,scss,shell,sql,swift,toml,typescript,vb.net,verilog,vhdl,visual basic,"
    "webassembly,xml,yaml"
)


def build(parent: Page | Block, children: Any, author: str) -> list[Block]:
    """The blocks that a request describes, not yet attached to their parent."""
    blocks = _build(parent, children, author, "body.children", 0)
    if (total := sum(1 for _ in walk(blocks))) > MAX_BLOCKS:
        raise Refused(f"Request contains {total} blocks; the limit is {MAX_BLOCKS}.")
    return blocks


def changes(block: Block, body: Json) -> Json:
    """A block's content can be updated; its type and its children cannot."""
    fields(body, "body", ("type", "archived", "in_trash", *_FIELDS))
    if not body.keys() & _FIELDS.keys():
        return {}
    if (kind := kind_of(body, "body", _FIELDS)) != block.kind:
        raise Refused(f"Block type mismatch: this block is a {block.kind}, not a {kind}.")
    at = f"body.{kind}"
    return _content(fields(body[kind], at, set(_FIELDS[kind]) - {"children"}), at)


def walk(blocks: list[Block]) -> Iterator[Block]:
    for block in live(blocks):
        yield block
        yield from walk(block.children)


def text_of(block: Block) -> str:
    cells = block.content.get("cells", [block.content.get("rich_text", [])])
    return " | ".join(map(plain, cells)) or block.content.get("url", "")


def _build(parent: Page | Block, children: Any, author: str, at: str, depth: int) -> list[Block]:
    blocks = []
    for sent, where in array(children, at):
        if depth > MAX_NESTING:
            raise invalid(at, "not present")
        kind = kind_of(fields(sent, where, ("object", "type", *_FIELDS)), where, _FIELDS)
        inside = f"{where}.{kind}"
        content = fields(sent[kind], inside, _FIELDS[kind])
        for name in _REQUIRED:
            if name in _FIELDS[kind] and name not in content:
                raise invalid(f"{inside}.{name}", "defined, instead was `undefined`")
        block = Block(parent, kind, _content(content, inside), author)
        _check_place(block)
        nested = content.get("children", [])
        block.children = _build(block, nested, author, f"{inside}.children", depth + 1)
        blocks.append(block)
    return blocks


def _content(sent: Json, at: str) -> Json:
    content = {name: value for name, value in sent.items() if name != "children"}
    for name in content.keys() & {"rich_text", "caption"}:
        content[name] = rich_text(content[name], f"{at}.{name}")
    if "cells" in content:
        content["cells"] = [rich_text(*cell) for cell in array(content["cells"], f"{at}.cells")]
    if content.get("language", "c") not in _LANGUAGES.split(","):
        raise invalid(f"{at}.language", f"a known language, instead was `{content['language']}`")
    typed(content.get("checked", False), bool, f"{at}.checked")
    return content


def _check_place(block: Block) -> None:
    parent = block.parent
    width = None
    if isinstance(parent, Block):
        folds = not parent.kind.startswith("heading") or parent.content.get("is_toggleable")
        if "children" not in _FIELDS[parent.kind] or not folds:
            raise Refused("Block does not support children.")
        width = parent.content.get("table_width")
    if width != (len(block.content["cells"]) if block.kind == "table_row" else None):
        raise Refused("A table holds only rows, with as many cells as its width.")
