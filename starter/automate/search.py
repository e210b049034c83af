"""From a subject to the work that it holds."""

import hashlib
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from activities.contracts.base import Needs
from activities.contracts.queue import Order
from activities.github.access import GitHubAccess
from activities.github.errors import Refused
from activities.github.snapshot_reader import SnapshotReader
from activities.queue.memory import QueueMemory
from activities.queue.messages import execute
from activities.secrets import redact
from domain.automate import document
from domain.automate.halts import Cause, Halt, Halted
from domain.automate.invocation import Invocation
from domain.automate.issue import WHERE_TO_ANSWER, request_for, why_not
from domain.ci import Verdict
from domain.github.repository import PullRequestRef
from domain.intake.policy import FIX_ALL, watch_policy
from domain.intake.snapshot import Need, Snapshot, first_need, needs, red_key
from domain.queue.belonging import is_allowed, scope_of
from domain.queue.ticket import Ticket
from domain.tasks.catalogue import say
from domain.tasks.reason import Code
from domain.tasks.task import Kind, TaskRequest
from domain.value import BadInput
from starter.automate.files import name_of_document, read_document
from starter.automate.rows import preview_rows
from starter.checkout.whereabouts import choose_repository
from starter.session import Session

_LONGEST_DOCUMENT = 50_000
_IN_THE_ROW = "answer in the row, and set it to pending"


@dataclass(frozen=True)
class CandidateWork:
    request: TaskRequest
    title: str
    source: str
    version: str
    """Changes when there is reason to try again: new words or feedback, somebody else's commit."""
    halt: Halt | None = None
    ticket: Ticket | None = None
    """Set for a row of the queue."""
    where_to_answer: str = ""
    need: Need | None = None

    @property
    def key(self) -> str:
        """Names this version in the record of tries."""
        name = hashlib.sha256(ascii((self.request.task_id, self.version)).encode()).hexdigest()
        return f"automate/{name[:24]}"


@dataclass
class Search:
    session: Session
    github: GitHubAccess
    asked: Invocation
    notes: list[str] = field(default_factory=list)
    """What was seen and is no candidate."""

    async def find(self) -> dict[str, CandidateWork]:
        """By task id. Of two ways to the same task, the first counts."""
        subject = self.asked.subject
        if subject.kind == "doc":
            found = self._in_document(Path(subject.value))
        elif Needs.GITHUB not in self.session.environment.held():
            raise Halted(
                Cause.NOT_HERE, "GITHUB_TOKEN (or GH_TOKEN) is not set", self.asked.command()
            )
        elif subject.kind == "scope":
            found = await self._in_scope()
        elif subject.kind == "issue":
            found = await self._in_issue(PullRequestRef.parse(subject.value))
        else:
            found = await self._in_pull_request(PullRequestRef.parse(subject.value))
        by_id: dict[str, CandidateWork] = {}
        for work in found:
            by_id.setdefault(work.request.task_id, work)
        return by_id

    @property
    def _snapshots(self) -> SnapshotReader:
        session = self.session
        return self.github.snapshots(session.client, session.store, session.settings)

    @property
    def _label(self) -> str:
        subject = self.asked.subject
        return subject.value if subject.kind == "scope" else self.session.settings.scope

    def _in_document(self, path: Path) -> list[CandidateWork]:
        if len(text := redact(read_document(path))) > _LONGEST_DOCUMENT:
            raise BadInput(f"{path} has more than {_LONGEST_DOCUMENT:,} characters; split it")
        repository, base = choose_repository(self.asked.subject.repo, None, Path.cwd(), local=False)
        blank = TaskRequest(
            kind=Kind.CHANGE,
            settings=self.session.settings,
            repository=repository,
            base=base,
            base_name="HEAD" if repository.path else None,
        )
        name = name_of_document(path)
        return [
            CandidateWork(
                item.request(blank, name),
                item.title,
                f"{path}:{item.line}",
                version=item.text,  # An edit elsewhere is no reason to do it again.
                where_to_answer=document.WHERE_TO_ANSWER,
            )
            for item in document.items_of(text)
        ]

    async def _in_scope(self) -> list[CandidateWork]:
        settings = self.session.settings
        found = await self._own_work() if self._label == settings.scope else []
        for ref in await self._labelled_issues():
            is_ours = scope_of(settings, ref.repository) == settings.scope
            if is_ours and is_allowed(settings, ref.repository):
                found += await self._in_issue(ref)
        return found

    async def _own_work(self) -> list[CandidateWork]:
        settings = self.session.settings
        found = await self._rows()
        for ref in sorted(
            await self._snapshots.my_pull_requests(), key=lambda r: (r.slug, r.number)
        ):
            if is_allowed(settings, ref.repository):
                try:
                    found += await self._in_pull_request(ref)
                except Refused as refusal:
                    request = TaskRequest.about(ref, Kind.REVIEW_FIX, settings)
                    again = self.asked.command(target=request.task_id)
                    halt = Cause.NOT_HERE.halt(refusal.message, again)
                    found.append(CandidateWork(request, "", str(ref), "", halt))
        return found

    async def _labelled_issues(self) -> list[PullRequestRef]:
        settings, refs = self.session.settings, list[PullRequestRef]()
        places = [key for key in settings.repos if not Path(key).is_absolute()]
        owners = {place.partition("/")[0].lower() for place in (*places, *settings.queue.allow)}
        for owner in sorted(owners):
            try:
                refs += await self.github.search_labelled(owner, self._label)
            except Refused as refusal:
                if refusal.status != 422:  # The owner is gone, or hidden from this token.
                    raise
                self.notes.append(f"The issues of {owner} are left out: {refusal.message}")
        return refs

    async def _rows(self) -> list[CandidateWork]:
        session, settings = self.session, self.session.settings
        if self.asked.yes:
            await session.ensure_worker()
            order = Order(settings=settings, ui_url=session.ui_url, only=())
            waiting = await execute(session.client, order)
        else:
            waiting = await preview_rows(session)
        if trouble := waiting.board_trouble:
            doctor = self.asked.other_command("doctor")
            raise Halted(Cause.NOT_HERE, trouble, f"{doctor} && {self.asked.command()}")
        self.notes += [f"The row {row.title!r} is left: {row.why}" for row in waiting.left]
        memory = QueueMemory(session.store, settings.scope)
        return [
            CandidateWork(
                row.work.request(settings, await memory.instruction(row.work)),
                row.work.title,
                row.work.link or "the queue",
                version=row.mark,
                ticket=row,
                where_to_answer=_IN_THE_ROW,
            )
            for row in waiting.ready
        ]

    async def _in_issue(self, ref: PullRequestRef) -> list[CandidateWork]:
        settings = self.session.settings
        issue = await self.github.read_issue(ref, self._label)
        if not issue.is_open:
            self.notes.append(f"{ref} is closed.")
            return []
        request = request_for(issue, settings)
        halt = why_not(issue, self._label, self.asked.command(target=request.task_id))
        return [
            CandidateWork(
                request,
                issue.title,
                issue.url,
                request.instruction,
                halt,
                where_to_answer=WHERE_TO_ANSWER,
            )
        ]

    async def _in_pull_request(self, ref: PullRequestRef) -> list[CandidateWork]:
        seen = await self._snapshots.look_closely(ref)
        if Kind.CI_FIX in (need.kind for need in needs(seen)[:1]) and not seen.busy:
            seen = await self._snapshots.with_diagnosis(seen)
        # Its own push is no new cause: an outside scheduler would pay for a fix at every run.
        own_push = any(task.kind is Kind.CI_FIX and seen.sha in task.commits for task in seen.tasks)
        tries = {*await self._snapshots.tries(seen), *[red_key(ref, seen.sha)] * own_push}
        settings = self.session.settings
        need = first_need(seen, watch_policy(settings), tries)
        if busy := seen.busy:
            need = Need(kind=busy.kind if busy.kind in FIX_ALL else Kind.REVIEW_FIX, keys=())
        if not need:
            why = seen.ci.reason if seen.state == "open" else f"it is {seen.state}"
            self.notes.append(f"{ref} has no open feedback and no red CI: {why}.")
            return []
        request = TaskRequest.about(ref, need.kind, settings)
        halt = await self._halt(seen, need, request.task_id)
        version = seen.sha if need.kind is Kind.CI_FIX else " ".join(need.keys)
        return [CandidateWork(request, seen.title, seen.url, version, halt, need=need)]

    async def _halt(self, seen: Snapshot, need: Need, task_id: str) -> Halt | None:
        session, again = self.session, self.asked.command(target=task_id)
        if busy := seen.busy:
            command = f"{self.asked.other_command('show', busy.id)} && {again}"
            halt = Cause.DUPLICATE.halt(f"{busy.id} is working on {seen.ref}", command)
            return None if busy.id == task_id else halt
        reader = self.github.pull_requests(session.store, session.settings.worker.write_lag)
        if why := (await reader.read_pull_request(seen.ref)).why_not_writable():
            return Cause.NOT_HERE.halt(say(why), again)
        if seen.ci.verdict is Verdict.CONFLICT and need.kind is not Kind.BRANCH_UPDATE:
            return Cause.REFUSED.halt(
                f"{seen.ref} conflicts with {seen.base}; resolve that first", again
            )
        if not need.obstacle:
            return None
        if need.obstacle.code is Code.BASE_IS_RED:
            again = f"gh pr update-branch {shlex.quote(seen.url)} && {again}"
        return Cause.VALIDATION_BLOCKED.halt(say(need.obstacle), again)
