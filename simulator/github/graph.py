"""The GraphQL endpoint: the roots of queries and mutations, run against schema.graphql."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import graphql
from graphql import DocumentNode, GraphQLError, GraphQLResolveInfo, GraphQLSchema

from simulator.github.accounts import Token
from simulator.github.api import Call, Endpoints, Json
from simulator.github.clock import stamp
from simulator.github.errors import Refusal
from simulator.github.graph_nodes import Nodes
from simulator.github.graph_paging import Failure, page
from simulator.github.repository import Repository
from simulator.github.search import MOST_RESULTS, search
from simulator.github.shapes import node_id
from simulator.github.world import World

endpoints = Endpoints()

MOST_NODES = 100


@endpoints.route("POST /graphql", quota="graphql")
def run_query(call: Call) -> Json:
    """Whatever goes wrong in a query, the status is 200."""
    if call.token is None:
        raise Refusal(401, "This endpoint requires you to be authenticated.")
    if not isinstance(query := call.body.get("query"), str):
        return {"errors": [{"message": "A query attribute must be specified and be a string."}]}
    try:
        document = _validated(query)
    except GraphQLError as error:
        return {"errors": [_error(error)]}
    result = graphql.execute_sync(
        _schema(),
        document,
        root_value=Root(call.world, call.token).fields(),
        context_value={},
        variable_values=call.body.get("variables"),
        operation_name=call.body.get("operationName"),
    )
    errors = {"errors": [_error(error) for error in result.errors]} if result.errors else {}
    return {"data": result.data, **errors}


@functools.cache
def _schema() -> GraphQLSchema:
    return graphql.build_schema(Path(__file__).with_name("schema.graphql").read_text())


@functools.lru_cache
def _validated(query: str) -> DocumentNode:
    document = graphql.parse(query)
    if errors := graphql.validate(_schema(), document):
        raise errors[0]
    return document


def _error(error: GraphQLError) -> Json:
    cause = error.original_error or error
    return {**error.formatted, **({"type": cause.kind} if isinstance(cause, Failure) else {})}


class Root:
    def __init__(self, world: World, token: Token) -> None:
        self._world = world
        self._token = token
        self._nodes = Nodes(token)

    def fields(self) -> Json:
        viewer = self._world.user(self._token.login)
        quota = self._world.quota(viewer.login, "graphql")
        resets_at = stamp(datetime.fromtimestamp(quota.resets_at, UTC))
        return {
            "viewer": {
                "id": node_id("U", viewer.id),
                "login": viewer.login,
                "databaseId": viewer.id,
            },
            "rateLimit": {**quota.figures(), "cost": 1, "resetAt": resets_at},
            "repository": lambda _, **given: self._repository(f"{given['owner']}/{given['name']}"),
            "node": lambda _, **given: self._find([given["id"]])[0],
            "nodes": lambda _, ids: self._find(ids),
            "search": self._search,
            "resolveReviewThread": lambda _, **given: self._resolve(given["input"], viewer.login),
            "unresolveReviewThread": lambda _, **given: self._resolve(given["input"], None),
        }

    def _readable(self) -> list[Repository]:
        return [r for r in self._world.repositories.values() if r.is_readable_with(self._token)]

    def _repository(self, slug: str) -> Json:
        for repo in self._readable():
            if repo.slug.lower() == slug.lower():
                return self._nodes.repository(repo)
        raise Failure("NOT_FOUND", f"Could not resolve to a Repository with the name '{slug}'.")

    def _find(self, ids: list[str]) -> list[Json]:
        if len(ids) > MOST_NODES:
            raise Failure("ARGUMENT_LIMIT", f"You may not provide more than {MOST_NODES} node ids")
        nodes = {node["id"]: node for repo in self._readable() for node in self._nodes_in(repo)}
        if missing := [wanted for wanted in ids if wanted not in nodes]:
            raise _no_such_node(missing[0])
        return [nodes[wanted] for wanted in ids]

    def _nodes_in(self, repo: Repository) -> Iterator[Json]:
        yield self._nodes.repository(repo)
        for item in (*repo.issues, *repo.pulls):
            yield self._nodes.issue_or_pull(item)
            yield from map(self._nodes.issue_comment, item.comments)
        for pull in repo.pulls:
            yield from map(self._nodes.thread, pull.threads)
            yield from map(self._nodes.review, pull.reviews)
            yield from map(self._nodes.review_comment, pull.review_comments)

    def _search(self, info: GraphQLResolveInfo[Any], query: str, **arguments: Any) -> Json:
        del arguments["type"]
        try:
            hits = search(self._world, self._token, query, needs_kind=False)
        except Refusal:  # what REST refuses, GraphQL answers with no results
            hits = []
        shown = page(info, hits[:MOST_RESULTS], self._nodes.issue_or_pull, **arguments)
        return shown | {"issueCount": len(hits)}

    def _resolve(self, given: Json, by: str | None) -> Json:
        threads = (t for repo in self._readable() for pull in repo.pulls for t in pull.threads)
        thread = next((t for t in threads if node_id("PRRT", t.id) == given["threadId"]), None)
        if thread is None:
            raise _no_such_node(given["threadId"])
        if not self._nodes.may_resolve(thread):
            raise self._nodes.forbidden()
        thread.resolved_by = by
        return given | {"thread": self._nodes.thread(thread)}


def _no_such_node(wanted: str) -> Failure:
    return Failure("NOT_FOUND", f"Could not resolve to a node with the global id of '{wanted}'")
