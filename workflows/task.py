"""A running task: its request, its status, and how it calls activities."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from temporalio import workflow
from temporalio.common import SearchAttributeKey

from activities.contracts.records import Record, Records
from domain.agent.turns import Material, Part, Prompt
from domain.ci.notes import FailureNote
from domain.coverage.unrun import UnrunCode
from domain.feedback.items import FeedbackItem, Reply
from domain.risk.level import Assessment
from domain.risk.pushes import TrustedPush
from domain.settings.repository import RepoSettings
from domain.stored import Stored
from domain.tasks.carried import LastTurn, Work, question_of
from domain.tasks.catalogue import say, terms
from domain.tasks.in_temporal import current_details
from domain.tasks.proposal import LeftOut
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import Told
from domain.tasks.task import (
    STATUS_MEMO,
    STEPS_KEPT,
    OwnersVerdict,
    Phase,
    Status,
    Step,
    TaskRequest,
)
from domain.tasks.task_text import explained
from workflows.approval import Approvals
from workflows.calls import USUAL, ContractT, InputT, ResultT, RetrySettings, call
from workflows.leases import HeldLeases
from workflows.progress import Reporter

_DROPPED_SIGNALS_LISTED = 5
"""For each request, so that a flood does not push the task's own steps out."""


class Skip(Exception):
    """Ends the task as `skipped`."""

    def __init__(self, why: Reason | Code, name: object = "", detail: str = "") -> None:
        self.why = (
            why if isinstance(why, Reason) else Reason(code=why, name=str(name), detail=detail)
        )
        super().__init__(say(self.why))


def why_cancelled(given: str) -> Reason:
    with suppress(ValueError):  # The queue gives a reason as JSON, and a person gives words.
        why = Reason.model_validate_json(given)
        return why if why.code is Code.ALERT_RECOVERED else Reason(code=Code.CALLED_OFF, cause=why)
    return Reason(code=Code.CALLED_OFF if given else Code.CANCELLED, detail=given)


class Task:
    def __init__(self, request: TaskRequest) -> None:
        info = workflow.info()
        self.request = request
        self.settings = request.settings
        self.repo = self.settings.of(request.repository) if request.repository else RepoSettings()
        self.approvals = Approvals(request.carried)
        self.leases = HeldLeases(self.settings)
        self.reporter = Reporter(self.settings)
        self.earlier = request.carried.work if request.carried else Work()
        """What it had done before a migration."""
        self.used = self.earlier.used
        self.tidy_ups: list[Callable[[], Awaitable[None]]] = []
        self.report: list[str] = []
        """Paragraphs of Markdown, stored when the task ends."""
        self.todo: list[Reason] = []
        self.failures: tuple[FailureNote, ...] = ()
        """What CI or a check said last."""
        self.cards = list(request.carried.cards) if request.carried else []
        """The workflow ids of the open approval request's messages in Slack."""
        self.excerpt = ""
        """Of the proposal that waits, for Temporal's UI."""
        self.replies: list[Reply] = []
        """Those that are posted."""
        self.left_out: list[LeftOut] = []
        self.own_replies: dict[str, str] = {}
        """The places whose reply the owner has decided on, with their own text if they gave one."""
        self.opinions: dict[str, Assessment] = {}
        """The model's, by the change and all that it was shown with it."""
        self.last_push: TrustedPush | None = None
        self.should_look = False
        """Something may have happened on the pull request while it waits."""
        self.is_resting = False
        """It waits for approval, and is between two looks at the pull request."""
        self.last_report: str | None = None
        """The editor's, as JSON."""
        self._dropped = Counter[int]()
        self.described_by_outsider = False
        """An outsider wrote the pull request's description, which every agent is given."""
        self.dependency_bot = ""
        """The login of the one that opened the pull request, if one did."""
        self.checked_out = False
        self.spend_was_reset = False
        """Since it began to wait at the daily cap."""
        self.told = (
            [Told(text=request.resume.told)] if request.resume and request.resume.told else []
        )
        """All that the owner has told it."""
        self.unrun: dict[str, UnrunCode] = {}
        """What the extra run of the checks found, by the digest of the change."""
        self.can_do_without_model = False
        """A diff is ready for the owner, so it is not worth waiting long for the model."""
        self.resume = None if self.earlier.has_agent else request.resume
        """The earlier run to continue from. None once the editor has loaded it."""
        self._told_ids: set[str] = set()
        self.ending = False
        self._last_turns = list(self.earlier.turns.values())
        readable_id = re.sub(r"[^A-Za-z0-9_-]+", "-", info.workflow_id)[:150]
        self.status = request.carried.status if request.carried else request.pending_status()
        prefix = self.status.store_prefix or f"tasks/{readable_id}/{info.first_execution_run_id}"
        inherited = self.status.read_outsiders or (request.resume and request.resume.read_outsiders)
        outsiders = bool(request.outsiders_words or inherited)
        self.update(id=info.workflow_id, store_prefix=prefix, read_outsiders=outsiders)
        self._conversations = 0

    @property
    def read_outsiders(self) -> bool:
        """Kept in the status, so that a run that goes on from the transcript inherits it."""
        return bool(self.status.read_outsiders)

    @read_outsiders.setter
    def read_outsiders(self, value: bool) -> None:
        self.update(read_outsiders=value)

    def update(self, **fields: Any) -> None:
        """The `status` query sees this at once, and the memo with the next step."""
        self.status = self.status.but(**fields)

    def enter(self, phase: Phase, what: Reason | Code, **fields: Any) -> None:
        """Begin a step, and show it wherever people look."""
        self.stop_if_cancelled()
        if self.approvals.carried and self.status.approval:
            return  # It is on its way back to a request that has been waiting all along.
        self._add_step(phase, what.of() if isinstance(what, Code) else what, **fields)

    def _add_step(self, phase: Phase, what: Reason, **fields: Any) -> None:
        step = Step(at=workflow.now(), phase=phase, what=what)
        self.update(phase=phase, steps=(*self.status.steps, step)[-STEPS_KEPT:], **fields)
        self._publish()

    def _publish(self) -> None:
        # The memo can be read while no worker runs, which a query cannot.
        workflow.upsert_memo({STATUS_MEMO: self.status.as_memo()})
        language, namespace = self.settings.language, workflow.info().namespace
        workflow.set_current_details(
            current_details(self.status, language, namespace, self.excerpt)
        )
        indexed = workflow.info().typed_search_attributes
        keys = {SearchAttributeKey.for_keyword(n): v for n, v in self.status.attributes().items()}
        if changed := [key.value_set(v) for key, v in keys.items() if v != indexed.get(key)]:
            workflow.upsert_search_attributes(changed)
        self.reporter.tell_queue(self.status)

    async def take_slot(self) -> None:
        """Before work that loads the model or the machine. Does nothing if the task holds one."""
        self.stop_if_cancelled()
        await self.leases.take_slot(new_work=self.status.status is Status.PENDING)
        self.update(status=Status.IN_PROGRESS)
        if self.status.code is Code.PAUSED:
            self.explain(None)

    def note_pause(self, *, paused: bool) -> None:
        """While it waits for its first slot."""
        if self.status.status is Status.PENDING and not self.ending:
            self.explain(why := Code.PAUSED.of() if paused else None)
            self._add_step(Phase.QUEUED, why or Code.RESUMED.of())

    def objection_to(self, verdict: OwnersVerdict) -> Reason | None:
        if workflow.cancellation_reason() is not None:
            return Code.DECIDED_ALREADY.of(cause=Code.IS_CANCELLED.of())
        if self.ending:
            return Code.NOTHING_WAITS.of()
        return self.approvals.objection_to(verdict, workflow.now())

    def hear(self, verdict: OwnersVerdict) -> Reason | None:
        """Returns why it does not count."""
        if not (why := self.objection_to(verdict)):
            self.approvals.hear(verdict, workflow.now())
            self._stop_asking()
        return why

    def be_told(self, told: Told) -> Reason | None:
        """Returns why it does not count."""
        if told.id in self._told_ids:
            return Code.HEARD_BEFORE.of()
        self.told.append(told)
        self._told_ids.update(filter(None, [told.id]))
        if not self.ending and self.approvals.send_back(told, workflow.now()):
            self._stop_asking()
        else:
            self.update(unheard=(*self.status.unheard, told))
        return None

    def _stop_asking(self) -> None:
        """At once, since the task may be busy with a further version for a while."""
        self.update(approval=None)
        self.explain(None)
        self._publish()

    def note_dropped(self, signal: str, why: Reason) -> None:
        self._dropped[self.approvals.asked] += 1
        if (over := self._dropped[self.approvals.asked] - _DROPPED_SIGNALS_LISTED) <= 1:
            what = Code.SIGNAL_DROPPED.of(name=signal, cause=why)
            self._add_step(self.status.phase, Code.SIGNALS_NOT_LISTED.of() if over == 1 else what)

    def pass_on_told(self) -> list[Part]:
        said = [Material(tag="owner_comment", content=each.text) for each in self.status.unheard]
        self.update(unheard=())
        return [*said, Prompt(name="told")] if said else []

    def note_unheard(self, words: Sequence[Told]) -> None:
        """For the task's ending."""
        if words:
            self.todo.append(Code.UNHEARD.of(detail=" ".join(each.text for each in words)[:500]))

    def note(self, what: Reason) -> None:
        """Add it to the report, in the owner's language, and only once."""
        if (said := say(what, self.settings.language)) not in self.report:
            self.report.append(said)

    def tell_of(self, passed_over: Reason) -> None:
        """Name it in the report, at a decision and in the task's ending."""
        self.note(passed_over)
        if passed_over not in self.todo:
            self.todo.append(passed_over)

    def note_replies(self, replies: Sequence[Reply]) -> None:
        self.replies += replies
        for each in replies:
            outcome = terms([each.outcome], self.settings.language)
            self.report.append(f"{each.item.url} ({outcome}): {each.text}")
            self.own_replies.pop(each.item.place, None)

    @property
    def dealt_with(self) -> list[FeedbackItem]:
        return [*(each.item for each in self.replies), *(each.item for each in self.left_out)]

    def explain(self, why: Reason | None, *todo: Reason) -> None:
        self.status = explained(self.status, why, *todo)

    async def call(
        self,
        activity: Callable[[ContractT, InputT], Awaitable[ResultT]],
        argument: InputT,
        summary: str,
        retries: RetrySettings = USUAL,
        queue: str | None = None,
    ) -> ResultT:
        self.stop_if_cancelled()
        return await call(activity, argument, self.settings, summary, retries, queue)

    async def keep(self, folder: str, text: str, summary: str) -> Stored:
        record = Record(prefix=f"{self.status.store_prefix}/{folder}", text=text)
        return await self.call(Records.keep_record, record, summary)

    def stop_if_cancelled(self) -> None:
        """An activity that finishes although it was cancelled swallows the cancellation."""
        if workflow.cancellation_reason() is not None and not self.ending:
            raise asyncio.CancelledError
        carried = self.request.carried
        if carried and carried.cancelled_for is not None and not self.ending:
            raise Skip(why_cancelled(carried.cancelled_for))

    def new_transcript(self, name: str) -> str:
        self._conversations += 1
        number = f"{self._conversations:03}"
        if self.request.carried:  # The plain numbers are taken.
            number = f"{workflow.info().start_time:%Y%m%d%H%M%S}.{number}"
        return f"{self.status.store_prefix}/conversations/{number}-{name}"

    def last_turn_of(self, name: str, brief: list[Part]) -> LastTurn | None:
        """Where a conversation about the same thing stood before a migration."""
        wanted = (None, question_of(brief)) if self._last_turns else ()
        for turn in reversed(self._last_turns):
            if turn.name == name and turn.question in wanted:
                # An editor goes on once. Any other answer serves whoever asks the same.
                self._last_turns = [t for t in self._last_turns if t is not turn or not t.files]
                return turn
        return None
