"""Work on stored text."""

from dataclasses import dataclass

from temporalio import activity

from activities.agent.transcript import Transcript, read_conversations
from activities.contracts.records import Record, RequestFacts, Selection, TranscriptCopy
from activities.secrets import redact
from activities.store import Store
from domain.agent.turns import REPORT_TOOL
from domain.feedback.feedback_text import numbered
from domain.feedback.items import OpenFeedback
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
    async def select_feedback(self, selection: Selection) -> OpenFeedback:
        feedback, read = selection.feedback, self.store.read_text
        chosen = [item for item in feedback.items if item.id in selection.ids]
        sections = [await read(item.section or "") for item in chosen]
        words = "\n\n".join([await read(item.words or "") for item in chosen])
        text = numbered(sections, await read(feedback.conversation or ""))
        items = (item.model_copy(update={"id": f"F{n}"}) for n, item in enumerate(chosen, start=1))
        return feedback.model_copy(
            update={
                "items": tuple(items),
                "text": await self.store.keep(selection.store_prefix, text),
                "words": await self.store.keep(selection.store_prefix, words),
            }
        )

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
