"""What to do about one message: tell a task, start one, or ask. Nothing is changed here."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from temporalio.client import Client

from activities.contracts.collect import HearingQuery
from activities.queue.messages import queue_state
from activities.store import Store
from activities.tasks import describe, request_of, resume_from, status_of
from domain.collect.message import LONGEST
from domain.collect.said import Said
from domain.collect.wish import Wish
from domain.github.repository import PullRequestRef
from domain.settings import Settings
from domain.slack.thread import Topic
from domain.tasks.going_on import fix_for, run_again, why_not_told
from domain.tasks.reason import Code, Reason
from domain.tasks.steering import THE_OWNER, Asker
from domain.tasks.task import Kind, TaskRequest, TaskStatus
from domain.tasks.task_text import command_for
from domain.value import Value


class Plan(Value):
    """An empty one means that the words were not for Toban, or ask nothing."""

    words: str = ""
    tell: str | None = None
    """The id of an open task."""
    run_id: str | None = None
    start: TaskRequest | None = None
    answer: Reason | None = None
    unclear: Wish | None = None
    """What the next reply in the thread is to complete."""


class TooEarly(Exception):
    """The words are for a task that has yet to start, or for the end of a triage."""


class WhoseIsIt(Exception):
    def __init__(self, ref: PullRequestRef) -> None:
        self.ref = ref


class Opening(Value):
    """What the first message of a thread says, where Toban has not spoken yet."""

    topic: Topic = Topic()
    text: str = ""


@dataclass
class Understanding:
    temporal: Client
    store: Store
    query: HearingQuery
    topic: Topic | None
    unclear: Wish | None
    read_opening: Callable[[], Awaitable[Opening]]

    @property
    def said(self) -> Said:
        return self.query.said

    @property
    def settings(self) -> Settings:
        return self.query.settings

    @cached_property
    def asker(self) -> Asker:
        """An approver may let anything out, but nothing proves an approver's write access."""
        member = self.said.member
        is_owner = member == self.settings.slack.owner
        return THE_OWNER if is_owner else Asker(may_order=True, name=member)

    async def plan(self) -> Plan:
        said, wish = self.said, Wish.read(self.said.words, self.settings)
        if not (said.addressed or self.topic or self.unclear):
            return Plan()
        if said.is_cut:
            return Plan(answer=Code.TALK_TOO_LONG.of(most=f"{LONGEST:,}"))
        opening = Opening(topic=self.topic) if self.topic else await self.read_opening()
        task = await self._task_of(opening.topic)
        if task and task.approval and wish.agrees:
            command = command_for("approve", task)
            return Plan(answer=Code.TALK_WORDS_APPROVE_NOTHING.of(command=command))
        if wish.asks_nothing:
            return Plan()
        if task and not wish.words:
            return Plan(answer=Code.TALK_WHAT_TO_DO.of(name=task.repository or task.id))
        if self.unclear:
            if not (said.addressed or wish.repositories or self.unclear.repositories):
                return Plan()
            wish = wish.answering(self.unclear)
        if task and task.kind is Kind.ALERT_TRIAGE:
            return await self._under_a_triage(task, wish)
        own, wish = opening.topic.pull_request, wish.about(opening.topic.pull_request)
        is_free = not task or task.status.ended or wish.pull_requests != (own,)
        if not task or (wish.command and wish.pull_requests and is_free):
            return await self._start_anew(wish, opening.text)
        return await self._go_on(task, wish)

    async def _task_of(self, topic: Topic) -> TaskStatus | None:
        """The one that waits for a decision, or else one that is open, or else the latest."""
        if not topic.tasks:
            return None
        # The queue is asked first. A task that starts between the two reads is then in one of them.
        queue = await queue_state(self.temporal, self.settings)
        found = [await status_of(self.temporal, each) for each in topic.tasks]
        tasks = [each for each in found if each]
        if open_tasks := [each for each in tasks if not each.status.ended]:
            return next((each for each in open_tasks if each.approval), open_tasks[0])
        if queue.is_yet_to_start(topic.tasks[0]):
            raise TooEarly
        return next(iter(tasks), None)

    async def _under_a_triage(self, triage: TaskStatus, wish: Wish) -> Plan:
        if not triage.status.ended:
            if wish.asks_for_a_fix:
                raise TooEarly
            return await self._tell(triage.id, wish.words)
        # People talk to each other under an alert.
        if not (self.said.addressed or self.unclear or wish.asks_for_a_fix):
            return Plan()
        if wish.wants_to_know:
            return await self._go_on(triage, wish)
        asked = await request_of(self.temporal, triage.id)
        if asked.repository and not (self.unclear and wish.repositories):
            wish = wish.but(repositories=(asked.repository,))
        # The triage says what is to be done, so only the place can be unclear.
        if question := wish.but(pull_requests=(), issue="").question_of_place(self.settings):
            return Plan(answer=question, unclear=wish)
        found = await self.store.text_if_kept(triage.report)
        placed = asked.but(repository=wish.repositories[0])
        fix = fix_for(placed, triage.title, found, wish.words, self.settings)
        return await self._start(fix, wish.words)

    async def _start_anew(self, wish: Wish, around: str = "") -> Plan:
        if question := wish.question(self.settings):
            return Plan(answer=question, unclear=wish)
        if wish.only_points and self.query.mine is None:
            raise WhoseIsIt(wish.pull_requests[0])
        request = wish.request(self.settings, mine=self.query.mine is not False)
        if around and request.kind is Kind.CHANGE:
            quoting = request.quoting(f"This was said under a message in Slack:\n\n{around}")
            return await self._start(quoting, wish.words)
        return await self._start(request.but(asker=self.asker), request.instruction)

    async def _go_on(self, task: TaskStatus, wish: Wish) -> Plan:
        request = await request_of(self.temporal, task.id)
        if why := why_not_told(request, task):
            can_start = task.status.ended and wish.pull_requests
            return await self._start_anew(wish) if can_start else Plan(answer=why)
        if not task.status.ended:
            return await self._tell(task.id, wish.words)
        if task.patch and await self.store.text_if_kept(task.patch) is None:
            command = command_for("retry", task)
            return Plan(answer=Code.NOTHING_TO_GO_ON_FROM.of(name=task.id, command=command))
        again = run_again(request, task, self.settings).but(resume=resume_from(task, wish.words))
        return await self._start(again, wish.words)

    async def _start(self, request: TaskRequest, words: str) -> Plan:
        """An open task of the same id would not see the request's words, so it is told them."""
        running = await status_of(self.temporal, request.task_id)
        if not running or running.status.ended:
            return Plan(start=request.but(answer_in=self.said.thread), words=words)
        asked = await request_of(self.temporal, running.id)
        plan = await self._tell(running.id, "" if words in asked.instruction else words)
        if asked.answer_in == self.said.thread:
            return plan
        return plan.but(answer=Code.TALK_ALREADY_AT_IT.of(name=running.id))

    async def _tell(self, task_id: str, words: str) -> Plan:
        run = await describe(self.temporal, task_id)
        return Plan(tell=task_id, run_id=run.run_id if run else None, words=words)
