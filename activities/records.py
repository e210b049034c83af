"""Work on stored text."""

from dataclasses import dataclass

from temporalio import activity

from activities.contracts.records import Record, Records, RequestFacts
from activities.secrets import redact
from activities.store import Store
from domain.risk.level import Assessment
from domain.risk.request import assess_request
from domain.stored import Stored


@dataclass
class RecordActivities(Records):
    store: Store

    @activity.defn
    async def keep_record(self, record: Record) -> Stored:
        return await self.store.keep(record.prefix, redact(record.text))

    @activity.defn
    async def assess_request(self, facts: RequestFacts) -> Assessment:
        return assess_request(await self.store.read_text(facts.text), facts.paths, facts.repo)
