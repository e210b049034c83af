"""What to do about one watched pull request."""

from collections.abc import Collection, Mapping
from datetime import datetime

from domain.ci import Verdict
from domain.ci.blame import Attempt, Blame, Diagnosis
from domain.github.repository import PullRequestRef
from domain.intake import Need, Snapshot, needs
from domain.queue.belonging import is_allowed
from domain.settings import Settings
from domain.tasks.task import Kind
from domain.value import Value
from domain.watch.journal import CommitNotes, Journal, Notice, WatchEvent


class WatchPlan(Value):
    """At most one action, and the journal as it is once that is done."""

    ref: PullRequestRef
    title: str = ""
    journal: Journal
    notices: tuple[Notice, ...] = ()
    wants_diagnosis: bool = False
    rerun: tuple[Attempt, ...] = ()
    fix_ci: bool = False
    update: bool = False
    feedback_keys: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()
    """For the record of tries."""


def decide(
    seen: Snapshot, journal: Journal, tries: Collection[str], settings: Settings
) -> WatchPlan:
    """The first need that is new and within the watch's limits, and what to tell."""
    journal = journal.but(url=seen.url, unreadable=False)
    if seen.state != "open":
        ended = _plan(seen, journal.but(closed=True, standing=seen.state))
        return ended if journal.closed else _tell(ended, seen.at, WatchEvent.CLOSED, seen.state)
    journal = journal.but(closed=False)
    if seen.busy:
        return _plan(seen, journal.but(standing=f"left to {seen.busy.id}"))
    is_new_head = seen.sha != journal.head.sha
    journal = _at_head(seen, journal).but(standing=seen.ci.reason)
    if is_new_head and seen.ci.conflict_unknown and settings.watch.update:
        return _plan(seen, journal)  # GitHub has only begun to look, and a conflict goes first.
    needed = {need.kind: need for need in needs(seen, {*tries, *journal.tries_of_v1(seen.ref)})}
    update = needed.get(Kind.BRANCH_UPDATE)
    if update and settings.watch.update and not update.tried:
        plan = _plan(seen, journal, update=True, tried=update.keys)
        return _tell(plan, seen.at, WatchEvent.UPDATE_STARTED, seen.base)
    if seen.ci.verdict is Verdict.CONFLICT:
        conflicted = _plan(seen, journal.but(in_conflict=True))
        if journal.in_conflict:
            return conflicted
        return _tell(conflicted, seen.at, WatchEvent.CONFLICT, seen.base)
    if journal.in_conflict and seen.ci.conflict_unknown:
        # Every push to the base makes GitHub work it out anew, which resolves nothing.
        return _plan(seen, journal)
    return _on_feedback_or_ci(seen, needed, journal.but(in_conflict=False), settings)


def when_unreadable(ref: PullRequestRef, journal: Journal, cause: str, at: datetime) -> WatchPlan:
    plan = WatchPlan(ref=ref, journal=journal.but(unreadable=True, standing=cause))
    return plan if journal.unreadable else _tell(plan, at, WatchEvent.UNREADABLE, cause)


def when_rerun_is_refused(plan: WatchPlan) -> WatchPlan:
    """The next look takes the same failures for real ones."""
    notices = tuple(each for each in plan.journal.notices if each not in plan.notices)
    journal = plan.journal.noting(dealt_with=False).but(notices=notices)
    return WatchPlan(ref=plan.ref, journal=journal)


def _at_head(seen: Snapshot, journal: Journal) -> Journal:
    if seen.sha == journal.head.sha:
        return journal
    ours = any(seen.sha in task.commits for task in seen.tasks)
    return journal.but(
        head=CommitNotes(sha=seen.sha), fixes_in_a_row=journal.fixes_in_a_row if ours else 0
    )


def _on_feedback_or_ci(
    seen: Snapshot, needed: Mapping[Kind, Need], journal: Journal, settings: Settings
) -> WatchPlan:
    if seen.feedback_keys is not None:
        journal = journal.but(talk=seen.talk)
    if (feedback := needed.get(Kind.REVIEW_FIX)) and not feedback.tried:
        # Where the queue takes the feedback, it makes the record itself.
        tried = () if is_allowed(settings, seen.ref.repository) else feedback.keys
        plan = _plan(seen, journal, feedback_keys=feedback.keys, tried=tried)
        return _tell(plan, seen.at, WatchEvent.FEEDBACK, str(len(feedback.keys)))
    if red := needed.get(Kind.CI_FIX):
        return _on_red(seen, red, journal.but(was_red=True), settings)
    if seen.ci.verdict is Verdict.PASSED and journal.was_red:
        return _tell(
            _plan(seen, journal.but(was_red=False)), seen.at, WatchEvent.GREEN, seen.sha[:10]
        )
    if seen.is_ready_to_merge(has_ci=settings.of(seen.ref.repository).ci):
        return _tell_once(seen, journal, WatchEvent.READY, (seen.sha[:10],))
    return _plan(seen, journal)


def _on_red(seen: Snapshot, red: Need, journal: Journal, settings: Settings) -> WatchPlan:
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
    return _on_failures(seen, red, found, journal.noting(dealt_with=True), settings)


def _on_failures(
    seen: Snapshot, red: Need, found: Diagnosis, journal: Journal, settings: Settings
) -> WatchPlan:
    if red.obstacle:
        if inherited := found.names(Blame.BASE):
            return _tell_once(seen, journal, WatchEvent.BASE_IS_RED, inherited)
        return _tell_once(seen, journal, WatchEvent.NOT_RUN, found.names(Blame.NOT_RUN))
    names = ", ".join(found.to_fix)
    if not journal.head.rerun and (attempts := found.worth_rerunning()):
        plan = _plan(seen, journal.noting(rerun=True), rerun=attempts)
        return _tell(plan, seen.at, WatchEvent.RERUN, names)
    if red.tried or journal.fixes_in_a_row >= settings.watch.fixes_in_a_row:
        return _tell_once(seen, journal, WatchEvent.GAVE_UP, found.to_fix)
    journal = journal.but(fixes_in_a_row=journal.fixes_in_a_row + 1)
    return _tell(
        _plan(seen, journal, fix_ci=True, tried=red.keys), seen.at, WatchEvent.FIX_STARTED, names
    )


def _plan(seen: Snapshot, journal: Journal, **action: object) -> WatchPlan:
    return WatchPlan(ref=seen.ref, title=seen.title, journal=journal).model_copy(update=action)


def _tell(plan: WatchPlan, at: datetime, event: WatchEvent, detail: str) -> WatchPlan:
    notice = Notice(at=at, event=event, detail=detail)
    return plan.model_copy(update={"journal": plan.journal.telling(notice), "notices": (notice,)})


def _tell_once(
    seen: Snapshot, journal: Journal, event: WatchEvent, names: tuple[str, ...]
) -> WatchPlan:
    if event in journal.head.told:
        return _plan(seen, journal)
    plan = _plan(seen, journal.noting(told=(*journal.head.told, event)))
    return _tell(plan, seen.at, event, ", ".join(names))
