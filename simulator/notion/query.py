"""Filters, sorts and paging."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from simulator.notion.checks import (
    MAX_ITEMS,
    Json,
    Refused,
    array,
    fields,
    invalid,
    kind_of,
    string,
    typed,
)
from simulator.notion.properties import CHOICES, KINDS, TEXTS, TIMESTAMPS, Column, Schema, moment
from simulator.notion.store import Page

T = TypeVar("T")
Test = Callable[[Page], bool]
Conditions = dict[str, Callable[[Any, Any], Any]]

_EQUALITY: Conditions = {"equals": operator.eq}
_NEGATIONS = {"does_not_equal": "equals", "does_not_contain": "contains"}
_TEXT: Conditions = _EQUALITY | {
    "contains": lambda text, part: part.casefold() in text.casefold(),
    "starts_with": lambda text, part: text.casefold().startswith(part.casefold()),
    "ends_with": lambda text, part: text.casefold().endswith(part.casefold()),
}
_DATE: Conditions = _EQUALITY | {
    "before": operator.lt,
    "after": operator.gt,
    "on_or_before": operator.le,
    "on_or_after": operator.ge,
}
_CONDITIONS: dict[str, Conditions] = {
    **dict.fromkeys((*TEXTS, "url"), _TEXT),
    **dict.fromkeys(("select", "status", "checkbox"), _EQUALITY),
    **dict.fromkeys(("date", *TIMESTAMPS), _DATE),
    "multi_select": {"contains": operator.contains},
    "number": _EQUALITY
    | {
        "greater_than": operator.gt,
        "less_than": operator.lt,
        "greater_than_or_equal_to": operator.ge,
        "less_than_or_equal_to": operator.le,
    },
}
_EMPTY: tuple[Any, ...] = (None, "", [])


def compile_filter(schema: Schema, sent: Any, at: str = "body.filter", depth: int = 0) -> Test:
    for name, combine in (("and", all), ("or", any)):
        if name in typed(sent, dict, at):
            if depth == 2:
                raise invalid(at, "a property filter: compound filters nest two levels deep")
            parts = array(fields(sent, at, [name])[name], f"{at}.{name}")
            tests = [compile_filter(schema, part, where, depth + 1) for part, where in parts]
            return lambda page: not tests or combine(test(page) for test in tests)
    column = _column(schema, fields(sent, at, ("property", "timestamp", "type", *KINDS)))
    kind = kind_of(sent, at, KINDS)
    if kind != column.kind and not (_CONDITIONS[kind] is _CONDITIONS[column.kind] is _TEXT):
        raise Refused(f"database property {column.kind} does not match filter {kind}")
    if len(typed(sent[kind], dict, f"{at}.{kind}")) != 1:
        raise invalid(f"{at}.{kind}", "one condition")
    [(condition, wanted)] = sent[kind].items()
    holds = _condition(column, condition, wanted, f"{at}.{kind}.{condition}")
    return lambda page: holds(column.to_plain(page.kept(column)))


def sort(schema: Schema, pages: list[Page], sorts: Any) -> list[Page]:
    """Empty values come last, in either direction."""
    for sent, at in reversed(array(sorts, "body.sorts")):
        column = _column(schema, fields(sent, at, ("property", "timestamp", "direction")))
        if sent.get("direction") not in ("ascending", "descending"):
            raise invalid(f"{at}.direction", '`"ascending"` or `"descending"`')
        key = partial(_sort_key, column)
        filled = [page for page in pages if key(page) not in _EMPTY]
        filled.sort(key=key, reverse=sent["direction"] == "descending")
        pages = filled + [page for page in pages if key(page) in _EMPTY]
    return pages


def listing(
    items: Sequence[T],
    paging: Mapping[str, Any],
    identify: Callable[[T], str],
    show: Callable[[T], Json],
    order: Sequence[T] | None = None,
) -> Json:
    """One page of results. A cursor names an item of `order`, which may since have dropped out."""
    size = str(paging.get("page_size", MAX_ITEMS))
    if not size.isdigit() or not 0 < int(size) <= MAX_ITEMS:
        raise invalid("body.page_size", f"between 1 and {MAX_ITEMS}, instead was `{size}`")
    if "start_cursor" in paging:
        cursor = typed(paging["start_cursor"], str, "body.start_cursor")
        ids = [identify(item) for item in order or items]
        if cursor not in ids:
            raise Refused(f"The start_cursor provided is invalid: {cursor}")
        remaining = set(ids[ids.index(cursor) :])
        items = [item for item in items if identify(item) in remaining]
    shown, rest = items[: int(size)], items[int(size) :]
    return {
        "object": "list",
        "results": [show(item) for item in shown],
        "has_more": bool(rest),
        "next_cursor": identify(rest[0]) if rest else None,
    }


def _column(schema: Schema, sent: Json) -> Column:
    if (timestamp := sent.get("timestamp")) in TIMESTAMPS:
        return Column(timestamp, timestamp, timestamp)
    if column := schema.find(sent.get("property")):
        return column
    raise Refused(f"Could not find property with name or id: {sent.get('property')}")


def _condition(column: Column, name: str, wanted: Any, at: str) -> Callable[[Any], bool]:
    conditions = _CONDITIONS[column.kind]
    if name in ("is_empty", "is_not_empty") and column.kind != "checkbox":
        if wanted is not True:
            raise invalid(at, "`true`")
        return lambda value: (value in _EMPTY) == (name == "is_empty")
    if name in _NEGATIONS and conditions is not _DATE:
        holds = _condition(column, _NEGATIONS[name], wanted, at)
        return lambda value: not holds(value)
    if name not in conditions:
        raise invalid(at, "not present")
    compare, operand = conditions[name], _operand(column, wanted, at)
    if conditions is not _DATE:
        return lambda value: value is not None and compare(value, operand)
    if "T" in wanted:
        return lambda value: value is not None and compare(moment(value, at), operand)
    return lambda value: value is not None and compare(moment(value, at).date(), operand.date())


def _operand(column: Column, wanted: Any, at: str) -> Any:
    if _CONDITIONS[column.kind] is _DATE:
        return moment(wanted, at)
    if column.kind in ("number", "checkbox"):
        if wanted is None:
            raise invalid(at, "defined")
        return column.parse({column.kind: wanted}, at)
    if column.kind not in CHOICES:
        return string(wanted, at)
    if option := column.find(string(wanted, at)):
        return option["name"]
    raise Refused(f'{column.kind} option "{wanted}" not found for property "{column.name}".')


def _sort_key(column: Column, page: Page) -> Any:
    value = column.to_plain(page.kept(column))
    if value and column.kind in ("select", "status"):
        return [option["name"] for option in column.options].index(value)
    return value
