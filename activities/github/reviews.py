"""Posting a review: once, with only what is new, and losing nothing that GitHub refuses."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import quote

from temporalio import activity

from activities.contracts.publish import Approvable, Posting, Publishing
from activities.errors import Stop
from activities.github.client import GitHubClient, Json
from activities.github.errors import Refused
from activities.github.review_history import History, Post, read_history
from activities.repeat import let_earlier_write_show
from activities.review.secrets import without_secrets
from activities.store import Store
from domain.feedback.reply_text import unread_line
from domain.publish.approval import ApprovalFacts, first_objections, why_not_approve
from domain.publish.history import Mark, keys_of, verdict_keys
from domain.publish.outcome import Published
from domain.publish.plan import Block, Inline, PostingPlan, plan, read_hunks
from domain.publish.text import Sorted, false_alarm_offer, opening
from domain.review.finding import Finding
from domain.review.posted import recognise
from domain.review.result import FileClass, ReviewResult
from domain.tasks.catalogue import say
from domain.tasks.reason import Code, Reason

_UNPROCESSABLE = 422


@dataclass
class _Scene:
    """The review, and the pull request as it is now."""

    result: ReviewResult
    standing: ApprovalFacts
    history: History
    findings: Sorted
    objections: list[Reason]
    """Why it is not approved."""

    def unposted(self) -> list[Finding]:
        posted = keys_of(post.body for post in self.history.own)
        return [each for each in self.findings.new if Mark.FINDING.of(each.id) not in posted]


@dataclass
class PublishActivities(Publishing):
    client: GitHubClient
    store: Store
    write_lag: timedelta

    @activity.defn
    async def find_approvable(self, posting: Posting) -> Approvable | None:
        scene = await self._look(posting)
        if first_objections(posting.repo.auto_approve, scene.standing):
            return None
        result = scene.result
        return Approvable(commit=result.head, merge_base=result.merge_base, floor=result.risk)

    @activity.defn
    async def ensure_review(self, posting: Posting) -> Published:
        await let_earlier_write_show(self.write_lag)
        scene = await self._look(posting)
        findings, own, earlier = scene.findings, scene.history.own, scene.history.earlier
        verdict = verdict_keys(scene.result, approves=not scene.objections)
        due = bool(findings.new) or not keys_of(post.body for post in earlier).issuperset(verdict)
        room = posting.comment_cap - len(earlier) - len(own)
        if due and own:
            await self._comment(
                posting, scene, _plan(posting, [], scene.unposted(), {}, room).bodies
            )
        elif due and room > 0:
            await self._post_review(posting, scene, room)
        approved = await self._approval_stands(posting, scene)
        held_back = len(scene.unposted())
        slug, listed = posting.pull_request.ref.slug, posting.repo.review.false_alarms
        wanted = posting.repo.auto_approve.enabled
        return Published(
            url=own[0].url if own else None,
            posted=len(findings.new) - held_back,
            known=len(findings.known),
            declined=len(findings.declined),
            over_the_cap=held_back,
            capped=bool(held_back) or (due and not own),
            approved=approved,
            objections=tuple(scene.objections) if wanted and not approved else (),
            false_alarms=false_alarm_offer(findings.declined, slug, listed),
        )

    async def _post_review(self, posting: Posting, scene: _Scene, room: int) -> None:
        """GitHub refuses a review whole, and does not say reliably why. So each try asks for less."""
        findings, standing = scene.findings, scene.standing
        files = await self.client.get_all(f"{_path(posting)}/files") if findings.new else []
        hunks = {file["filename"]: read_hunks(file.get("patch") or "") for file in files}
        moved = standing.tip not in (None, standing.commit)
        for approves, places in _tries(hunks, approve=not scene.objections):
            start = opening(scene.result, findings, moved=moved, approves=approves)
            planned = _plan(posting, start, findings.new, places, room)
            try:
                review = await self._send_review(posting, standing.commit, planned, approves)
            except Refused as refusal:
                if refusal.status != _UNPROCESSABLE:
                    raise
                activity.logger.warning("The review was refused: %s", refusal.message)
                if approves and not places:
                    scene.objections.append(refusal.why)
            else:
                scene.history.own += [
                    review,
                    *(Post(each.body, review.url) for each in planned.inline),
                ]
                planned.bodies.pop(0)
                break
        # If no review was taken, as when the token's owner has one in draft, all of it goes here.
        await self._comment(posting, scene, planned.bodies)

    async def _send_review(
        self, posting: Posting, commit: str, planned: PostingPlan, approves: bool
    ) -> Post:
        review = {
            "commit_id": commit,
            "event": "APPROVE" if approves else "COMMENT",
            "body": planned.bodies[0],
            "comments": [_on_its_lines(each) for each in planned.inline],
        }
        return Post.of(await self.client.send("POST", f"{_path(posting)}/reviews", review))

    async def _comment(self, posting: Posting, scene: _Scene, bodies: list[str]) -> None:
        ref = posting.pull_request.ref
        path = f"/repos/{ref.slug}/issues/{ref.number}/comments"
        for body in bodies:
            scene.history.own.append(Post.of(await self.client.send("POST", path, {"body": body})))

    async def _approval_stands(self, posting: Posting, scene: _Scene) -> bool:
        """A push can land between the last look and the approval, which GitHub would let count."""
        approval = next((post for post in scene.history.own if post.approval_id), None)
        if approval is None:
            return False
        if await self._tip(posting) in (None, scene.result.head):
            return True
        why = Code.MOVED_DURING_APPROVAL.of()
        path = f"{_path(posting)}/reviews/{approval.approval_id}/dismissals"
        try:
            await self.client.send("PUT", path, {"message": f"Withdrawn: {say(why)}."})
        except Refused as refusal:
            raise Stop(
                Code.DISMISS_IT_YOURSELF.of(cause=why, url=approval.url, detail=refusal.message)
            ) from None
        scene.objections = [why]
        return False

    async def _look(self, posting: Posting) -> _Scene:
        pr = posting.pull_request
        history = await read_history(self.client, pr.ref, pr.author, posting.run)
        stored = ReviewResult.model_validate_json(await self.store.read(posting.result))
        kept = tuple(each for each in stored.findings if each.id not in posting.drop)
        stored = stored.model_copy(update={"findings": kept})
        # Once more, since a finding can be posted or declined while the review runs.
        result = recognise(without_secrets(stored), history.findings)
        standing = await self._standing(posting, result, history)
        return _Scene(
            result,
            standing,
            history,
            Sorted.of(result, [each.id for each in history.findings]),
            why_not_approve(posting.repo.auto_approve, standing, posting.clearances),
        )

    async def _standing(
        self, posting: Posting, result: ReviewResult, history: History
    ) -> ApprovalFacts:
        earlier_keys = keys_of(post.body for post in history.earlier)
        pull = await self.client.get(_path(posting))
        return ApprovalFacts(
            commit=result.head,
            whole=posting.whole
            and not (result.left_out or posting.drop)
            and pull["base"]["ref"] == posting.pull_request.base.name,
            complete=not result.failed_reviewers and bool(result.read),
            unread_source=tuple(file.path for file in result.unread if file.source),
            to_fix=len(result.against_approval),
            touches_frontend=any(file.file_class is FileClass.FRONTEND for file in result.read),
            tip=await self._tip(posting),
            ready=pull["state"] == "open" and not pull.get("draft"),
            author=posting.pull_request.author,
            token_user=await self.client.login(),
            owner=await self.client.owner(),
            description=pull["body"] or "",
            objected_before=Mark.TO_FIX.of(result.head) in earlier_keys,
            approved_before=Mark.APPROVED.of(result.head) in earlier_keys,
            changes_requested_by=history.changes_requested_by,
            auto_merge=bool(pull.get("auto_merge")),
            open_remarks=len(result.findings) + history.open_threads,
        )

    async def _tip(self, posting: Posting) -> str | None:
        """From the branch, since the pull request's own head can trail a push."""
        if not (head := posting.pull_request.head):
            return None
        try:
            branch = await self.client.get(f"/repos/{head.slug}/branches/{quote(head.name)}")
        except Refused:
            return None
        return str(branch["commit"]["sha"])


def _plan(
    posting: Posting,
    start: list[Block],
    findings: list[Finding],
    hunks: dict[str, list[range]],
    room: int,
) -> PostingPlan:
    footer = "" if posting.read else unread_line(posting.language)
    return plan(start, findings, hunks, run=posting.run, room=room, footer=footer)


def _tries(
    hunks: dict[str, list[range]], *, approve: bool
) -> Iterator[tuple[bool, dict[str, list[range]]]]:
    for approves in (True, False) if approve else (False,):
        if hunks:
            yield approves, hunks
        yield approves, {}


def _on_its_lines(inline: Inline) -> Json:
    place = inline.finding.place
    start = {"start_line": place.line, "start_side": "RIGHT"} if place.line < place.end_line else {}
    return {
        "path": place.path,
        "line": place.end_line,
        "side": "RIGHT",
        "body": inline.body,
    } | start


def _path(posting: Posting) -> str:
    ref = posting.pull_request.ref
    return f"/repos/{ref.slug}/pulls/{ref.number}"
