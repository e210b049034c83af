"""REST: pull requests, reviews, review comments and review requests."""

from aiohttp import web

from simulator.github import shapes_pulls as shapes
from simulator.github.api import Call, Endpoints, Json, optional, required
from simulator.github.conversation import Inline, Review, ReviewComment, listed
from simulator.github.errors import Refusal, found, invalid, not_found, unprocessable
from simulator.github.pull_request import PullRequest
from simulator.github.rest_issues import (
    in_order,
    in_state,
    react,
    require_editable,
    require_unlocked,
)
from simulator.github.shapes import changed_file, commit

endpoints = Endpoints()

PULLS = "pull_requests"
MOST_FILES, MOST_COMMITS = 3000, 250
MOST_DIFF_FILES, MOST_DIFF_LINES = 300, 20_000


@endpoints.route("GET ~/pulls", PULLS)
def list_pulls(call: Call) -> list[Json]:
    # GitHub ignores a `head` that lacks "owner:", and lists everything.
    owner, _, branch = call.query.get("head", "").partition(":")
    pulls = [
        pull
        for pull in in_state(call, call.repo.pulls)
        if (not branch or (pull.head_repo.owner.lower(), pull.branch) == (owner.lower(), branch))
        and call.query.get("base", pull.base) == pull.base
    ]
    pulls = in_order(call, pulls, newest_first=call.query.get("sort", "created") == "created")
    return [shapes.listed_pull(call.api, pull, pull.ask_head()) for pull in call.page(pulls)]


@endpoints.route("POST ~/pulls", PULLS, status=201)
def create_pull(call: Call) -> Json:
    repo, body = call.repo, call.body
    owner, _, branch = required(body, "head", str).rpartition(":")
    source = call.world.repositories.get(f"{owner or repo.owner}/{repo.name}".lower())
    if source is None or repo not in (source, source.parent):
        raise invalid("PullRequest", "head")
    if not source.is_writable_with(call.token):
        raise invalid("PullRequest", "head", "must be a collaborator")
    pull = repo.open_pull(
        branch,
        author=call.login,
        title=required(body, "title", str),
        body=optional(body, "body", str) or "",
        base=required(body, "base", str),
        draft=bool(optional(body, "draft", bool)),
        fork=None if source is repo else source,
        maintainer_can_modify=optional(body, "maintainer_can_modify", bool) is not False,
    )
    return shapes.whole_pull(call.api, pull, pull.head_sha, None)


@endpoints.route("GET ~/pulls/{#number}", PULLS, "contents")
def get_pull(call: Call) -> Json | web.Response:
    pull = _pull(call)
    if call.accepts("diff"):
        return _diff(pull)
    return shapes.whole_pull(call.api, pull, pull.ask_head(), pull.ask_mergeable())


@endpoints.route("PATCH ~/pulls/{#number}", PULLS)
def update_pull(call: Call) -> Json:
    pull = _pull(call)
    require_editable(call, pull)
    if body := optional(call.body, "body", str):
        pull.edit(body)
    pull.title = optional(call.body, "title", str) or pull.title
    state = optional(call.body, "state", str) or pull.state
    if state != pull.state:
        if state not in ("open", "closed"):
            raise invalid("PullRequest", "state")
        (pull.close if state == "closed" else pull.reopen)()
    return shapes.whole_pull(call.api, pull, pull.ask_head(), None)


@endpoints.route("GET ~/pulls/{#number}/files", PULLS)
def list_files(call: Call) -> list[Json]:
    pull = _pull(call)
    changes = call.page(pull.files()[:MOST_FILES])
    return [changed_file(call.api, call.repo, pull.head_sha, change) for change in changes]


@endpoints.route("GET ~/pulls/{#number}/commits", PULLS)
def list_commits(call: Call) -> list[Json]:
    return [commit(call.api, call.repo, c) for c in call.page(_pull(call).commits()[:MOST_COMMITS])]


@endpoints.route("GET ~/pulls/{#number}/comments", PULLS)
def list_review_comments(call: Call) -> list[Json]:
    comments = in_order(call, _pull(call).review_comments, newest_first=False)
    return [shapes.review_comment(call.api, comment) for comment in call.page(comments)]


@endpoints.route("POST ~/pulls/{#number}/comments", PULLS, status=201)
def create_review_comment(call: Call) -> Json:
    if parent := optional(call.body, "in_reply_to", int):
        return _reply(call, parent)
    pull, sha = _pull(call), required(call.body, "commit_id", str)
    require_unlocked(call, pull)
    inline = _inline(call.body, whole_file=call.body.get("subject_type") == "file")
    review = pull.review(call.login, comments=[inline], commit=sha)
    return shapes.review_comment(call.api, review.comments[0])


@endpoints.route("POST ~/pulls/{#number}/comments/{#id}/replies", PULLS, status=201)
def create_reply(call: Call) -> Json:
    return _reply(call, call.number("id"))


@endpoints.route("GET ~/pulls/comments", PULLS)
def list_all_review_comments(call: Call) -> list[Json]:
    comments = (comment for pull in call.repo.pulls for comment in pull.review_comments)
    shown = in_order(call, comments, newest_first=False)
    return [shapes.review_comment(call.api, comment) for comment in call.page(shown)]


@endpoints.route("POST ~/pulls/comments/{#id}/reactions", PULLS)
def react_to_review_comment(call: Call) -> web.Response:
    comments = (comment for pull in call.repo.pulls for comment in pull.review_comments)
    return react(call, found(next((c for c in comments if c.id == call.number("id")), None)))


@endpoints.route("GET ~/pulls/comments/{#id}", PULLS)
def get_review_comment(call: Call) -> Json:
    return shapes.review_comment(call.api, _comment(call, call.number("id")))


@endpoints.route("PATCH ~/pulls/comments/{#id}", PULLS)
def update_review_comment(call: Call) -> Json:
    comment = _comment(call, call.number("id"))
    require_editable(call, comment)
    comment.edit(required(call.body, "body", str), by=call.login)
    return shapes.review_comment(call.api, comment)


@endpoints.route("GET ~/pulls/{#number}/reviews", PULLS)
def list_reviews(call: Call) -> list[Json]:
    reviews = listed(_pull(call).reviews, call.viewer)
    return [shapes.review(call.api, review) for review in call.page(reviews)]


@endpoints.route("POST ~/pulls/{#number}/reviews", PULLS)
def create_review(call: Call) -> Json:
    pull = _pull(call)
    require_unlocked(call, pull)
    review = pull.review(
        call.login,
        optional(call.body, "event", str),
        optional(call.body, "body", str) or "",
        comments=[_inline(item) for item in optional(call.body, "comments", list) or ()],
        commit=optional(call.body, "commit_id", str),
    )
    return shapes.review(call.api, review)


@endpoints.route("GET ~/pulls/{#number}/reviews/{#id}", PULLS)
def get_review(call: Call) -> Json:
    return shapes.review(call.api, _review(call))


@endpoints.route("POST ~/pulls/{#number}/reviews/{#id}/events", PULLS)
def submit_review(call: Call) -> Json:
    review, body = _review(call), optional(call.body, "body", str) or ""
    review.pull.submit(review, required(call.body, "event", str), body)
    return shapes.review(call.api, review)


@endpoints.route("PUT ~/pulls/{#number}/reviews/{#id}/dismissals", PULLS)
def dismiss_review(call: Call) -> Json:
    review = _review(call)
    required(call.body, "message", str)
    if not call.repo.is_writable_with(call.token):
        raise not_found()
    if review.state not in ("APPROVED", "CHANGES_REQUESTED"):
        raise unprocessable(f"Can not dismiss a {review.state.lower()} pull request review")
    review.dismiss()
    return shapes.review(call.api, review)


@endpoints.route("GET ~/pulls/{#number}/requested_reviewers", PULLS)
def list_requested_reviewers(call: Call) -> Json:
    pull = _pull(call)
    shape = shapes.listed_pull(call.api, pull, pull.head_sha)
    return {"users": shape["requested_reviewers"], "teams": shape["requested_teams"]}


@endpoints.route("POST ~/pulls/{#number}/requested_reviewers", PULLS, status=201)
def request_reviewers(call: Call) -> Json:
    pull = _pull(call)
    if not call.repo.is_writable_with(call.token) and call.repo.role(call.login) != "triage":
        raise not_found()
    teams = optional(call.body, "team_reviewers", list) or []
    people = (optional if teams else required)(call.body, "reviewers", list) or []
    pull.request_review(*people, teams=teams)
    return shapes.listed_pull(call.api, pull, pull.ask_head())


def _pull(call: Call) -> PullRequest:
    return found(next((p for p in call.repo.pulls if p.number == call.number("number")), None))


def _review(call: Call) -> Review:
    reviews = (r for r in _pull(call).reviews if not r.is_pending() or r.author == call.viewer)
    return found(next((review for review in reviews if review.id == call.number("id")), None))


def _comment(call: Call, comment_id: int) -> ReviewComment:
    comments = (comment for pull in call.repo.pulls for comment in pull.review_comments)
    return found(next((comment for comment in comments if comment.id == comment_id), None))


def _reply(call: Call, parent_id: int) -> Json:
    pull, parent = _pull(call), _comment(call, parent_id)
    if parent.thread.pull is not pull:
        raise not_found()
    if parent.reply_to:
        raise invalid("PullRequestReviewComment", "in_reply_to")
    require_unlocked(call, pull)
    reply = parent.thread.reply(call.login, required(call.body, "body", str))
    return shapes.review_comment(call.api, reply)


def _inline(item: Json, *, whole_file: bool = False) -> Inline:
    line = optional(item, "line", int)
    if line is None and not whole_file:
        raise unprocessable("Line could not be resolved")
    return Inline(
        path=required(item, "path", str),
        line=line,
        body=required(item, "body", str),
        side=optional(item, "side", str) or "RIGHT",
        start_line=optional(item, "start_line", int),
        start_side=optional(item, "start_side", str),
    )


def _diff(pull: PullRequest) -> web.Response:
    text = pull.repo.git.text("diff", "-M", f"{pull.base_sha}...{pull.head_sha}")
    if len(pull.files()) > MOST_DIFF_FILES or text.count("\n") > MOST_DIFF_LINES:
        detail = {"resource": "PullRequest", "field": "diff", "code": "too_large"}
        raise Refusal(406, "Sorry, the diff exceeded the maximum size", detail)
    return web.Response(text=text, content_type="application/vnd.github.diff")
