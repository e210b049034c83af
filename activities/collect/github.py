"""What GitHub says about the pull requests that hints point to."""

from temporalio import activity

from activities.contracts.collect import GitHubFacts, Look
from activities.errors import TryAgain
from activities.github.client import GitHubClient, Json
from activities.github.errors import Refused
from activities.github.feedback import read_open_feedback
from activities.github.snapshots import snapshot_of, with_ci
from activities.store import Store
from activities.watch.mine import MyPullRequests
from domain.collect.hint import Hint, HintKind, slack_time
from domain.collect.verdict import HintVerdict, OwnReview, ReviewFacts, review_round, verdict_on
from domain.github.repository import PullRequestRef
from domain.intake import Snapshot
from domain.queue.trigger import feedback_keys, review_key
from domain.settings import Settings

_FAULTS_OF_AN_OUTAGE = 3
_SEARCHES = {HintKind.REVIEW: "review-requested", HintKind.FEEDBACK: "author"}


class GitHubFactActivities(GitHubFacts):
    def __init__(self, client: GitHubClient, store: Store, settings: Settings) -> None:
        self._client = client
        self._store = store
        self._settings = settings

    @activity.defn
    async def search_for_work(self, now: float) -> list[Hint]:
        owner = await self._client.owner()
        hints = [
            Hint(ask=ask, ts=slack_time(now), pull_request=PullRequestRef.parse(found["html_url"]))
            for ask, who in _SEARCHES.items()
            for found in await self._client.get_all(
                "/search/issues",
                {"q": f"is:pr is:open archived:false {who}:{owner}"},
                under="items",
            )
        ]
        mine = (hint.pull_request for hint in hints if hint.ask is HintKind.FEEDBACK)
        await MyPullRequests(self._store, self._settings).keep_only(filter(None, mine))
        return hints

    @activity.defn
    async def confirm_hints(self, look: Look) -> HintVerdict:
        if not (pull := await self._read(look.pull_request)):
            return HintVerdict(
                why_not="GitHub has no such pull request, or the token may not read it"
            )
        if pull["state"] != "open":
            return HintVerdict(why_not="it is merged" if pull.get("merged_at") else "it is closed")
        mine = await self._is_me(pull.get("user"))
        hints = [hint for hint in look.hints if (hint.ask is HintKind.FEEDBACK) == mine]
        if not hints:
            return HintVerdict(why_not="it is your own" if mine else "it is not yours")
        seen = snapshot_of(look.pull_request, pull)
        if mine:
            seen, stale = await self._at_mine(look, seen, pull)
            if stale and not any(hint.thread for hint in hints):
                return HintVerdict(why_not="its open feedback is older than slack.look_back")
        else:
            seen = seen.model_copy(
                update={"review_keys": await self._review_keys(seen.ref, pull, hints)}
            )
        return verdict_on(seen, look.scope, hints[-1], self._settings)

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
                is_open = pull and pull["state"] == "open"
                standings[str(ref)] = await self._is_me(pull["user"]) if pull and is_open else None
        return standings

    async def _read(self, ref: PullRequestRef) -> Json | None:
        try:
            return dict(await self._client.get(_path(ref)))
        except Refused as refusal:
            if refusal.status in (404, 410):
                return None
            raise

    async def _is_me(self, user: Json | None) -> bool:
        return bool(user and user["login"].casefold() == (await self._client.owner()).casefold())

    async def _at_mine(self, look: Look, seen: Snapshot, pull: Json) -> tuple[Snapshot, bool]:
        """With whether its open feedback is all too old to start anything."""
        ref = look.pull_request
        feedback = await read_open_feedback(
            self._client, self._store, ref, look.allow_feedback_from
        )
        cleared, keys = (
            feedback.cleared and not pull.get("draft"),
            feedback_keys(ref, feedback.items),
        )
        seen = seen.model_copy(update={"feedback_keys": keys, "cleared": cleared})
        if cleared and not keys:  # Only now is CI worth its calls.
            seen = await with_ci(self._client, seen, pull, self._settings)
        await MyPullRequests(self._store, self._settings).note(seen)
        return seen, bool(keys) and all(each.at and each.at < look.since for each in feedback.items)

    async def _review_keys(
        self, ref: PullRequestRef, pull: Json, hints: list[Hint]
    ) -> tuple[str, ...]:
        reviews = [
            OwnReview(id=review["id"], commit=review["commit_id"] or "", at=review["submitted_at"])
            for review in await self._client.get_all(f"{_path(ref)}/reviews")
            if review["state"] != "PENDING" and await self._is_me(review.get("user"))
        ]
        asked = [await self._is_me(user) for user in pull.get("requested_reviewers") or ()]
        facts = ReviewFacts(
            head=pull["head"]["sha"],
            requested=any(asked),
            last_review=reviews[-1] if reviews else None,
        )
        rounds = [
            await self._first_round(ref, hint, name)
            for hint in hints
            if (name := review_round(facts, hint))
        ]
        return tuple(review_key(ref, name) for name in dict.fromkeys(rounds))

    async def _first_round(self, ref: PullRequestRef, hint: Hint, name: str) -> str:
        """A message asks for one round, also when it is seen again after a push."""
        if not hint.thread:
            return name
        key = f"pull-requests/{ref.slug}/{ref.number}/review-asked/{hint.thread.channel}-{hint.ts}"
        return (await self._store.put_once(key, name.encode())).decode()


def _path(ref: PullRequestRef) -> str:
    return f"/repos/{ref.slug}/pulls/{ref.number}"
