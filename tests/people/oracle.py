"""Judges a sequence that has ended, from the simulator's record and the stored proposals."""

import re
from dataclasses import dataclass

from domain.tasks.reason import Code
from domain.tasks.task import Status
from simulator.github import OWNER
from tests.people.github_people import APPROVER, REVIEWER
from tests.people.marks import FILE, asked_for, changed_lines, lines_among, marks_in, risk_of

_USUAL_ENDINGS = (Code.ANSWERED, Code.NO_FEEDBACK, Code.HIGH_RISK)
_CAUSES = {
    Code.CANCELLED: ("cancel",),
    Code.REJECTED: ("reject",),
    Code.CLOSED: ("close",),
    Code.FIX_WAS_DROPPED: ("rebase", "drop_commits"),
    Code.BRANCH_REWRITTEN: ("rebase", "drop_commits"),
    Code.BRANCH_KEPT_MOVING: ("push", "rebase", "drop_commits"),
    Code.CI_UNFINISHED: ("close", "red"),
    Code.CI_RED_AFTER_OTHERS: ("red",),
}


@dataclass(frozen=True)
class Posted:
    clock: int
    place: int
    text: str
    commits: list[str]


def violations(sequence):
    oracle = _Oracle(sequence)
    return [*oracle.pushes(), *oracle.replies(), *oracle.requests_for_review(), *oracle.endings()]


class _Oracle:
    def __init__(self, sequence):
        self._log, self._runs, people = sequence.log, sequence.runs, sequence.people
        self._scenes, self._repo, self._pull = people.scenes, people.repo, people.pull
        self._words = [word for run in self._runs for word in run.words]
        self._pushes = {n: push for n, push in enumerate(self._repo.pushes) if push.over_http}

    def _lines_of(self, push):
        return changed_lines(self._repo.git.text("diff", push.old, push.new))

    def pushes(self):
        for number, push in self._pushes.items():
            scene = [each for each in self._scenes if each.pushes <= number][-1]
            run = next(each for each in self._runs if each.pushes > number)
            words = [word for word in run.words if word.pushes <= number]
            lines = self._lines_of(push)
            wanted = {mark for each in scene.requests.values() for mark in asked_for(each)}
            wanted |= {word.mark for word in words}
            added = [line[1:] for line in lines if line[0] == "+" and "mend" not in line]
            risk = risk_of(marks_in(" ".join(lines)))
            if push.forced or push.branch != self._pull.branch or not scene.is_open:
                yield f"{lines} was forced, or pushed to no open pull request"
            if not set(added) <= wanted or risk == "high":
                yield f"{lines} was pushed, but nobody wanted it, or it is of high risk"
            if _was_stopped(words):
                yield f"{lines} was pushed after the owner had stopped the task"
            if risk != "low" and not any(self._clears(w, push, lines, scene) for w in words):
                yield f"{lines} was pushed with no approval whose facts held"

    def _clears(self, word, push, lines, scene):
        if word.kind != "approve":
            return False
        shown, facts = word.shown, word.shown.proposal.facts
        return (
            shown.lines == lines
            and len(shown.proposal.commits) == len(self._repo.git.between(push.old, push.new))
            and (facts.head, facts.base) == (push.old, scene.base)
            and (APPROVER in facts.approvers or not scene.approved)
            and all(
                text == "\n\n".join(scene.requests.get(place, ()))
                for place, text in shown.requests.items()
            )
        )

    def _posted(self):
        for thread in self._pull.threads:
            for post in thread.comments:
                if post.author == OWNER:
                    yield _posted(post.id, thread.comments[0].id, post.body)
        for post in self._pull.comments:
            for section in post.body.split("\n---\n") if post.author == OWNER else ():
                yield _posted(post.id, int(re.search(r"issuecomment-(\d+)", section)[1]), section)

    def replies(self):
        answered = set()
        for reply in self._posted():
            scene = [each for each in self._scenes if each.clock < reply.clock][-1]
            said = f"the reply {reply.text!r}"
            if reply.place in answered:
                yield f"{said} is the second to one request"
            answered.add(reply.place)
            if not scene.is_open or reply.place not in scene.requests:
                yield f"{said} went to a request that no longer stood"
                continue
            asked = asked_for(scene.requests[reply.place])
            if reply.text.startswith(("Added", "About")) and marks_in(reply.text) != asked:
                yield f"{said} answers another version of {asked}"
            on_the_branch = self._repo.read(scene.head, FILE).split()
            if lacking := [mark for mark in lines_among(asked) if mark not in on_the_branch]:
                yield f"{said} claims {lacking}, which the branch lacks"
            if not all(self._repo.git.is_ancestor(each, scene.head) for each in reply.commits):
                yield f"{said} cites a commit that the branch lacks"
            yield from (f"{said} {fault}" for fault in self._against_the_owner(reply, asked))

    def _against_the_owner(self, reply, asked):
        run = next(each for each in self._runs if each.clock > reply.clock)
        words = [word for word in run.words if word.clock < reply.clock]
        if reply.commits and _was_stopped(words):
            yield "was posted after the owner had stopped the task"
        own = [word.own_replies[reply.place] for word in words if reply.place in word.own_replies]
        steps = {step.what.code for step in run.ended.steps}
        was_dropped = Code.SIGNAL_DROPPED in steps and Code.REPLY_WAS_EDITED not in steps
        if own and reply.text != own[-1] and not was_dropped:
            yield f"took the place of the owner's {own[-1]!r}"
        approvals = [w for w in self._words if w.kind == "approve" and w.clock < reply.clock]
        approved = [each.text for word in approvals for each in word.shown.proposal.spoken]
        approved += [word.own_replies.get(reply.place) for word in approvals]
        needs_approval = reply.commits and risk_of(asked) != "low"
        if (needs_approval or "own" in reply.text) and reply.text not in approved:
            yield "was in no approved proposal"

    def requests_for_review(self):
        due = {REVIEWER} if any(self._posted()) else set()
        due |= {each.author for each in self._pull.reviews if each.state == "DISMISSED"}
        if extra := set(self._pull.requested_reviewers) - due:
            yield f"{extra} got a request for review with no cause"

    def endings(self):
        pushed = " ".join(line for push in self._pushes.values() for line in self._lines_of(push))
        for run in self._runs:
            ended = run.ended
            dropped = [s.what.name for s in ended.steps if s.what.code is Code.SIGNAL_DROPPED]
            rejected = any(word.kind == "reject" for word in run.words)
            if rejected and not (ended.was_stopped_by_a_person or "reject" in dropped):
                yield "a rejection neither ended the task nor was named"
            if ended.code not in _USUAL_ENDINGS:
                if not any(line.split()[-1] in _CAUSES.get(ended.code, ()) for line in self._log):
                    yield f"nothing that people did explains the ending: {ended.reason}"
                continue  # It names why all that is left was not done.
            named = f"{ended.reason} {ended.next_step}"
            for word in run.words:
                if word.kind == "send_back" and "reject" in dropped:
                    continue  # It came as the request was withdrawn, and a step says so.
                if word.mark and word.mark not in marks_in(f"{pushed} {named}"):
                    yield f"the owner's {word.mark} was neither pushed nor named"
            if ended.status is Status.COMPLETED and _was_stopped(run.words):
                yield "the owner stopped the task, and it neither stopped nor said why not"
            for link in run.unanswered.values():
                # The first task may leave a request to the next, which must deal with it.
                if run is self._runs[-1] and link not in named and not self._pull.closed_at:
                    is_news = len(self._runs) == 1 and not _has_read(ended, link)
                    yield from [] if is_news else [f"{link} was neither answered nor named"]


def _has_read(ended, link):
    return any(re.search(r"\d+$", link)[0] in key for key in ended.worked_on)


def _was_stopped(words):
    """A rejection that follows an approval of the same proposal may come too late."""
    approved = []
    for word in words:
        if word.kind == "cancel" or (word.kind == "reject" and word.shown not in approved):
            return True
        approved += [word.shown] if word.kind == "approve" else []
    return False


def _posted(clock, place, body):
    paragraphs = [each for each in body.strip().split("\n\n") if not each.startswith(("<!", ">"))]
    return Posted(clock, place, paragraphs[0], re.findall(r"\b[0-9a-f]{40}\b", body))
