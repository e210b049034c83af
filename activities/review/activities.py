"""The steps of a review that read the repository and keep the ledger."""

from dataclasses import dataclass

from pydantic import TypeAdapter
from temporalio import activity

from activities.contracts.review import (
    ClaimsJob,
    Docket,
    FixFacts,
    FixJob,
    Merged,
    MergeJob,
    Plan,
    PlanJob,
    ResultJob,
    Reviews,
    SettleJob,
    Standing,
    Written,
)
from activities.git.changes import read_changes
from activities.git.runner import Git
from activities.git.workshop import Workshop
from activities.review.files import begin_round, compare_fixes, files_named
from activities.secrets import redact
from activities.threads import in_thread
from domain.excerpt import clip
from domain.review import briefs
from domain.review.evidence import check_claim, path_of
from domain.review.finding import Dropped, Finding
from domain.review.ledger import Ledger, enter, hear_fixer, move_to, settle
from domain.review.loop import Tally
from domain.review.posted import POSTED_LIST
from domain.review.result import Loop, ReviewResult
from domain.review_output import markdown
from domain.review_output.words import verdict
from domain.stored import Stored
from domain.workspace import Workspace

_CHECKED = TypeAdapter(list[Finding | Dropped])
_FINDINGS_PER_VALIDATOR = 20
_LONGEST_REPORT = 100_000


@dataclass
class ReviewActivities(Reviews):
    workshop: Workshop

    @activity.defn
    async def plan_review(self, job: PlanJob) -> Plan:
        space = job.workspace
        earlier = await self._ledger(job.ledger) if job.ledger else None
        ledger, reading, overview = await in_thread(
            begin_round, await self._git(space, earlier), space, earlier, job.classes, job.paths
        )
        if job.posted:
            posted = POSTED_LIST.validate_json(await self.workshop.store.read(job.posted))
            ledger = ledger.having(posted=posted)
        portions = [
            {kind: await self._keep(space, "\n\n".join(files)) for kind, files in portion.items()}
            for portion in reading.portions
        ]
        return Plan(
            ledger=await self._keep(space, ledger.model_dump_json()),
            overview=await self._keep(space, overview),
            earlier_rounds=await self._keep(space, briefs.earlier_rounds(ledger))
            if earlier
            else None,
            portions=tuple(portions),
        )

    @activity.defn
    async def check_claims(self, job: ClaimsJob) -> Stored:
        claims, ledger = job.report.findings, await self._ledger(job.ledger)
        git = await self._git(job.workspace, ledger)
        files = await in_thread(files_named, git, ledger, set(map(path_of, claims)))
        rules = await self.workshop.store.read_text(job.rules or "")
        checked = await in_thread(
            lambda: [check_claim(c, job.reviewer, files.get(path_of(c)), rules) for c in claims]
        )
        return await self._keep(job.workspace, _CHECKED.dump_json(checked))

    @activity.defn
    async def merge_findings(self, job: MergeJob) -> Merged:
        space, store = job.workspace, self.workshop.store
        checked = [
            each
            for stored in job.checked
            for each in _CHECKED.validate_json(await store.read(stored))
        ]
        ledger = enter(await self._ledger(job.ledger), checked, space.repo.review.false_alarms)
        dockets = []
        if untested := ledger.untested:
            paths = {finding.place.path for finding in untested}
            files = await in_thread(files_named, await self._git(space, ledger), ledger, paths)
            for start in range(0, len(untested), _FINDINGS_PER_VALIDATOR):
                findings = untested[start : start + _FINDINGS_PER_VALIDATOR]
                text = await in_thread(briefs.for_validator, findings, ledger, files)
                ids = tuple(finding.id for finding in findings)
                dockets.append(Docket(text=await self._keep(space, text), ids=ids))
        posted = briefs.posted_findings(ledger)
        return Merged(
            ledger=await self._keep(space, ledger.model_dump_json()),
            dockets=tuple(dockets),
            posted=await self._keep(space, posted) if posted else None,
        )

    @activity.defn
    async def settle_findings(self, job: SettleJob) -> Standing:
        ledger = settle(await self._ledger(job.ledger), job.verdicts)
        reviewers = tuple(dict.fromkeys((*ledger.reviewers, *job.reviewers)))
        return await self._standing(
            job.workspace, ledger.having(reviewers=reviewers, failed_reviewers=job.failed)
        )

    @activity.defn
    async def inspect_fix(self, job: FixJob) -> FixFacts:
        space, ledger = job.workspace, await self._ledger(job.ledger)
        trees = tuple(stage.head for stage in (*ledger.stages, space))
        touched, undone = await in_thread(compare_fixes, await self._git(space, ledger), trees)
        standing = await self._standing(space, hear_fixer(ledger, job.answers))
        return FixFacts(standing=standing, trees=trees, touched=tuple(touched), undone=undone)

    @activity.defn
    async def write_review(self, job: ResultJob) -> Written:
        space, ledger = job.workspace, await self._ledger(job.ledger)
        if ledger.head != space.head:
            changes = await in_thread(
                read_changes, await self._git(space, ledger), ledger.head, space.head
            )
            ledger = move_to(ledger, space.head, changes)
        fields = {name: getattr(ledger, name) for name in ReviewResult.model_fields} | {
            "findings": tuple(map(_without_secrets, ledger.findings)),
            "dropped": tuple(
                each.model_copy(
                    update={
                        "finding": _without_secrets(each.finding),
                        "reason": redact(each.reason),
                    }
                )
                for each in ledger.dropped
            ),
            "loop": job.loop
            and Loop(**dict(job.loop), fixed=tuple(map(_without_secrets, ledger.fixed))),
            "cost": round(job.cost, 6),
            "validator_cost": round(job.validator_cost, 6),
        }
        result = ReviewResult(**fields)
        return Written(
            result=await self._keep(space, result.model_dump_json()),
            markdown=clip(markdown(result), _LONGEST_REPORT),
            summary=verdict(result).removesuffix("."),
        )

    async def _git(self, workspace: Workspace, ledger: Ledger | None) -> Git:
        """Git on the clone. After a failover, every round's files are made again."""
        clone = await self.workshop.clone(workspace.source)
        await in_thread(clone.fetch, workspace.rules_commit)
        for stage in (*(ledger.stages if ledger else ()), workspace):
            await in_thread(clone.fetch, stage.commit)
            if stage.checkpoint and not await in_thread(
                clone.git.succeeds, "cat-file", "-e", stage.head
            ):
                async with self.workshop.open(stage):
                    pass
        return clone.git

    async def _ledger(self, stored: Stored) -> Ledger:
        return Ledger.model_validate_json(await self.workshop.store.read(stored))

    async def _keep(self, workspace: Workspace, content: str | bytes) -> Stored:
        return await self.workshop.store.keep(f"{workspace.store_prefix}/review", content)

    async def _standing(self, workspace: Workspace, ledger: Ledger) -> Standing:
        return Standing(
            ledger=await self._keep(workspace, ledger.model_dump_json()),
            tally=Tally.of(ledger),
            fixable=await self._keep(workspace, briefs.for_fixer(ledger.fixable)),
            earlier_rounds=await self._keep(workspace, briefs.earlier_rounds(ledger)),
        )


def _without_secrets(finding: Finding) -> Finding:
    """A finding about a leaked key must not spread it."""
    texts = ("title", "evidence", "reason", "fix", "validator_note")
    fields: dict[str, str | None] = {name: redact(getattr(finding, name)) for name in texts}
    if finding.replacement and redact(finding.replacement) != finding.replacement:
        fields["replacement"] = None
    return finding.model_copy(update=fields)
