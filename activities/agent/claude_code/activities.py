"""The activity that lets Claude Code work on a conversation."""

import asyncio
import importlib
import shutil
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from temporalio import activity

from activities.agent.meter import Meter, cancel_was_requested
from activities.agent.transcript import Entry, Transcript
from activities.agent.turns import summarize
from activities.contracts.agent import ClaudeCodeRun, Turned
from activities.errors import Stop
from activities.git.disk import folder_name
from activities.git.worktrees import WorktreePool
from domain.agent.turns import Access, Next
from domain.tasks.budget import Refusal
from domain.tasks.reason import Code
from domain.worktree.workspace import Checkpoint

_MORE_TO_DO = (Next.RUN_TOOLS, Next.GO_ON)


def is_installed() -> bool:
    return find_spec("claude_agent_sdk") is not None


@dataclass
class ClaudeCodeActivities:
    pool: WorktreePool
    meter: Meter

    @activity.defn
    async def run_claude_code(self, job: ClaudeCodeRun) -> Turned:
        turn = job.turn
        transcript = Transcript(self.pool.store, turn.position.transcript)
        entries = await transcript.first(turn.position.length)
        while stored := await transcript.find(len(entries)):
            entries.append(stored)
            if stored.follows not in _MORE_TO_DO:  # Anything after it belongs to a later run.
                break
        added = entries[turn.position.length :]
        if added:
            await self.meter.settle(added[-1])
        refusal, cancelled = None, False
        if not added or added[-1].follows in _MORE_TO_DO:
            try:
                refusal = await self._work(job, transcript, entries)
            except (Stop, asyncio.CancelledError) as error:
                # The task ends either way. Returning lets it keep the cost and the change so far:
                # it is told of the cancellation, and meets the same `Stop` in the next run.
                cancelled = cancel_was_requested()
                worked = any(entry.usage for entry in entries[turn.position.length :])
                if not ((cancelled and entries) or (worked and isinstance(error, Stop))):
                    raise
        turned = await summarize(turn, transcript, entries, refusal, cancelled=cancelled)
        return turned.but(checkpoint=_latest_checkpoint(job, entries))

    async def _work(
        self, job: ClaudeCodeRun, transcript: Transcript, entries: list[Entry]
    ) -> Refusal | None:
        if not is_installed():
            raise Stop(Code.NEEDS_CLAUDE_CODE_EXTRA.of())
        # The import takes seconds, during which this worker must go on heartbeating.
        await asyncio.to_thread(importlib.import_module, f"{__package__}.progress")
        from activities.agent.claude_code.program import start_program
        from activities.agent.claude_code.progress import Driver

        workspace = job.workspace.but(checkpoint=_latest_checkpoint(job, entries))
        async with AsyncExitStack() as stack:
            opened = await stack.enter_async_context(self.pool.open(workspace))
            if job.access is not Access.WRITE:
                await stack.aclose()  # Reviewers share a worktree, and must not take turns.
            home = stack.enter_context(self._new_home(transcript))
            command = "" if entries else job.command
            async with start_program(Path(home), opened.worktree, job, command) as program:
                return await Driver(job, transcript, entries, self.meter, opened, program).drive()

    def _new_home(self, transcript: Transcript) -> tempfile.TemporaryDirectory[str]:
        homes = self.pool.home / "claude-code"
        homes.mkdir(exist_ok=True)
        prefix = f"{folder_name(transcript.prefix)}."
        for left_by_a_crash in homes.glob(f"{prefix}*"):
            shutil.rmtree(left_by_a_crash, ignore_errors=True)
        return tempfile.TemporaryDirectory(prefix=prefix, dir=homes, ignore_cleanup_errors=True)


def _latest_checkpoint(job: ClaudeCodeRun, entries: list[Entry]) -> Checkpoint | None:
    added = [entry for entry in entries[job.turn.position.length :] if entry.role == "user"]
    return added[-1].checkpoint if added else job.workspace.checkpoint
