"""One sequence: a pull request, its tasks, and people who act while those work."""

import asyncio
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from datetime import timedelta

from temporalio.service import RPCError

from activities.deciding import ask_to_decide
from activities.tasks import read_steps, start_task
from domain.github.repository import PullRequestRef
from domain.tasks.proposal import Proposal
from domain.tasks.steering import Told
from domain.tasks.task import Decision, Kind, OwnersVerdict, Phase, TaskRequest, TaskStatus
from tests.people.github_people import People
from tests.people.marks import changed_lines
from tests.people.plan import Move, draw

_PATIENCE = 2
"""Seconds that the owner waits for the task to react. Any order is valid, so no rule rests on it."""


@dataclass(frozen=True)
class Shown:
    """A stored proposal, with the stored texts that it points to."""

    proposal: Proposal
    lines: list[str]
    requests: dict[int, str]
    """The comments that it answers, by the id of the first in their place."""


@dataclass(frozen=True)
class Word:
    """Something that the owner has said."""

    kind: str
    clock: int
    pushes: int
    shown: Shown | None = None
    mark: str = ""
    own_replies: dict[int, str] = field(default_factory=dict)


@dataclass
class Run:
    words: list[Word] = field(default_factory=list)
    ended: TaskStatus | None = None
    clock: int = 0
    pushes: int = 0
    """With `clock`, when it ended."""
    unanswered: dict[int, str] = field(default_factory=dict)
    """The links of the requests that it left, by the id of the first comment in their place."""


def place_of(item):
    return item.first_comment_id or int(item.place.partition(":")[2])


class Sequence:
    def __init__(self, lane, seed, plan=None):
        self.seed, self._lane = seed, lane
        self._first, self._moves = plan or draw(seed)
        self.people = People(lane.github, seed)
        self.log, self.runs = [], []
        self._requests, self._checked = [], set()

    async def play(self):
        self._on_github("start", self._first)
        await self._run()
        # As a watch would, a second task takes up what the first has left.
        left = [self.people.scenes[-1].requests[first] for first in self.people.unanswered()]
        if not self.people.pull.closed_at and any("high" not in " ".join(each) for each in left):
            self._moves = {}
            await self._run()

    async def _run(self):
        lane, people, run = self._lane, self.people, Run()
        self.runs.append(run)
        ref = PullRequestRef(slug=people.repo.slug, number=people.pull.number)
        settings = lane.settings.but(repos={ref.slug: lane.settings.repos[lane.slug]})
        self._requests = []
        self._task = await start_task(
            lane.client, TaskRequest.about(ref, Kind.REVIEW_FIX, settings)
        )
        try:
            while not (status := await lane.until(self._task, self._waits)).status.ended:
                await (self._during_ci() if self._unchecked(status) else self._decide(status))
        except BaseException:
            with suppress(RPCError):
                await self._task.terminate()
            raise
        ended = await self._task.result()
        run.ended = ended.but(steps=tuple([step async for step in read_steps(self._task)]))
        run.clock, run.pushes = self._now()
        run.unanswered = {first: people.link_of(first) for first in people.unanswered()}
        self.log.append(f"end: {run.ended.code}")

    def _waits(self, status):
        return self._unchecked(status) or (
            status.approval and status.phase is Phase.AWAITING_APPROVAL
        )

    def _unchecked(self, status):
        pushed = {push.new for push in self.people.repo.pushes if push.over_http}
        return status.phase is Phase.AWAITING_CI and pushed - self._checked

    def _next(self, moment):
        moves = self._moves.get(moment)
        return moves.pop(0) if moves else Move()

    def _now(self):
        return self.people.repo.world.next_id(), len(self.people.repo.pushes)

    # The moments. At each the task is held up, so it can know all that is done before it writes.

    async def while_the_model_thinks(self, moment):
        move = self._next(moment)
        self._on_github(moment, move.on_github)
        await self._speak(moment, move.owner)

    async def _during_ci(self):
        move, repo = self._next("ci"), self.people.repo
        async with self._lane.without_a_worker() if move.no_worker else nullcontext():
            await self._speak("ci, no worker" if move.no_worker else "ci", move.owner)
            with repo.world.lock:
                self._on_github("ci", move.on_github)
                for commit in {push.new for push in repo.pushes if push.over_http} - self._checked:
                    repo.checks.add_status(commit, "unit", "failure" if move.red else "success")
                    self._checked.add(commit)
        self.log += ["ci: red"] if move.red else []

    async def _decide(self, status):
        request = status.approval
        is_new = request.number not in [each.number for each in self._requests]
        move = self._next("decision") if is_new else Move()
        self._requests += [request] if is_new else []
        moment = "decision, no worker" if move.no_worker else "decision"
        async with self._lane.without_a_worker() if move.no_worker else nullcontext():
            self._on_github(moment, move.on_github)
            if move.hint:
                self.log.append(f"{moment}: hint")
                await self._task.signal("look_again")
                if await self._reacts(status):
                    self._moves["decision"].insert(0, Move(owner=move.owner))
                    return
            await self._speak(moment, move.owner or "approve")
        await self._reacts(status, patience=10 * _PATIENCE if is_new else _PATIENCE)

    async def _reacts(self, status, patience=_PATIENCE):
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                return await self._lane.until(self._task, lambda now: now.steps != status.steps)
        return None

    def _on_github(self, moment, actions):
        people = self.people
        with people.repo.world.lock:
            for action in actions:
                if not people.pull.closed_at and getattr(people, action)() is not False:
                    self.log.append(f"{moment}: {action}")
            people.note_scene()

    # The owner.

    async def _speak(self, moment, action):
        if not action or (action == "approve" and not self._requests):
            return
        self.log.append(f"{moment}: owner {action}")
        with suppress(RPCError):  # The task has just ended, and the owner is told so.
            match action:
                case "tell":
                    mark, when = self.people.mark("told"), self._now()
                    await self._task.signal("tell", Told(text=f"Add {mark}."))
                    self.runs[-1].words.append(Word("tell", *when, mark=mark))
                case "cancel":
                    await self._task.cancel()
                    self.runs[-1].words.append(Word("cancel", *self._now()))
                case "approve_then_reject":
                    await self._answer("approve")
                    await self._answer("reject")
                case _:
                    await self._answer(action)

    async def _answer(self, action):
        request = self._requests[-1]
        if action == "approve_earlier" and request.earlier:
            numbers = [each.number for each in request.versions]
            request = next(each for each in self._requests if each.number in numbers)
        shown, edits, own = await self._read(request), {}, {}
        if action.startswith("edit") and shown.proposal.spoken:
            item = shown.proposal.spoken[0].item
            edits[item.id] = own[place_of(item)] = f"I say {self.people.mark('own')}."
        mark = self.people.mark("told") if action.endswith("send_back") else ""
        kind = "send_back" if mark else "reject" if action == "reject" else "approve"
        decision = Decision(
            digest=request.digest,
            replies_digest=request.replies_digest,
            replies=edits,
            comment=mark and f"Add {mark}.",
        )
        word = Word(kind, *self._now(), shown, mark, own)
        verdict = OwnersVerdict(approved=kind == "approve", decision=decision)
        if not self._lane.has_a_worker or self.seed % 2:
            await self._task.signal("approve" if verdict.approved else "reject", decision)
        elif await ask_to_decide(self._task, verdict, timedelta(minutes=1)):
            self.log.append("owner: refused")
            return
        self.runs[-1].words.append(word)

    async def _read(self, request):
        read = self._lane.store.read_text
        proposal = Proposal.model_validate_json(await read(request.proposal))
        change = proposal.files.checkpoint if proposal.commits else None
        return Shown(
            proposal,
            changed_lines(await read(change.patch)) if change else [],
            {place_of(each.item): await read(each.item.words) for each in proposal.replies},
        )
