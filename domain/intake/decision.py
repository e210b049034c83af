"""What to do about one pull request. Every inlet decides here, by its own policy."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Self

from domain.ci import Verdict
from domain.ci.blame import Attempt, Blame, Diagnosis
from domain.github.repository import PullRequestRef
from domain.intake.policy import Policy
from domain.intake.snapshot import Need, Snapshot, needs
from domain.queue.belonging import is_allowed
from domain.queue.trigger import Trigger
from domain.settings import Settings
from domain.slack.thread import SlackThread
from domain.tasks.task import Kind, TaskRequest
from domain.value import Value
from domain.watch.journal import CommitNotes, Journal, Notice, WatchEvent


class Decision(Value):
    """At most one action, what to tell, and the journal as it is once that is done."""

    ref: PullRequestRef
    title: str = ""
    journal: Journal = Journal()
    need: Need | None = None
    """What a task is to do."""
    rerun: tuple[Attempt, ...] = ()
    notices: tuple[Notice, ...] = ()
    wants_diagnosis: bool = False
    why_not: str = ""
    """Why a hint starts nothing."""
    slack_thread: SlackThread | None = None
    """Where the hint came from."""

    def trigger(self, settings: Settings, scope: str | None = None) -> Trigger | None:
        if not (need := self.need):
            return None
        ref, link = self.ref, self.journal.url
        # Collecting may find the same feedback, and the queue makes the two one ticket.
        if need.kind in (Kind.REVIEW_FIX, Kind.PR_REVIEW) and is_allowed(settings, ref.repository):
            return Trigger(
                keys=need.keys,
                kind=need.kind,
                title=self.title,
                pull_request=ref,
                scope=scope,
                link=link,
                slack_thread=self.slack_thread,
            )
        request = TaskRequest.about(ref, need.kind, settings)
        return Trigger.asking_for(request, need.keys, self.title, link)

    def but(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    def telling(self, at: datetime, event: WatchEvent, detail: str) -> Self:
        notice = Notice(at=at, event=event, detail=detail)
        return self.but(journal=self.journal.telling(notice), notices=(notice,))


def decide(
    seen: Snapshot,
    policy: Policy,
    settings: Settings,
    journal: Journal | None = None,
    tries: Collection[str] = (),
) -> Decision:
    """The first need that the policy allows, and what to tell."""
    journal = (journal or Journal()).but(url=seen.url, unreadable=False)
    needed = {need.kind: need for need in needs(seen, tries) if need.kind in policy.kinds}
    if policy.keeps_journal:
        return _on_watch(seen, needed, journal, policy, settings)
    if needed:
        return _decision(seen, journal, need=next(iter(needed.values())))
    return _on_no_need(seen, journal, settings)


def next_request(after: TaskRequest, seen: Snapshot) -> TaskRequest | None:
    """For `fix --all`, which tries each kind once, whatever was tried before."""
    if not (need := decide(seen, Policy(kinds=after.then), after.settings).need):
        return None
    rest = after.then[after.then.index(need.kind) + 1 :]
    return after.model_copy(update={"kind": need.kind, "then": rest, "key": None, "resume": None})


def when_unreadable(ref: PullRequestRef, journal: Journal, cause: str, at: datetime) -> Decision:
    decision = Decision(ref=ref, journal=journal.but(unreadable=True, standing=cause))
    return decision if journal.unreadable else decision.telling(at, WatchEvent.UNREADABLE, cause)


def when_rerun_is_refused(decision: Decision) -> Decision:
    """The next look takes the same failures for real ones."""
    notices = tuple(each for each in decision.journal.notices if each not in decision.notices)
    journal = decision.journal.noting(dealt_with=False).but(notices=notices)
    return Decision(ref=decision.ref, journal=journal)


def _on_watch(
    seen: Snapshot,
    needed: Mapping[Kind, Need],
    journal: Journal,
    policy: Policy,
    settings: Settings,
) -> Decision:
    if seen.state != "open":
        ended = _decision(seen, journal.but(closed=True, standing=seen.state))
        return ended if journal.closed else ended.telling(seen.at, WatchEvent.CLOSED, seen.state)
    if seen.busy:
        return _decision(seen, journal.but(closed=False, standing=f"left to {seen.busy.id}"))
    journal = journal.but(closed=False, standing=seen.ci.reason)
    if seen.sha != journal.head.sha:
        ours = any(seen.sha in task.commits for task in seen.tasks)
        fixes = journal.fixes_in_a_row if ours else 0
        journal = journal.but(head=CommitNotes(sha=seen.sha), fixes_in_a_row=fixes)
        # GitHub has only begun to look for conflicts, and a conflict goes first.
        if seen.ci.conflict_unknown and Kind.BRANCH_UPDATE in policy.kinds:
            return _decision(seen, journal)
    if (update := needed.get(Kind.BRANCH_UPDATE)) and not update.tried:
        decision = _decision(seen, journal, need=update)
        return decision.telling(seen.at, WatchEvent.UPDATE_STARTED, seen.base)
    if journal.in_conflict and (seen.ci.verdict is Verdict.CONFLICT or seen.ci.conflict_unknown):
        # Every push to the base makes GitHub work it out anew, which resolves nothing.
        return _decision(seen, journal)
    if seen.ci.verdict is Verdict.CONFLICT:
        decision = _decision(seen, journal.but(in_conflict=True))
        return decision.telling(seen.at, WatchEvent.CONFLICT, seen.base)
    return _on_feedback_or_ci(seen, needed, journal.but(in_conflict=False), settings)


def _on_feedback_or_ci(
    seen: Snapshot, needed: Mapping[Kind, Need], journal: Journal, settings: Settings
) -> Decision:
    if seen.feedback_keys is not None:
        journal = journal.but(talk=seen.talk)
    if (feedback := needed.get(Kind.REVIEW_FIX)) and not feedback.tried:
        decision = _decision(seen, journal, need=feedback)
        return decision.telling(seen.at, WatchEvent.FEEDBACK, str(len(feedback.keys)))
    if red := needed.get(Kind.CI_FIX):
        return _on_red(seen, red, journal.but(was_red=True), settings)
    if seen.ci.verdict is Verdict.PASSED and journal.was_red:
        decision = _decision(seen, journal.but(was_red=False))
        return decision.telling(seen.at, WatchEvent.GREEN, seen.sha[:10])
    return _on_no_need(seen, journal, settings)


def _on_no_need(seen: Snapshot, journal: Journal, settings: Settings) -> Decision:
    if seen.is_ready_to_merge(has_ci=settings.of(seen.ref.repository).ci):
        return _tell_once(seen, journal, WatchEvent.READY, (seen.sha[:10],))
    return _decision(seen, journal)


def _on_red(seen: Snapshot, red: Need, journal: Journal, settings: Settings) -> Decision:
    if seen.ci.fingerprint != journal.head.red:
        journal = journal.noting(red=seen.ci.fingerprint, red_since=seen.at, dealt_with=False)
    # A run is often cancelled just before the one that replaces it appears.
    settled = seen.at >= (journal.head.red_since or seen.at) + settings.ci.settle
    if journal.head.dealt_with or seen.still_running or not settled:
        return _decision(seen, journal)
    if not (found := seen.diagnosis) or not found.failures:
        return _decision(seen, journal, wants_diagnosis=found is None)
    return _on_failures(seen, red, found, journal.noting(dealt_with=True), settings)


def _on_failures(
    seen: Snapshot, red: Need, found: Diagnosis, journal: Journal, settings: Settings
) -> Decision:
    if red.obstacle:
        if inherited := found.names(Blame.BASE):
            return _tell_once(seen, journal, WatchEvent.BASE_IS_RED, inherited)
        return _tell_once(seen, journal, WatchEvent.NOT_RUN, found.names(Blame.NOT_RUN))
    names = ", ".join(found.to_fix)
    if not journal.head.rerun and (attempts := found.worth_rerunning()):
        decision = _decision(seen, journal.noting(rerun=True), rerun=attempts)
        return decision.telling(seen.at, WatchEvent.RERUN, names)
    if red.tried or journal.fixes_in_a_row >= settings.watch.fixes_in_a_row:
        return _tell_once(seen, journal, WatchEvent.GAVE_UP, found.to_fix)
    journal = journal.but(fixes_in_a_row=journal.fixes_in_a_row + 1)
    return _decision(seen, journal, need=red).telling(seen.at, WatchEvent.FIX_STARTED, names)


def _decision(seen: Snapshot, journal: Journal, **action: object) -> Decision:
    return Decision(ref=seen.ref, title=seen.title, journal=journal).but(**action)


def _tell_once(
    seen: Snapshot, journal: Journal, event: WatchEvent, names: tuple[str, ...]
) -> Decision:
    if event in journal.head.told:
        return _decision(seen, journal)
    decision = _decision(seen, journal.noting(told=(*journal.head.told, event)))
    return decision.telling(seen.at, event, ", ".join(names))
