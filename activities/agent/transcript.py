"""A conversation in the store: numbered entries, each written once and never changed."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from activities.contracts.agent import Position
from activities.store import Store
from domain.agent.turns import Access, Next, after_reply
from domain.stored import Stored
from domain.value import Value
from domain.worktree.workspace import Checkpoint

Block = dict[str, Any]

_ENTRY_NAME = r"\d+\.json"
_BEGUN_WAIT_SECONDS = 30
_BEGUN_POLL_SECONDS = 0.05


class Opening(Value):
    """Stored whole, because thinking blocks are tied to it and an upgrade may change a prompt."""

    model: str
    access: Access
    system: str
    tools: list[Block]


class Entry(Value):
    role: Literal["user", "assistant"]
    content: list[Block]
    opening: Opening | None = None
    """On the first entry."""
    recap: tuple[Block, ...] = ()
    """The model gets this in place of all earlier entries, which had outgrown its window."""
    stop_reason: str | None = None
    discarded: bool = False
    """An unusable reply: paid for and kept, but never sent back."""
    cut_by_cap: bool = False
    """Cut off because a budget had no room for more."""
    reservation: str | None = None
    usage: dict[str, int] | None = None
    cost: float = 0.0
    seconds: float = 0.0
    checkpoint: Checkpoint | None = None
    """On tool results: the files afterwards."""
    failed_commands: tuple[str, ...] = ()
    """On tool results: the ids of the calls whose command ran, and did not end with status 0."""

    def has_failed(self, result: Block) -> bool:
        return bool(result.get("is_error")) or result["tool_use_id"] in self.failed_commands

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.content if block["type"] == "tool_use"]

    @property
    def follows(self) -> Next:
        if self.role == "user" or self.cut_by_cap:
            return Next.GO_ON
        said_nothing = not any(block["type"] in ("text", "tool_use") for block in self.content)
        return after_reply(
            self.stop_reason, [call["name"] for call in self.calls], empty=said_nothing
        )


@dataclass
class Transcript:
    store: Store
    prefix: str

    async def find(self, index: int) -> Entry | None:
        stored = await self.store.get(self._key(index))
        return Entry.model_validate_json(stored) if stored else None

    async def entry(self, index: int) -> Entry:
        return Entry.model_validate_json(
            await self.store.read(Stored(key=self._key(index), size=0))
        )

    async def count(self) -> int:
        return len(await self.store.keys(self.prefix, _ENTRY_NAME))

    async def first(self, length: int) -> list[Entry]:
        return list(await asyncio.gather(*map(self.entry, range(length))))

    async def write(self, index: int, entry: Entry) -> Entry:
        """Returns the entry that stands, which is an earlier attempt's if there was one."""
        written = entry.model_dump_json(exclude_defaults=True).encode()
        return Entry.model_validate_json(await self.store.put_once(self._key(index), written))

    async def mark_begun(self) -> None:
        await self.store.put(self._begun_key, b"1")

    async def wait_until_begun(self) -> None:
        """A cache entry exists only once its reply has begun. Waiting longer is not worth it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_BEGUN_WAIT_SECONDS):
                while not await self.store.get(self._begun_key):  # noqa: ASYNC110
                    await asyncio.sleep(_BEGUN_POLL_SECONDS)

    @property
    def _begun_key(self) -> str:
        return self.prefix.replace("/conversations/", "/begun/")

    def after(self, index: int) -> Position:
        return Position(transcript=self.prefix, length=index + 1)

    def _key(self, index: int) -> str:
        return f"{self.prefix}/{index:05}.json"


async def read_conversations(store: Store, store_prefix: str) -> dict[str, list[Entry]]:
    """All of a task's conversations, by name."""
    conversations: dict[str, list[Entry]] = {}
    for key in await store.keys(f"{store_prefix}/conversations", f".+/{_ENTRY_NAME}"):
        entry = Entry.model_validate_json(await store.read(Stored(key=key, size=0)))
        conversations.setdefault(key.split("/")[-2], []).append(entry)
    return conversations


def since_last_recap(entries: list[Entry]) -> list[Entry]:
    return entries[max((index for index, each in enumerate(entries) if each.recap), default=0) :]


def as_messages(entries: list[Entry]) -> list[Block]:
    messages: list[Block] = []
    for entry in since_last_recap(entries):
        if entry.discarded:
            continue
        if messages and messages[-1]["role"] == entry.role:
            messages[-1]["content"] += entry.content
        else:
            messages.append({"role": entry.role, "content": [*entry.recap, *entry.content]})
    return messages


def size_of(content: object) -> int:
    return len(json.dumps(content, ensure_ascii=False).encode(errors="replace"))


def tool_result(call: Block, text: str, *, failed: bool = False) -> Block:
    content = text if text.strip() else "[empty]"
    return {
        "type": "tool_result",
        "tool_use_id": call["id"],
        "content": content,
        "is_error": failed,
    }


def subject_of(call: Block) -> str:
    """What the tool is to run on."""
    given = (call["input"].get(name) for name in ("command", "file_path", "pattern", "job"))
    return str(next(filter(None, given), ""))


def describe_call(call: Block) -> str:
    return " ".join(f"{call['name']} {subject_of(call)}".split())[:80]
