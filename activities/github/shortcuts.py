"""Finding out whether a person will still look at a push before it reaches a shared branch."""

import asyncio
from urllib.parse import quote

from activities.github.client import GitHubClient, Json
from activities.github.errors import Refused
from domain.github.repository import PullRequestRef
from domain.github.shortcuts import has_a_long_lived_name
from domain.tasks.reason import Code

_QUEUED = """
query ($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { isInMergeQueue } }
}
"""


async def read_shortcuts(client: GitHubClient, ref: PullRequestRef) -> tuple[Code, ...]:
    pull = await client.get(f"/repos/{ref.slug}/pulls/{ref.number}")
    found = {Code.SHORTCUT_AUTO_MERGE: bool(pull.get("auto_merge"))}
    try:
        queued, protected, long_lived = await asyncio.gather(
            _is_queued(client, ref),
            _is_protected(client, pull["head"]),
            _is_long_lived(client, pull["head"]),
        )
    except Refused:
        found[Code.SHORTCUT_UNKNOWN] = True
    else:
        found[Code.SHORTCUT_MERGE_QUEUE] = queued
        found[Code.SHORTCUT_PROTECTED_HEAD] = protected
        found[Code.SHORTCUT_LONG_LIVED_HEAD] = long_lived
    return tuple(shortcut for shortcut, holds in found.items() if holds)


async def _is_queued(client: GitHubClient, ref: PullRequestRef) -> bool:
    owner, name = ref.slug.split("/")
    found = await client.graphql(_QUEUED, {"owner": owner, "name": name, "number": ref.number})
    return bool(found["repository"]["pullRequest"]["isInMergeQueue"])


async def _is_protected(client: GitHubClient, head: Json) -> bool:
    if not head["repo"]:
        return False
    branch = await client.get(f"/repos/{head['repo']['full_name']}/branches/{quote(head['ref'])}")
    return bool(branch["protected"])


async def _is_long_lived(client: GitHubClient, head: Json) -> bool:
    """By its name, or because it has outlived a merge and is the base of other pull requests.

    A stacked branch is such a base too, but it ends with its own merge.
    """
    if not (repo := head["repo"]):
        return False
    if has_a_long_lived_name(head["ref"]) or head["ref"] == repo["default_branch"]:
        return True
    path = f"/repos/{repo['full_name']}/pulls"
    own = {"head": f"{repo['owner']['login']}:{head['ref']}", "state": "closed"}
    if not any(each["merged_at"] for each in await client.get(path, own)):
        return False
    return bool(await client.get(path, {"base": head["ref"], "state": "all", "per_page": 1}))
