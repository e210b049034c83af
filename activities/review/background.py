"""What a pull request is meant to do."""

from dataclasses import dataclass

from temporalio import activity

from activities.contracts.review import Background, BackgroundQuery, Backgrounds
from activities.github.client import GitHubClient, Json
from activities.github.errors import Refused
from activities.store import Store
from domain.excerpt import clip
from domain.review.links import linked_issues

_LONGEST_DESCRIPTION = 12_000
_LONGEST_ISSUE = 6000


@dataclass
class BackgroundActivities(Backgrounds):
    client: GitHubClient
    store: Store

    @activity.defn
    async def read_background(self, query: BackgroundQuery) -> Background:
        ref = query.pull_request
        pull = await self.client.get(f"/repos/{ref.slug}/pulls/{ref.number}")
        sections = [_described(str(ref), pull, _LONGEST_DESCRIPTION)]
        for number in linked_issues(ref, f"{pull['title']}\n{pull['body'] or ''}"):
            try:
                issue = await self.client.get(f"/repos/{ref.slug}/issues/{number}")
            except Refused:
                sections.append(f"# Linked issue #{number} could not be read")
            else:
                sections.append(_described(f"Linked issue #{number}", issue, _LONGEST_ISSUE))
        author = (pull["user"] or {}).get("login", "")
        return Background(
            intent=await self.store.keep(f"{query.store_prefix}/review", "\n\n".join(sections)),
            own=author.casefold() == (await self.client.login()).casefold(),
            base_commit=pull["base"]["sha"],
        )


def _described(name: str, item: Json, limit: int) -> str:
    return f"# {name}: {item['title']}\n{clip(item['body'] or '', limit)}"
