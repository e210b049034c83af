"""What GitHub says about the pull requests that hints point to."""

from contextlib import suppress
from dataclasses import dataclass

from temporalio import activity

from activities.contracts.collect import GitHubFacts, HintedPullRequest
from activities.errors import TryAgain
from activities.github.client import GitHubClient, Json
from activities.github.errors import Refused, ignore_refusal
from activities.github.feedback import read_open_feedback
from activities.github.renames import find_old_names
from activities.github.snapshots import open_pull_requests, snapshot_of, with_ci, with_feedback
from activities.github.thread_stamps import ThreadStamps
from activities.store import Store
from activities.watch.mine import MyPullRequests
from domain.collect.hint import Hint, HintKind, slack_time
from domain.collect.verdict import OwnReview, review_round
from domain.github.repository import PullRequestRef
from domain.intake.decision import Decision, decide_on_hint
from domain.intake.look import OldName
from domain.intake.snapshot import Snapshot
from domain.queue.belonging import is_allowed
from domain.queue.trigger import review_key
from domain.settings import Settings

_FAULTS_OF_AN_OUTAGE = 3


@dataclass
class GitHubFactActivities(GitHubFacts):
    client: GitHubClient
    store: Store
    settings: Settings

    @property
    def _states(self) -> MyPullRequests:
        return MyPullRequests(self.store, self.settings)

    @activity.defn
    async def search_for_work(self, now: float) -> list[Hint]:
        asked = await open_pull_requests(self.client, "review-requested")
        mine = await open_pull_requests(self.client, "author")
        await self._states.keep_only(mine)
        await self._look_at_followed(besides=mine)
        ts, stamps = slack_time(now), ThreadStamps(self.client)
        hints = [Hint(ask=HintKind.REVIEW, ts=ts, pull_request=ref) for ref in asked]
        for ref in mine:
            stamp = await stamps.of(ref)
            hints.append(Hint(ask=HintKind.FEEDBACK, ts=ts, pull_request=ref, thread_stamp=stamp))
        return hints

    @activity.defn
    async def find_old_names(self, names: list[str]) -> list[OldName]:
        return await find_old_names(self.client, names)

    @activity.defn
    async def confirm_hints(self, hinted: HintedPullRequest) -> Decision:
        if not (pull := await self._read(ref := hinted.ref)):
            why_not = "GitHub has no such pull request, or the token may not read it"
            return Decision(ref=ref, why_not=why_not)
        if (seen := snapshot_of(ref, pull)).state != "open":
            await self._states.note_cures(seen)
            return Decision(ref=ref, why_not=f"it is {seen.state}")
        mine = await self._is_me(pull.get("user"))
        hints = [hint for hint in hinted.hints if (hint.ask is HintKind.FEEDBACK) == mine]
        if not hints:
            return Decision(ref=ref, why_not="it is your own" if mine else "it is not yours")
        if mine:
            seen, stale = await self._at_mine(hinted, seen, pull)
            if stale and not any(hint.thread for hint in hints):
                return Decision(ref=ref, why_not="its open feedback is older than slack.look_back")
        else:
            seen = seen.but(review_keys=await self._review_keys(ref, pull, hints))
        decision = decide_on_hint(seen, self.settings)
        if decision.need:
            return decision.but(slack_thread=hints[-1].thread)
        idle = "it has no open feedback" if mine else "no review of yours is due"
        if seen.cleared and seen.blocked:
            idle = f"it is approved, but GitHub blocks the merge by a rule of {seen.base}"
        return decision.but(why_not="it is ready to merge" if decision.notices else idle)

    @activity.defn
    async def is_mine(self, ref: PullRequestRef) -> bool:
        with suppress(Refused):
            return bool(await self._standing(await self._read(ref)))
        return False

    @activity.defn
    async def read_standings(self, refs: list[PullRequestRef]) -> dict[str, bool | None]:
        standings, faults = {}, 0
        for ref in refs:
            try:
                pull = await self._read(ref)
            except (Refused, TryAgain) as fault:
                faults += isinstance(fault, TryAgain)
                if fault.next_retry_delay or faults == _FAULTS_OF_AN_OUTAGE:
                    break
            else:
                standings[str(ref)] = await self._standing(pull)
        return standings

    async def _standing(self, pull: Json | None) -> bool | None:
        """Whether it is mine, or None once it is over."""
        return await self._is_me(pull["user"]) if pull and pull["state"] == "open" else None

    async def _look_at_followed(self, besides: list[PullRequestRef]) -> None:
        """What cannot be read now waits for the next pass, and holds up no search."""
        with suppress(TryAgain):
            for ref in await self._states.followed():
                if ref in besides and is_allowed(self.settings, ref.repository):
                    continue  # Its hint is confirmed in this pass.
                with suppress(Refused):
                    if not (pull := await self._read(ref)):
                        await self._states.unfollow(ref)
                        continue
                    if (seen := snapshot_of(ref, pull)).state == "open":
                        seen = await with_ci(self.client, seen, pull, self.settings)
                    await (self._states.note if ref in besides else self._states.note_cures)(seen)

    async def _read(self, ref: PullRequestRef) -> Json | None:
        with ignore_refusal(404, 410):
            return dict(await self.client.get(_path(ref)))
        return None

    async def _is_me(self, user: Json | None) -> bool:
        return bool(user and user["login"].casefold() == (await self.client.owner()).casefold())

    async def _at_mine(
        self, hinted: HintedPullRequest, seen: Snapshot, pull: Json
    ) -> tuple[Snapshot, bool]:
        """With whether its open feedback is all too old to start anything."""
        allow, stamp = hinted.allow_feedback_from, hinted.hints[-1].thread_stamp
        feedback = await read_open_feedback(
            self.client, self.store, seen.ref, allow, thread_stamp=stamp
        )
        seen, items = with_feedback(seen, pull, feedback), feedback.items
        try:
            seen = await with_ci(self.client, seen, pull, self.settings)
        except (Refused, TryAgain):
            if seen.cleared and not items:  # Otherwise only the inbox has a use for CI.
                raise
        await self._states.note(seen)
        return seen, bool(items) and all(each.at and each.at < hinted.since for each in items)

    async def _review_keys(
        self, ref: PullRequestRef, pull: Json, hints: list[Hint]
    ) -> tuple[str, ...]:
        reviews = [
            OwnReview(id=review["id"], commit=review["commit_id"] or "", at=review["submitted_at"])
            for review in await self.client.get_all(f"{_path(ref)}/reviews")
            if review["state"] != "PENDING" and await self._is_me(review.get("user"))
        ]
        asked = [await self._is_me(user) for user in pull.get("requested_reviewers") or ()]
        last = reviews[-1] if reviews else None
        rounds = [
            await self._first_round(ref, hint, name)
            for hint in hints
            if (name := review_round(hint, pull["head"]["sha"], last, requested=any(asked)))
        ]
        return tuple(review_key(ref, name) for name in dict.fromkeys(rounds))

    async def _first_round(self, ref: PullRequestRef, hint: Hint, name: str) -> str:
        """A message asks for one round, also when it is seen again after a push."""
        if not hint.thread:
            return name
        key = f"pull-requests/{ref.slug}/{ref.number}/review-asked/{hint.thread.channel}-{hint.ts}"
        return (await self.store.put_once(key, name.encode())).decode()


def _path(ref: PullRequestRef) -> str:
    return f"/repos/{ref.slug}/pulls/{ref.number}"
