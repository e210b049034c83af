"""What Slack does to a message's text, and whom it notifies."""

import copy
import re
from collections.abc import Iterator
from typing import Any

_SHORTCODES = {
    "💬": "speech_balloon",
    "🔄": "arrows_counterclockwise",
    "✅": "white_check_mark",
    "❌": "x",
    "🎉": "tada",
    "🔒": "lock",
    "🌅": "sunrise",
    "👀": "eyes",
    "👍": "+1",
    "🙏": "pray",
    "🔥": "fire",
    "🚨": "rotating_light",
}
_EMOJI = str.maketrans({emoji: f":{name}:" for emoji, name in _SHORTCODES.items()})
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_PIECE = re.compile(
    r"(?P<kept><(?:[@#!]|[a-z]+:)[^<>]*>|&(?:amp|lt|gt);)"
    r"|(?P<url>https?://(?:(?!&[lg]t;)[!-;=?-_a-{}~])+(?<![.,)]))"
    r"|[&<>]"
)
_MENTION = re.compile(r"<(?:@|!subteam\^|!)(\w+)(?:\|[^>]*)?>")
_BARE_MENTION = re.compile(r"(?<![\w<|/])@([\w-]+)")
_ATTACHMENT_TEXTS = ("text", "pretext", "title", "fallback", "value", "footer")


def shortcode(emoji: str) -> str:
    return _SHORTCODES.get(emoji, emoji.strip(":"))


def nodes(value: Any) -> Iterator[dict[str, Any]]:
    """Every object within a JSON value."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from nodes(item)


def as_stored(content: dict[str, Any], *, shortcodes: bool) -> dict[str, Any]:
    """Emoji become shortcodes, bare URLs links, stray brackets entities; blocks get ids."""
    stored = copy.deepcopy({key: value for key, value in content.items() if value})
    for node, key in _texts(stored):
        if shortcodes:
            node[key] = node[key].translate(_EMOJI)
        if key in ("text", "pretext") and node.get("type") in (None, "mrkdwn"):
            node[key] = _PIECE.sub(_rewrite, node[key])
    for i, block in enumerate(stored.get("blocks", [])):
        block.setdefault("block_id", f"b{i}")
    return stored


def readable(content: dict[str, Any]) -> str:
    return "\n".join(node[key] for node, key in _texts(content))


def mentions(content: dict[str, Any]) -> set[str]:
    """The ids, handles and words such as `channel` that the message calls on."""
    found: set[str] = set()
    for node, key in _texts(content):
        if node.get("type") in (None, "mrkdwn", "markdown"):
            found.update(_MENTION.findall(node[key]))
        # Unless it is verbatim, a mrkdwn object turns a typed @channel into a mention.
        if node.get("type") == "mrkdwn" and not node.get("verbatim"):
            found.update(_BARE_MENTION.findall(node[key]))
    for node in nodes(content.get("blocks")):
        found.update(node[key] for key in ("user_id", "usergroup_id", "range") if key in node)
    return found


def link_names(text: str) -> str:
    return re.sub(r"(?<![\w<|/])@(channel|here|everyone)\b", r"<!\1>", text)


def _texts(content: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    for node in [content, *nodes([content.get("blocks"), content.get("attachments")])]:
        for key in ("text",) if "type" in node else _ATTACHMENT_TEXTS:
            if isinstance(node.get(key), str):
                yield node, key


def _rewrite(piece: re.Match[str]) -> str:
    if url := piece["url"]:
        return f"<{re.sub('&(?!amp;)', '&amp;', url)}>"
    return piece["kept"] or _ENTITIES[piece[0]]
