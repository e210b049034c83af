"""What happened in a repository, for the digest."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity

from activities.contracts.routines import NewsQuery
from activities.github.client import GitHubClient, Json
from activities.secrets import redact
from domain.routines.digest import (
    LISTED,
    DigestItem,
    RepositoryNews,
    ReviewState,
    most_pressing,
    review_state,
)

_SEARCH = """
query ($search: String!, $cursor: String) {
  search(query: $search, type: ISSUE, first: 50, after: $cursor) {
    pageInfo { hasNextPage endCursor }
    nodes {
      ... on Issue { number title url }
      ... on PullRequest {
        number title url isDraft reviewDecision
        reviews(last: 30) { nodes { state author { login } } }
      }
    }
  }
}
"""


@dataclass
class NewsActivities:
    client: GitHubClient

    @activity.defn
    async def read_repository_news(self, query: NewsQuery) -> RepositoryNews:
        # A search finds nothing in a repository that is renamed or out of reach, and says no more.
        repo = await self.client.get(f"/repos/{query.slug}")

        async def search(terms: str) -> list[Json]:
            variables = {"search": f"repo:{repo['full_name']} {terms}"}
            return await self.client.graphql_all(_SEARCH, variables, "search")

        def item(node: Json, review: ReviewState | None = None) -> DigestItem:
            name = f"{repo['name']}#{node['number']}"
            return DigestItem(
                name=name, title=redact(node["title"]), url=node["url"], review=review
            )

        first, last = query.day.start, query.day.end - timedelta(seconds=1)
        merged = await search(f"is:pr merged:{first:%Y-%m-%dT%H:%M:%SZ}..{last:%Y-%m-%dT%H:%M:%SZ}")
        pulls = await search("is:pr is:open sort:updated-desc")
        labels = ",".join('"' + label.replace('"', "") + '"' for label in query.priority_labels)
        urgent = await search(f"is:issue is:open label:{labels}") if labels else []
        states = [_review_state(pull) for pull in pulls]
        return RepositoryNews(
            merged=tuple(map(item, merged[:LISTED])),
            merged_count=len(merged),
            open=tuple(most_pressing(map(item, pulls, states))[:LISTED]),
            open_counts=Counter(states),
            urgent=tuple(map(item, urgent[:LISTED])),
            urgent_count=len(urgent),
        )


def _review_state(pull: Json) -> ReviewState:
    reviews = filter(None, (pull["reviews"] or {}).get("nodes") or ())
    return review_state(
        draft=pull["isDraft"],
        decision=pull["reviewDecision"],
        reviews=[((each["author"] or {}).get("login", ""), each["state"]) for each in reviews],
    )
