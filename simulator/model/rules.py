"""What current models refuse in a request whose fields are well formed."""

from itertools import pairwise

from simulator.model.errors import Refused
from simulator.model.request import Request, Turn, digest
from simulator.model.schemas import MAX_STRICT_TOOLS, check_schemas
from simulator.model.shapes import as_blocks


def sign(thinking: str, prefix_digest: str) -> str:
    """A signature ties a thinking block to its text and to all that came before it."""
    return prefix_digest + digest(thinking, prefix_digest)


def check_request(request: Request) -> None:
    _check_settings(request)
    _check_tools(request)
    _check_content(request)
    _check_tool_results(request)
    _check_signatures(request)


def _check_settings(request: Request) -> None:
    if request.option("tool_choice").get("type") in ("any", "tool"):
        raise Refused('tool_choice: type "tool" and "any" are not supported for this model.')
    thinking = request.option("thinking")
    kind = thinking.get("type", "adaptive")
    if kind == "between_tools" and request.model == "claude-sonnet-5-5":
        if request.option("output_config").get("effort") in ("xhigh", "max"):
            raise Refused('"thinking.type.between_tools" needs an effort of "high" or below.')
    elif kind != "adaptive":
        raise Refused(f'"thinking.type.{kind}" is not supported for this model.')
    if "budget_tokens" in thinking:
        raise Refused("thinking.budget_tokens: Extra inputs are not permitted")
    if request.body.get("max_tokens") == 0 and (
        request.body.get("stream") or request.output_schema
    ):
        raise Refused("max_tokens: 0 cannot be combined with streaming or an output format.")


def _check_tools(request: Request) -> None:
    if len(set(request.tool_names)) < len(request.tools):
        raise Refused("tools: Tool names must be unique.")
    strict = {}
    for i, tool in enumerate(request.tools):
        where, schema = f"tools.{i}.custom.input_schema", tool["input_schema"]
        if schema.get("type") != "object":
            raise Refused(f"{where}.type: Input should be 'object'")
        if schema.keys() & {"oneOf", "allOf", "anyOf"}:
            raise Refused(f"{where}: oneOf, allOf and anyOf are not supported at the top level")
        if tool.get("strict"):
            strict[where] = schema
    if len(strict) > MAX_STRICT_TOOLS:
        raise Refused(f"Too many strict tools ({len(strict)}). The limit is {MAX_STRICT_TOOLS}.")
    if request.output_schema is not None:
        strict["output_config.format.schema"] = request.output_schema
    check_schemas(strict)


def _check_content(request: Request) -> None:
    if request.turns[0].role == "system":
        raise Refused("messages.0: use the top-level `system` parameter for the first instructions")
    for i, message in enumerate(request.body["messages"]):
        if not message["content"]:
            raise Refused(f"messages.{i}: all messages must have non-empty content")
    for position in request.prompt:
        block = position.block
        # A tool result may be an empty string, but may not hold an empty block.
        inner = as_blocks(block.get("content") or [])
        if block.get("is_error") and not inner:
            raise Refused(f"{position.where}: content cannot be empty if `is_error` is true")
        for part in [block, *(inner if isinstance(block.get("content"), list) else [])]:
            if part.get("type") == "text" and not part["text"].strip():
                raise Refused(f"{position.where}: text content blocks must be non-empty")


def _check_tool_results(request: Request) -> None:
    used = [block["id"] for turn in request.turns for block in turn.of_type("tool_use")]
    if len(set(used)) < len(used):
        raise Refused("messages: `tool_use` ids must be unique")
    nothing = Turn(0, "", [])
    for earlier, turn in pairwise([nothing, *request.turns, nothing]):
        asked = [block["id"] for block in earlier.of_type("tool_use")]
        given = [block["tool_use_id"] for block in turn.of_type("tool_result")]
        if unexpected := [id_ for id_ in given if id_ not in asked]:
            raise Refused(
                f"messages.{turn.index}: unexpected `tool_use_id` found in `tool_result` blocks: "
                f"{unexpected[0]}. It must belong to a `tool_use` block of the previous message."
            )
        if len(set(given)) < len(given):
            raise Refused(f"messages.{turn.index}: each `tool_use` must have a single result")
        leading = {block.get("tool_use_id") for block in turn.blocks[: len(asked)]}
        if missing := [id_ for id_ in asked if id_ not in leading]:
            raise Refused(
                f"messages.{earlier.index}: `tool_use` ids were found without `tool_result` "
                f"blocks immediately after: {', '.join(missing)}."
            )


def _check_signatures(request: Request) -> None:
    prefix = ""
    for position in request.prompt:
        block = position.block
        if block.get("type") == "thinking":
            invalid = f"{position.where}: Invalid `signature` in `thinking` block."
            signed_prefix = block["signature"][: len(block["signature"]) // 2]
            if block["signature"] != sign(block["thinking"], signed_prefix):
                raise Refused(invalid)
            if signed_prefix != prefix:
                raise Refused(f"{invalid} The block is bound to a different conversation.")
        prefix = position.content_digest
