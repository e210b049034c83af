"""The JSON of issues, pull requests, comments and reviews."""

import zlib

from simulator.github import shapes
from simulator.github.api import Json
from simulator.github.clock import stamp
from simulator.github.conversation import Issue, IssueComment, Post, Review, ReviewComment
from simulator.github.pull_request import PullRequest
from simulator.github.repository import Repository
from simulator.github.shapes import account, node_id, repository_url


def issue(api: str, item: Issue) -> Json:
    """A pull request is an issue too, told apart by its `pull_request` key."""
    url = _issue_url(api, item)
    shape = _conversation(api, item, "I") | {
        "url": url,
        "repository_url": repository_url(api, item.repo),
        **{f"{name}_url": f"{url}/{name}" for name in ("labels", "comments", "events")},
        "comments": len(item.comments),
    }
    if isinstance(item, PullRequest):
        shape["draft"] = item.draft
        shape["pull_request"] = _pull_links(api, item) | {"merged_at": stamp(item.merged_at)}
    return shape


def listed_pull(api: str, pull: PullRequest, head: str) -> Json:
    """A list leaves out `merged`, `mergeable` and the counts."""
    repo, url, issue_url = pull.repo, _pull_url(api, pull), _issue_url(api, pull)
    links = {
        "issue": issue_url,
        "comments": f"{issue_url}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{repository_url(api, repo)}/pulls/comments{{/number}}",
        "statuses": f"{repository_url(api, repo)}/statuses/{head}",
    }
    return {
        **_conversation(api, pull, "PR"),
        **_pull_links(api, pull),
        **{f"{name}_url": link for name, link in links.items()},
        "_links": _hrefs(self=url, html=pull.url, **links),
        "draft": pull.draft,
        "merged_at": stamp(pull.merged_at),
        "auto_merge": _auto_merge(api, pull),
        "head": _side(api, pull.head_repo, pull.branch, head),
        "base": _side(api, repo, pull.base, pull.base_sha),
        "requested_reviewers": [account(api, repo, name) for name in pull.requested_reviewers],
        "requested_teams": [_team(api, repo, slug) for slug in pull.requested_teams],
    }


def whole_pull(api: str, pull: PullRequest, head: str, mergeable: bool | None) -> Json:
    files = pull.files(head)
    return listed_pull(api, pull, head) | {
        "merged": pull.merged,
        "merged_by": account(api, pull.repo, pull.merged_by) if pull.merged_by else None,
        "mergeable": mergeable,
        "mergeable_state": _mergeable_state(pull, mergeable),
        "maintainer_can_modify": pull.maintainer_can_modify,
        "comments": len(pull.comments),
        "review_comments": len(pull.review_comments),
        "commits": len(pull.repo.git.between(pull.base_sha, head)),
        "additions": sum(change.additions for change in files),
        "deletions": sum(change.deletions for change in files),
        "changed_files": len(files),
    }


def issue_comment(api: str, comment: IssueComment) -> Json:
    return _post(api, comment, "IC") | {
        "url": f"{repository_url(api, comment.repo)}/issues/comments/{comment.id}",
        "html_url": comment.url,
        "issue_url": _issue_url(api, comment.issue),
    }


def review(api: str, item: Review) -> Json:
    shape, pull_url = _post(api, item, "PRR"), _pull_url(api, item.pull)
    del shape["created_at"], shape["updated_at"]
    return shape | {
        "state": item.state,
        "commit_id": item.commit,
        "html_url": item.url,
        "pull_request_url": pull_url,
        "_links": _hrefs(html=item.url, pull_request=pull_url),
        **({"submitted_at": stamp(item.submitted_at)} if item.submitted_at else {}),
    }


def review_comment(api: str, comment: ReviewComment) -> Json:
    thread, pull_url = comment.thread, _pull_url(api, comment.thread.pull)
    url = f"{repository_url(api, comment.repo)}/pulls/comments/{comment.id}"
    return _post(api, comment, "PRRC") | {
        "url": url,
        "html_url": comment.url,
        "pull_request_url": pull_url,
        "_links": _hrefs(self=url, html=comment.url, pull_request=pull_url),
        "pull_request_review_id": comment.review.id,
        "diff_hunk": thread.diff_hunk,
        "path": thread.path,
        "commit_id": thread.commit if thread.outdated else thread.pull.head_sha,
        "original_commit_id": thread.commit,
        "original_position": thread.position,
        "subject_type": "line" if thread.line else "file",
        "side": thread.side,
        "line": thread.current_line,
        "original_line": thread.line,
        "start_side": thread.start_side,
        "start_line": thread.current_start_line,
        "original_start_line": thread.start_line,
        **({"in_reply_to_id": comment.reply_to.id} if comment.reply_to else {}),
    }


def _post(api: str, post: Post, prefix: str) -> Json:
    return {
        "id": post.id,
        "node_id": node_id(prefix, post.id),
        "user": account(api, post.repo, post.author),
        "author_association": post.repo.association(post.author),
        "body": post.body,
        "created_at": stamp(post.created_at),
        "updated_at": stamp(post.updated_at),
    }


def _conversation(api: str, item: Issue, prefix: str) -> Json:
    return _post(api, item, prefix) | {
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "state": item.state,
        "locked": item.locked,
        "html_url": item.url,
        "labels": [_label(api, item.repo, name) for name in item.labels],
        "assignees": [account(api, item.repo, name) for name in item.assignees],
        "milestone": None,
        "closed_at": stamp(item.closed_at),
    }


def _mergeable_state(pull: PullRequest, mergeable: bool | None) -> str:
    if not mergeable:
        return "unknown" if mergeable is None else "dirty"
    if any(rule.strict for rule in pull.repo.rules(pull.base)) and pull.repo.git.between(
        pull.head_sha, pull.repo.sha(pull.base)
    ):
        return "behind"
    passed = pull.repo.checks.passed(pull.head_sha)
    needed = [name for rule in pull.repo.rules(pull.base) for name in rule.required_checks]
    unapproved = pull.repo.required_approvals(pull.base) and pull.review_decision() != "APPROVED"
    if unapproved or not all(passed.get(name) for name in needed):
        return "blocked"
    return "clean" if all(passed.values()) else "unstable"


def _side(api: str, repo: Repository, branch: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": account(api, repo, repo.owner),
        "repo": shapes.repository(api, repo),
    }


def _label(api: str, repo: Repository, name: str) -> Json:
    number = zlib.crc32(f"{repo.slug}:{name}".encode())
    return {
        "id": number,
        "node_id": node_id("LA", number),
        "url": f"{repository_url(api, repo)}/labels/{name}",
        "name": name,
        "color": "ededed",
        "default": False,
        **dict.fromkeys(("description", "archived_at", "archived_by")),
    }


def _team(api: str, repo: Repository, slug: str) -> Json:
    number, url = zlib.crc32(slug.encode()), f"{api}/orgs/{repo.owner}/teams/{slug}"
    return {
        "id": number,
        "node_id": node_id("T", number),
        "name": slug,
        "slug": slug,
        "type": "organization",
        "permission": "pull",
        "description": None,
        "parent": None,
        "url": url,
        "html_url": f"{repo.world.url}/orgs/{repo.owner}/teams/{slug}",
        "members_url": f"{url}/members{{/member}}",
        "repositories_url": f"{url}/repos",
    }


def _issue_url(api: str, item: Issue) -> str:
    return f"{repository_url(api, item.repo)}/issues/{item.number}"


def _pull_url(api: str, pull: PullRequest) -> str:
    return f"{repository_url(api, pull.repo)}/pulls/{pull.number}"


def _pull_links(api: str, pull: PullRequest) -> Json:
    return {
        "url": _pull_url(api, pull),
        "html_url": pull.url,
        "diff_url": f"{pull.url}.diff",
        "patch_url": f"{pull.url}.patch",
    }


def _hrefs(**links: str) -> Json:
    return {name: {"href": link} for name, link in links.items()}


def _auto_merge(api: str, pull: PullRequest) -> Json | None:
    if not pull.auto_merge_by:
        return None
    return {
        "enabled_by": account(api, pull.repo, pull.auto_merge_by),
        "merge_method": "merge",
        "commit_title": None,
        "commit_message": None,
    }
