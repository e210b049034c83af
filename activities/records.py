"""Work on stored text."""

from dataclasses import dataclass

from temporalio import activity

from activities.agent.transcript import Transcript, read_conversations
from activities.contracts.records import Record, RequestFacts, TranscriptCopy
from activities.secrets import redact
from activities.store import Store
from domain.agent.turns import REPORT_TOOL
from domain.risk.level import Assessment
from domain.risk.request import assess_request
from domain.stored import Stored


@dataclass
class RecordActivities:
    store: Store

    @activity.defn
    async def keep_record(self, record: Record) -> Stored:
        return await self.store.keep(record.prefix, redact(record.text))

    @activity.defn
    async def assess_request(self, facts: RequestFacts) -> Assessment:
        return assess_request(await self.store.read_text(facts.text), facts.paths, facts.repo)

    @activity.defn
    async def copy_transcript(self, copy: TranscriptCopy) -> int:
        conversations = await read_conversations(self.store, copy.from_prefix)
        editors = [entries for name, entries in conversations.items() if name.endswith("-editor")]
        if not editors or not (opening := editors[-1][0].opening):
            return 0
        # The tools are part of the transcript, so its report must hold all that this run asks for.
        report = next(tool for tool in opening.tools if tool["name"] == REPORT_TOOL)
        if not set(copy.report_schema["properties"]) <= set(report["input_schema"]["properties"]):
            return 0
        entries = editors[-1]
        if any(call["name"] != REPORT_TOOL for call in entries[-1].calls):  # They never ran.
            entries = entries[:-1]
        for index, entry in enumerate(entries):
            paid = entry.model_copy(update={"reservation": None})
            await Transcript(self.store, copy.to).write(index, paid)
        return len(entries)
