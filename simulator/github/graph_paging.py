"""GraphQL's connections, with GitHub's limits."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphql import GraphQLError, GraphQLResolveInfo

from simulator.github.api import LARGEST_PAGE, Json

T = TypeVar("T")

MOST_NODES = 500_000
CURSOR = "cursor:v2:"


class Failure(GraphQLError):
    """An error with GitHub's `type`, such as NOT_FOUND."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def connection(items: Callable[[], Sequence[T]], node: Callable[[T], Json]) -> Callable[..., Json]:
    return lambda info, **arguments: page(info, items(), node, **arguments)


def page(
    info: GraphQLResolveInfo[Any],
    items: Sequence[T],
    node: Callable[[T], Json],
    first: int | None = None,
    last: int | None = None,
    after: str | None = None,
    before: str | None = None,
) -> Json:
    _check_size(info, first, last)
    start = _index(after) + 1 if after else 0
    end = min(_index(before), len(items)) if before else len(items)
    if first is not None:
        end = min(end, start + first)
    if last is not None:
        start = max(start, end - last)

    def edges(_: Any) -> list[Json]:
        if first is None and last is None:  # asking for the count alone needs no bound
            raise Failure(
                "MISSING_PAGINATION_BOUNDARIES",
                "You must provide a `first` or `last` value to properly paginate the "
                f"`{info.field_name}` connection.",
            )
        return [{"cursor": _cursor(at), "node": node(items[at])} for at in range(start, end)]

    return {
        "edges": edges,
        "nodes": lambda _: [edge["node"] for edge in edges(_)],
        "totalCount": len(items),
        "pageInfo": {
            "hasNextPage": end < len(items),
            "hasPreviousPage": start > 0,
            "startCursor": _cursor(start) if start < end else None,
            "endCursor": _cursor(end - 1) if start < end else None,
        },
    }


def _check_size(info: GraphQLResolveInfo[Any], first: int | None, last: int | None) -> None:
    name, size = info.field_name, first or last or 0
    if first is not None and last is not None:
        message = f"Passing both `first` and `last` to paginate `{name}` is not supported."
        raise Failure("INVALID_PAGINATION", message)
    if not 0 <= size <= LARGEST_PAGE:
        raise Failure(
            "EXCESSIVE_PAGINATION",
            f"Requesting {size} records on the `{name}` connection exceeds the "
            f"`{'first' if first else 'last'}` limit of {LARGEST_PAGE} records.",
        )
    # Nested page sizes multiply, however few records there are.
    sizes: dict[tuple[str, ...], int] = info.context
    path = tuple(key for key in info.path.as_list() if isinstance(key, str))
    sizes[path] = size
    possible = sum(math.prod(sizes.get(p[: n + 1], 1) for n in range(len(p))) for p in sizes)
    if possible > MOST_NODES:
        raise Failure(
            "MAX_NODE_LIMIT_EXCEEDED",
            f"This query requests up to {possible:,} possible nodes which exceeds the maximum "
            f"limit of {MOST_NODES:,}.",
        )


def _cursor(index: int) -> str:
    return base64.b64encode(f"{CURSOR}{index}".encode()).decode()


def _index(cursor: str) -> int:
    try:
        return int(base64.b64decode(cursor).decode().removeprefix(CURSOR))
    except ValueError:
        message = f"`{cursor}` does not appear to be a valid cursor."
        raise Failure("INVALID_CURSOR_ARGUMENTS", message) from None
