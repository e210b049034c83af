"""The fields that a request may have. Anything else is refused."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from simulator.model.errors import Refused

Json = dict[str, Any]


def as_blocks(content: Any) -> Any:
    """A string stands for one text block."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class CacheControl(Shape):
    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] = "5m"


class Cacheable(Shape):
    cache_control: CacheControl | None = None


class Text(Cacheable):
    type: Literal["text"]
    text: str
    citations: list[Json] | None = None


class Image(Cacheable):
    type: Literal["image"]
    source: Json


class Thinking(Shape):
    type: Literal["thinking"]
    thinking: str
    signature: str


class ToolUse(Cacheable):
    type: Literal["tool_use"]
    id: str = Field(pattern=r"^[a-zA-Z0-9_-]+$")
    name: str = Field(min_length=1)
    input: Json
    caller: Json = {}
    toolset_name: str | None = None


class ToolResult(Cacheable):
    type: Literal["tool_result"]
    tool_use_id: str
    content: Annotated[
        list[Annotated[Text | Image, Field(discriminator="type")]], BeforeValidator(as_blocks)
    ] = []
    is_error: bool = False


class UserMessage(Shape):
    role: Literal["user"]
    content: Annotated[
        list[Annotated[Text | Image | ToolResult, Field(discriminator="type")]],
        BeforeValidator(as_blocks),
    ]


class AssistantMessage(Shape):
    role: Literal["assistant"]
    content: Annotated[
        list[Annotated[Text | Thinking | ToolUse, Field(discriminator="type")]],
        BeforeValidator(as_blocks),
    ]


class SystemMessage(Shape):
    role: Literal["system"]
    content: Annotated[list[Text], BeforeValidator(as_blocks)]


class Tool(Cacheable):
    type: Literal["custom"] | None = None
    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,128}$")
    description: str = ""
    input_schema: Json
    strict: bool = False
    input_examples: list[Json] = []
    eager_input_streaming: bool | None = None


class ToolChoice(Shape):
    type: Literal["auto", "none", "any", "tool"]
    name: str = ""
    disable_parallel_tool_use: bool = False


class ThinkingConfig(Shape):
    type: Literal["adaptive", "between_tools", "enabled", "disabled"]
    display: Literal["summarized", "omitted"] | None = None
    budget_tokens: int = 0


class OutputFormat(Shape):
    type: Literal["json_schema"]
    schema_: Json = Field(alias="schema")


class OutputConfig(Shape):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    format: OutputFormat | None = None


class Metadata(Shape):
    user_id: str | None = Field(default=None, max_length=512)


class CountTokens(Cacheable):
    model: str
    messages: list[
        Annotated[UserMessage | AssistantMessage | SystemMessage, Field(discriminator="role")]
    ] = Field(min_length=1)
    system: Annotated[list[Text], BeforeValidator(as_blocks)] = []
    tools: list[Tool] = []
    tool_choice: ToolChoice | None = None
    thinking: ThinkingConfig | None = None
    output_config: OutputConfig | None = None


class CreateMessage(CountTokens):
    max_tokens: int = Field(ge=0)
    stream: bool = False
    stop_sequences: list[str] = []
    metadata: Metadata | None = None
    service_tier: Literal["auto", "standard_only"] = "auto"
    inference_geo: str | None = None


def check_shape(shape: type[Shape], body: bytes) -> None:
    try:
        shape.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}") from None
