"""The activity for one model turn."""

import json
from dataclasses import dataclass

from temporalio import activity

from activities.agent.claude import Claude, what_follows
from activities.agent.messages import read_prompt, render
from activities.agent.tool_definitions import tools_for
from activities.agent.transcript import (
    Entry,
    Opening,
    Transcript,
    as_messages,
    describe_call,
    tool_result,
)
from activities.contracts.agent import Model, Turn, Turned
from activities.errors import Stop
from activities.secrets import hide_own_secrets, redact
from activities.store import Store
from domain.agent import REPORT_TOOL, Next, Role


def opening_for(role: Role) -> Opening:
    return Opening(
        model=role.model,
        access=role.access,
        system=read_prompt(role.system),
        tools=tools_for(role.access, role.report_schema),
    )


@dataclass
class ModelActivities(Model):
    claude: Claude
    store: Store

    @activity.defn
    async def take_turn(self, turn: Turn) -> Turned:
        transcript = Transcript(self.store, turn.position.transcript)
        entries = await transcript.first(turn.position.length)
        if turn.message:
            entries.append(await transcript.write(len(entries), await self._message(turn, entries)))
        reply = await transcript.find(len(entries))
        if reply is None:
            if (opening := entries[0].opening) is None:
                raise Stop(f"{transcript.prefix} has no opening")
            if turn.after:
                await Transcript(self.store, turn.after).wait_until_begun()
            begun = transcript.mark_begun if turn.role else None
            fresh = await self.claude.reply(opening, as_messages(entries), turn.settings, begun)
            reply = await transcript.write(len(entries), fresh)
        follows = what_follows(reply)
        report = json.dumps(reply.calls[0]["input"]) if follows is Next.READ_REPORT else "null"
        return Turned(
            position=transcript.after(len(entries)),
            next=follows,
            stop_reason=reply.stop_reason,
            doing=redact(", ".join(map(describe_call, reply.calls)))[:200],
            report=json.loads(hide_own_secrets(report)),
            cost=reply.cost,
            seconds=reply.seconds,
        )

    async def _message(self, turn: Turn, entries: list[Entry]) -> Entry:
        """The API wants a result for every call, also for a report and for a tool never offered."""
        unanswered = entries[-1].calls if entries and not entries[-1].discarded else []
        results = [
            tool_result(call, "Received.")
            if call["name"] == REPORT_TOOL
            else tool_result(call, "There is no such tool here.", failed=True)
            for call in unanswered
        ]
        return Entry(
            role="user",
            content=results + [await render(part, self.store) for part in turn.message],
            opening=opening_for(turn.role) if turn.role else None,
        )
