"""Some turns of a conversation, with one process of Claude Code running the tools."""

import time
from dataclasses import dataclass

from anthropic.lib.tools import ToolError

from activities.agent.claude import what_follows
from activities.agent.claude_code.gate import as_blocks, newest_blocks
from activities.agent.claude_code.program import PLACEHOLDER, ClaudeCodeProcess
from activities.agent.messages import read_prompt
from activities.agent.meter import Meter
from activities.agent.tools import answer_call
from activities.agent.transcript import Block, Entry, Opening, Transcript, tool_result
from activities.agent.turns import message_blocks, opening_for
from activities.contracts.agent import ClaudeCodeRun
from activities.errors import TryAgain
from activities.git.open_worktree import OpenWorktree
from activities.secrets import redact
from domain.agent.turns import REPORT_TOOL, Access, Next, Prompt, Role
from domain.tasks.budget import Refusal

# Toban runs these itself. `run` stands in for Bash.
_TOBANS_TOOLS = ("run", "history", REPORT_TOOL)
_TOOL_FIELDS = ("name", "description", "input_schema")


@dataclass
class Driver:
    job: ClaudeCodeRun
    transcript: Transcript
    entries: list[Entry]
    """Grows as the work goes on."""
    meter: Meter
    opened: OpenWorktree
    program: ClaudeCodeProcess

    async def drive(self) -> Refusal | None:
        turn = self.job.turn
        request = await self.program.next_request()
        if turn.message and len(self.entries) == turn.position.length:
            message = Entry(
                role="user",
                content=await message_blocks(turn, self.entries, self.transcript.store)
                + self._fresh_context(request),
                opening=_opening(turn.role, request) if turn.role else None,
                checkpoint=self.opened.workspace.checkpoint,
            )
            await self._append(message)
        while True:
            if self.entries[-1].role == "user" or self.entries[-1].discarded:
                if self._has_had_its_share():
                    return None
                reply = await self.meter.reply(self.transcript, self.entries, turn)
                if isinstance(reply, Refusal):
                    return reply
                self.entries.append(reply)
            if what_follows(self.entries[-1]) is not Next.RUN_TOOLS:
                return None
            await self._run_tools(self.entries[-1].calls)

    async def _run_tools(self, calls: list[Block]) -> None:
        started = time.monotonic()
        results, notes = [], []
        # One at a time, so that no command can move a link between a path's check and its use.
        for call in calls:
            result, more = await self._run_tool(call)
            results.append(result)
            notes += more
        writes = self.job.access is Access.WRITE
        entry = Entry(
            role="user",
            content=results + notes,
            checkpoint=await self.opened.save() if writes else self.opened.workspace.checkpoint,
            seconds=time.monotonic() - started,
        )
        await self._append(entry)

    async def _run_tool(self, call: Block) -> tuple[Block, list[Block]]:
        """The result, and the program's notes that came with it."""
        if call["name"] in _TOBANS_TOOLS:
            return await answer_call(self.opened, self.job.access, call), []
        try:
            request = await self.program.run_call(call)
        except ToolError as refusal:
            return tool_result(call, str(refusal), failed=True), []
        [result] = (block for block in newest_blocks(request) if block["type"] == "tool_result")
        return _plain_result(call, result), _notes(request)

    async def _append(self, entry: Entry) -> None:
        standing = await self.transcript.write(len(self.entries), entry)
        if standing.checkpoint != entry.checkpoint:
            raise TryAgain("an earlier attempt is still at work on this conversation")
        self.entries.append(standing)

    def _fresh_context(self, request: Block) -> list[Block]:
        """Each new process describes its surroundings again. The model needs only the changes."""
        known = [block for entry in self.entries for block in entry.content]
        return [note for note in _notes(request) if note not in known]

    def _has_had_its_share(self) -> bool:
        added = self.entries[self.job.turn.position.length :]
        turns = sum(entry.role == "assistant" for entry in added)
        seconds = sum(entry.seconds for entry in added)
        return turns >= self.job.turns or (turns > 0 and seconds >= self.job.seconds)


def _opening(role: Role, request: Block) -> Opening:
    """Claude Code's instructions and tools, then Toban's."""
    ours = opening_for(role)
    tools = [{field: tool[field] for field in _TOOL_FIELDS} for tool in request["tools"]]
    tools += [tool for tool in ours.tools if tool["name"] in _TOBANS_TOOLS]
    system = [_clean(block["text"]) for block in as_blocks(request["system"])]
    system += [read_prompt(Prompt(name="claude_code")), ours.system]
    return ours.model_copy(update={"system": "\n\n".join(system), "tools": tools})


def _notes(request: Block) -> list[Block]:
    """What the program itself tells the model: its surroundings, skills and reminders."""
    texts = (block["text"] for block in newest_blocks(request) if block["type"] == "text")
    notes = (_clean(text.replace(PLACEHOLDER, "")).strip() for text in texts)
    return [{"type": "text", "text": note} for note in notes if note]


def _plain_result(call: Block, result: Block) -> Block:
    """Text alone, whose size bounds its price."""
    parts = as_blocks(result.get("content") or [])
    text = _clean("\n".join(part.get("text", "[Only text can be read.]") for part in parts))
    return tool_result(
        call, text if text.strip() else "[empty]", failed=bool(result.get("is_error"))
    )


def _clean(text: str) -> str:
    return redact(text).encode(errors="replace").decode()
