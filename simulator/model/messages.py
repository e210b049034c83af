"""A scripted reply as the API sends it: one message, or a stream of events."""

import json
from collections.abc import Iterator

from simulator.model.request import Request, count_tokens, digest
from simulator.model.rules import sign
from simulator.model.schemas import misfits
from simulator.model.script import Reply
from simulator.model.shapes import Json

_THOUGHT = "Let me work out the next step."


def check_reply(request: Request, reply: Reply) -> None:
    """A script must not pass a test with a reply that the real model could not give."""
    if not reply.checked or reply.stop_reason not in (None, "end_turn", "tool_use"):
        return
    strict = {tool["name"]: tool["input_schema"] for tool in request.tools if tool.get("strict")}
    calls = [block for block in reply.blocks if block["type"] == "tool_use"]
    values = [(c["name"], c["input"], strict[c["name"]]) for c in calls if c["name"] in strict]
    if calls and request.option("tool_choice").get("type") == "none":
        raise ValueError("the reply calls a tool although tool_choice is none")
    if request.output_schema and not calls:
        text = "".join(block["text"] for block in reply.blocks)
        values.append(("output", json.loads(text), request.output_schema))
    for name, value, schema in values:
        if problems := list(misfits(value, schema, schema, name)):
            raise ValueError(f"the reply breaks its schema: {'; '.join(problems)}")


def compose(request: Request, reply: Reply, input_usage: Json) -> Json:
    prefix = request.prompt[-1].content_digest
    blocks = [
        {**block, "id": f"toolu_{digest(prefix, str(i))}", "caller": {"type": "direct"}}
        if block["type"] == "tool_use"
        else block
        for i, block in enumerate(reply.blocks)
    ]
    reason = reply.stop_reason or ("tool_use" if any("id" in b for b in blocks) else "end_turn")
    thinking = request.option("thinking")
    if reply.thinks and thinking.get("type") != "between_tools":
        shown = _THOUGHT if thinking.get("display") == "summarized" else ""
        blocks.insert(0, {"type": "thinking", "thinking": shown, "signature": sign(shown, prefix)})
    tokens, limit = reply.output_tokens or sum(map(_size, blocks)), request.body["max_tokens"]
    if tokens > limit:
        blocks, tokens, reason = list(_cut(blocks, limit)), limit, "max_tokens"
    sequences = request.body.get("stop_sequences") or [None]
    refusal = {"type": "refusal", "category": None, "explanation": None}
    return {
        "id": f"msg_{prefix}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": blocks,
        "stop_reason": reason,
        "stop_sequence": sequences[0] if reason == "stop_sequence" else None,
        "stop_details": refusal if reason == "refusal" else None,
        "usage": {
            **input_usage,
            "output_tokens": tokens,
            "service_tier": "standard",
        },
    }


def events(message: Json) -> Iterator[Json]:
    ending = {key: message[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
    usage = message["usage"]
    begun: Json = {"content": [], "usage": {**usage, "output_tokens": 1}, **dict.fromkeys(ending)}
    yield {"type": "message_start", "message": message | begun}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty, deltas = _deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    totals = {key: count for key, count in usage.items() if key.endswith("_tokens")}
    yield {"type": "message_delta", "delta": ending, "usage": totals}
    yield {"type": "message_stop"}


def _deltas(block: Json) -> tuple[Json, list[Json]]:
    """The fields that a streamed block starts with, and what fills them."""
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": t} for t in _halves(block["text"])]
    if block["type"] == "tool_use":
        parts = _halves(json.dumps(block["input"], ensure_ascii=False))
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in parts]
    thought = [{"type": "thinking_delta", "thinking": t} for t in _halves(block["thinking"])]
    signature = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*thought, signature]


def _halves(text: str) -> list[str]:
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def _size(block: Json) -> int:
    if block["type"] == "thinking":
        return count_tokens(_THOUGHT)  # billed even when it is not shown
    return count_tokens(block.get("text") or json.dumps(block.get("input"), ensure_ascii=False))


def _cut(blocks: list[Json], budget: int) -> Iterator[Json]:
    """What has been written when the budget runs out."""
    for block in blocks:
        if budget <= 0:
            return
        if _size(block) <= budget or block["type"] == "thinking":
            yield block
        elif block["type"] == "text":
            yield block | {"text": block["text"][: len(block["text"]) * budget // _size(block)]}
        else:
            yield block | {"input": {}}
        budget -= _size(block)
