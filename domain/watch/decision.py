"""What to do about one watched pull request."""

from datetime import datetime

from domain.ci import CiLook, Verdict
from domain.ci.blame import Attempt, Blame, Diagnosis
from domain.queue.trigger import not_worked_on
from domain.repository import PullRequestRef
from domain.settings import Settings
from domain.task import Status, TaskStatus
from domain.value import Value
from domain.watch.journal import CommitNotes, Event, Journal, Notice


class Snapshot(Value):
    """A pull request at one instant."""

    ref: PullRequestRef
    at: datetime
    url: str
    title: str
    base: str
    sha: str
    state: str = "open"
    ci: CiLook
    still_running: bool = False
    """A workflow run with a failed job has not ended."""
    tasks: tuple[TaskStatus, ...] = ()
    """Ours on this pull request: the open ones, and the last of each kind that pushes."""
    talk: str = ""
    feedback_keys: tuple[str, ...] | None = None
    """The open feedback. None if nothing was said since it was last read."""
    diagnosis: Diagnosis | None = None
    """Read only when a plan has asked for it, since that costs calls."""

    @property
    def untried_feedback(self) -> tuple[str, ...]:
        """What no task, whoever started it, has ended skipped on."""
        keys = self.feedback_keys or ()
        for task in self.tasks:
            if task.status is Status.SKIPPED:
                keys = not_worked_on(self.ref, keys, task)
        return keys

    @property
    def red_was_tried(self) -> bool:
        """A task, whoever started it, has ended skipped on this commit's CI."""
        return any(t.status is Status.SKIPPED and self.sha in t.worked_on for t in self.tasks)


class Plan(Value):
    """At most one action, and the journal as it is once that is done."""

    ref: PullRequestRef
    title: str = ""
    journal: Journal
    notices: tuple[Notice, ...] = ()
    wants_diagnosis: bool = False
    rerun: tuple[Attempt, ...] = ()
    fix_ci: bool = False
    feedback_keys: tuple[str, ...] = ()


def decide(seen: Snapshot, journal: Journal, settings: Settings) -> Plan:
    journal = journal.but(url=seen.url, unreadable=False)
    if seen.state != "open":
        ended = _plan(seen, journal.but(closed=True, standing=seen.state))
        return ended if journal.closed else _tell(ended, seen.at, Event.CLOSED, seen.state)
    journal = journal.but(closed=False)
    if busy := next((task for task in seen.tasks if not task.status.ended), None):
        return _plan(seen, journal.but(standing=f"left to {busy.id}"))
    journal = _at_head(seen, journal).but(standing=seen.ci.reason)
    if seen.ci.verdict is Verdict.CONFLICT:
        conflicted = _plan(seen, journal.but(in_conflict=True))
        if journal.in_conflict:
            return conflicted
        return _tell(conflicted, seen.at, Event.CONFLICT, seen.base)
    if journal.in_conflict and seen.ci.conflict_unknown:
        # Every push to the base makes GitHub work it out anew, which resolves nothing.
        return _plan(seen, journal)
    return _on_feedback_or_ci(seen, journal.but(in_conflict=False), settings)


def when_unreadable(ref: PullRequestRef, journal: Journal, cause: str, at: datetime) -> Plan:
    plan = Plan(ref=ref, journal=journal.but(unreadable=True, standing=cause))
    return plan if journal.unreadable else _tell(plan, at, Event.UNREADABLE, cause)


def when_rerun_is_refused(plan: Plan) -> Plan:
    """The next look takes the same failures for real ones."""
    notices = tuple(each for each in plan.journal.notices if each not in plan.notices)
    journal = plan.journal.noting(dealt_with=False).but(notices=notices)
    return Plan(ref=plan.ref, journal=journal)


def _at_head(seen: Snapshot, journal: Journal) -> Journal:
    if seen.sha == journal.head.sha:
        return journal
    pushed_it = [task for task in seen.tasks if seen.sha in task.commits]
    # Starting anew on top of a task that its owner has just stopped would undo that.
    stopped = any(task.reason.startswith(("cancelled", "rejected")) for task in pushed_it)
    return journal.but(
        head=CommitNotes(sha=seen.sha, fix_started=stopped),
        fixes_in_a_row=journal.fixes_in_a_row if pushed_it else 0,
    )


def _on_feedback_or_ci(seen: Snapshot, journal: Journal, settings: Settings) -> Plan:
    if (keys := seen.feedback_keys) is not None:
        new = set(seen.untried_feedback) - set(journal.feedback_keys)
        journal = journal.but(talk=seen.talk, feedback_keys=keys)
        if new:  # Before red CI, since this task moves the head and sees CI through.
            plan = _plan(seen, journal, feedback_keys=keys)
            return _tell(plan, seen.at, Event.FEEDBACK, str(len(keys)))
    if seen.ci.verdict is Verdict.FAILED:
        return _on_red(seen, journal.but(was_red=True), settings)
    if seen.ci.verdict is Verdict.PASSED and journal.was_red:
        return _tell(_plan(seen, journal.but(was_red=False)), seen.at, Event.GREEN, seen.sha[:10])
    return _plan(seen, journal)


def _on_red(seen: Snapshot, journal: Journal, settings: Settings) -> Plan:
    if seen.ci.fingerprint != journal.head.red:
        journal = journal.noting(red=seen.ci.fingerprint, red_since=seen.at, dealt_with=False)
    # A run is often cancelled just before the one that replaces it appears.
    settled = seen.at >= (journal.head.red_since or seen.at) + settings.ci.settle
    if journal.head.dealt_with or seen.still_running or not settled:
        return _plan(seen, journal)
    if (found := seen.diagnosis) is None:
        return _plan(seen, journal, wants_diagnosis=True)
    if not found.failures:
        return _plan(seen, journal)
    return _on_failures(seen, found, journal.noting(dealt_with=True), settings)


def _on_failures(seen: Snapshot, found: Diagnosis, journal: Journal, settings: Settings) -> Plan:
    if not found.to_mend:
        if inherited := found.names(Blame.BASE):
            return _tell_once(seen, journal, Event.BASE_IS_RED, inherited)
        return _tell_once(seen, journal, Event.NOT_RUN, found.names(Blame.NOT_RUN))
    names = ", ".join(found.to_mend)
    if not journal.head.rerun and (attempts := found.worth_rerunning()):
        plan = _plan(seen, journal.noting(rerun=True), rerun=attempts)
        return _tell(plan, seen.at, Event.RERUN, names)
    tried = journal.head.fix_started or seen.red_was_tried
    if tried or journal.fixes_in_a_row >= settings.watch.fixes_in_a_row:
        return _tell_once(seen, journal, Event.GAVE_UP, found.to_mend)
    journal = journal.noting(fix_started=True).but(fixes_in_a_row=journal.fixes_in_a_row + 1)
    return _tell(_plan(seen, journal, fix_ci=True), seen.at, Event.FIX_STARTED, names)


def _plan(seen: Snapshot, journal: Journal, **action: object) -> Plan:
    return Plan(ref=seen.ref, title=seen.title, journal=journal).model_copy(update=action)


def _tell(plan: Plan, at: datetime, event: Event, detail: str) -> Plan:
    notice = Notice(at=at, event=event, detail=detail)
    return plan.model_copy(update={"journal": plan.journal.telling(notice), "notices": (notice,)})


def _tell_once(seen: Snapshot, journal: Journal, event: Event, names: tuple[str, ...]) -> Plan:
    if event in journal.head.told:
        return _plan(seen, journal)
    plan = _plan(seen, journal.noting(told=(*journal.head.told, event)))
    return _tell(plan, seen.at, event, ", ".join(names))
