"""The JSON of users, repositories and commits. `api` is the root that links start with."""

import base64

from simulator.github.accounts import GHOST, User
from simulator.github.api import Json
from simulator.github.clock import stamp
from simulator.github.diff import FileDiff
from simulator.github.git import Commit, Signature
from simulator.github.repository import Repository

USER_LINKS = "followers following gists starred subscriptions organizations repos events"
REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents "
    "contributors deployments downloads events forks git_commits git_refs git_tags hooks "
    "issue_comment issue_events issues keys labels languages merges milestones notifications "
    "pulls releases stargazers statuses subscribers subscription tags teams trees"
)
UNUSED_COUNTS = (
    "forks forks_count network_count size stargazers_count subscribers_count watchers "
    "watchers_count"
)


def node_id(prefix: str, number: int) -> str:
    return f"{prefix}_kw{base64.urlsafe_b64encode(number.to_bytes(6)).decode()}"


def user(api: str, person: User) -> Json:
    person = GHOST if person.deleted else person
    url, site = f"{api}/users/{person.login}", api.removesuffix("/api/v3")
    return {
        "login": person.login,
        "id": person.id,
        "node_id": node_id("U", person.id),
        "avatar_url": f"{site}/avatars/u/{person.id}",
        "gravatar_id": "",
        "url": url,
        "html_url": f"{site}/{person.login}",
        **{f"{name}_url": f"{url}/{name}" for name in [*USER_LINKS.split(), "received_events"]},
        "type": person.type,
        "site_admin": False,
    }


def account(api: str, repo: Repository, login: str) -> Json:
    return user(api, repo.world.user(login))


def repository_url(api: str, repo: Repository) -> str:
    return f"{api}/repos/{repo.slug}"


def repository(api: str, repo: Repository) -> Json:
    url = repository_url(api, repo)
    open_count = sum(item.state == "open" for item in (*repo.issues, *repo.pulls))
    return {
        "id": repo.id,
        "node_id": node_id("R", repo.id),
        "name": repo.name,
        "full_name": repo.slug,
        "owner": account(api, repo, repo.owner),
        "private": repo.private,
        "visibility": "private" if repo.private else "public",
        "fork": repo.parent is not None,
        "archived": repo.archived,
        "default_branch": repo.default_branch,
        "url": url,
        "html_url": repo.url,
        "clone_url": repo.clone_url,
        "svn_url": repo.url,
        "git_url": f"git://127.0.0.1/{repo.slug}.git",
        "ssh_url": f"git@127.0.0.1:{repo.slug}.git",
        **{f"{name}_url": f"{url}/{name}" for name in REPOSITORY_LINKS.split()},
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(UNUSED_COUNTS.split(), 0),
        **dict.fromkeys(("open_issues", "open_issues_count"), open_count),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), stamp(repo.created_at)),
        **dict.fromkeys(("has_projects", "has_wiki", "has_pages", "has_discussions"), False),
        "has_issues": True,
        "disabled": False,
    }


def commit(api: str, repo: Repository, item: Commit) -> Json:
    base = repository_url(api, repo)

    def signature(person: Signature) -> Json:
        return {"name": person.name, "email": person.email, "date": stamp(person.date)}

    def account_of(person: Signature) -> Json | None:
        known = (user(api, u) for u in repo.world.users.values() if u.email == person.email)
        return next(known, None)

    return {
        "sha": item.sha,
        "node_id": f"C_{item.sha}",
        "url": f"{base}/commits/{item.sha}",
        "html_url": f"{repo.url}/commit/{item.sha}",
        "comments_url": f"{base}/commits/{item.sha}/comments",
        "commit": {
            "url": f"{base}/git/commits/{item.sha}",
            "author": signature(item.author),
            "committer": signature(item.committer),
            "message": item.message,
            "comment_count": 0,
            "tree": {"sha": item.tree, "url": f"{base}/git/trees/{item.tree}"},
        },
        "author": account_of(item.author),
        "committer": account_of(item.committer),
        "parents": [{"sha": sha, "url": f"{base}/commits/{sha}"} for sha in item.parents],
    }


def changed_file(api: str, repo: Repository, sha: str, change: FileDiff) -> Json:
    return {
        "sha": change.blob,
        "filename": change.path,
        "status": change.status,
        "additions": change.additions,
        "deletions": change.deletions,
        "changes": change.additions + change.deletions,
        "blob_url": f"{repo.url}/blob/{sha}/{change.path}",
        "raw_url": f"{repo.url}/raw/{sha}/{change.path}",
        "contents_url": f"{repository_url(api, repo)}/contents/{change.path}?ref={sha}",
        **({"patch": change.patch} if change.patch else {}),
        **({"previous_filename": change.old_path} if change.status == "renamed" else {}),
    }
