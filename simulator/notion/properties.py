"""A data source's columns, and the values that they take."""

import math
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from simulator.notion.checks import (
    Json,
    Refused,
    array,
    fields,
    invalid,
    kind_of,
    plain,
    rich_text,
    runs_of,
    string,
    typed,
)

TIMESTAMPS = ("created_time", "last_edited_time")
TEXTS, CHOICES = ("title", "rich_text"), ("select", "status", "multi_select")
KINDS = (*TEXTS, *CHOICES, "url", "number", "date", "checkbox", *TIMESTAMPS)
COLORS = ("default", "gray", "brown", "orange", "yellow", "green", "blue", "purple", "pink", "red")
_DEFAULT_STATUSES = [{"name": name} for name in ("Not started", "In progress", "Done")]


def short_id() -> str:
    return uuid.uuid4().hex[:8]


def moment(text: Any, at: str) -> datetime:
    try:
        parsed = datetime.fromisoformat(typed(text, str, at))
    except ValueError:
        raise invalid(at, f"a valid ISO 8601 date string, instead was `{text}`") from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


@dataclass
class Column:
    id: str
    name: str
    kind: str
    options: list[Json] = field(default_factory=list)
    number_format: str = "number"

    def configure(self, definition: Json, at: str) -> None:
        """Options that are left out are deleted."""
        kind = kind_of(definition, at, KINDS)
        at = f"{at}.{kind}"
        allowed = ["options"] if kind in CHOICES else ["format"] if kind == "number" else []
        settings = fields(definition[kind], at, allowed)
        if kind != self.kind:
            self.id, self.kind, self.options = short_id(), kind, []  # its values are lost
        self.number_format = settings.get("format", self.number_format)
        fallback = self.options or (_DEFAULT_STATUSES if kind == "status" else [])
        if kind in CHOICES:
            given = array(settings.get("options", fallback), f"{at}.options")
            self.options = [self._option(item, where) for item, where in given]
        if len({option["name"].casefold() for option in self.options}) < len(self.options):
            raise Refused(f"Invalid schema for {self.name}: option names must be unique.")

    def describe(self) -> Json:
        settings: Json = {"options": self.options} if self.kind in CHOICES else {}
        if self.kind == "number":
            settings["format"] = self.number_format
        if self.kind == "status":
            ids = [option["id"] for option in self.options]
            groups = {"To-do": ids[:1], "In progress": ids[1:-1], "Complete": ids[1:][-1:]}
            settings["groups"] = [{"id": n, "name": n, "option_ids": i} for n, i in groups.items()]
        return {"id": self.id, "name": self.name, "type": self.kind, self.kind: settings}

    def parse(self, sent: Any, at: str) -> Any:
        """The value to keep. An unknown name becomes a new option of a select, not of a status."""
        if self.kind == "title" and isinstance(sent, list):
            sent = {"title": sent}
        if self.kind not in typed(sent, dict, at) or self.kind in TIMESTAMPS:
            raise Refused(f"{self.name} is expected to be {self.kind}.")
        value = fields(sent, at, ("id", "type", self.kind))[kind_of(sent, at, [self.kind])]
        at = f"{at}.{self.kind}"
        if self.kind in TEXTS:
            return rich_text(value, at)
        if self.kind == "checkbox":
            return typed(value, bool, at)
        if self.kind == "multi_select":
            return [self._choose(item, where) for item, where in array(value, at)]
        if value is None:
            return None
        return {"url": _url, "number": _number, "date": _date}.get(self.kind, self._choose)(
            value, at
        )

    def read(self, kept: Any) -> Any:
        """A kept value as the API returns it."""
        if self.kind == "multi_select":
            return [option for option in self.options if option["id"] in (kept or [])]
        if self.kind in CHOICES:
            default = self.options[0] if self.kind == "status" and self.options else None
            return next((option for option in self.options if option["id"] == kept), default)
        if self.kind in TEXTS:
            return kept or []
        return bool(kept) if self.kind == "checkbox" else kept

    def to_plain(self, kept: Any) -> Any:
        value = self.read(kept)
        if self.kind in TEXTS:
            return plain(value)
        if self.kind == "multi_select":
            return [option["name"] for option in value]
        return value.get("name", value.get("start")) if isinstance(value, dict) else value

    def from_plain(self, value: Any) -> Json:
        if self.kind in TEXTS:
            value = runs_of(value or "")
        elif self.kind == "multi_select":
            value = [{"name": name} for name in value or []]
        elif value is not None and self.kind in (*CHOICES, "date"):
            value = {"start" if self.kind == "date" else "name": value}
        return {self.kind: value}

    def find(self, name: str) -> Json | None:
        return next((o for o in self.options if o["name"].casefold() == name.casefold()), None)

    def _choose(self, sent: Any, at: str) -> Any:
        option = self._option(sent, at)
        if self.kind == "status" and (
            option not in self.options or sent.get("name", option["name"]) != option["name"]
        ):
            raise Refused(f'Invalid status option. Status option "{sent["name"]}" does not exist.')
        if option not in self.options:
            self.options.append(option)
        return option["id"]

    def _option(self, sent: Any, at: str) -> Json:
        """The existing option that is meant, or a new one."""
        fields(sent, at, ("id", "name", "color", "description"))
        known = next((option for option in self.options if option["id"] == sent.get("id")), None)
        if known is None:
            name = string(sent.get("name"), f"{at}.name", 100)
            if not name.strip():
                raise invalid(f"{at}.name", "populated")
            if "," in name:
                raise Refused(f"Invalid {self.kind} option, commas not allowed: {name}")
            known = self.find(name)
        color = sent.get("color", known["color"] if known else "default")
        if color not in COLORS:
            raise invalid(f"{at}.color", f"one of {', '.join(COLORS)}")
        if known and color != known["color"]:
            raise Refused(f"Cannot update color of select with name: {known['name']}.")
        return known or {"id": short_id(), "name": sent["name"], "color": color}


def _url(value: Any, at: str) -> Any:
    if not string(value, at):
        raise invalid(at, 'populated or `null`, instead was `""`')
    return value


def _number(value: Any, at: str) -> Any:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise invalid(at, f"a number or `null`, instead was `{value!r}`")
    return value


def _date(value: Any, at: str) -> Any:
    start = moment(fields(value, at, ("start", "end", "time_zone")).get("start"), f"{at}.start")
    if value.get("end") and moment(value["end"], f"{at}.end") < start:
        raise Refused("Invalid date range: start date must be before end date.")
    kept = {"end": None, "time_zone": None, **value}
    for key in ("start", "end"):
        if "T" in (kept[key] or ""):
            minute = moment(kept[key], at).replace(second=0, microsecond=0)
            kept[key] = minute.isoformat(timespec="milliseconds")
    return kept


class Schema:
    def __init__(self) -> None:
        self.columns = [Column("title", "title", "title")]

    def find(self, name_or_id: Any) -> Column | None:
        return next((c for c in self.columns if name_or_id in (c.name, c.id)), None)

    def column(self, name_or_id: Any) -> Column:
        if column := self.find(name_or_id):
            return column
        raise Refused(f"{name_or_id} is not a property that exists.")

    def define(self, definitions: Any, at: str) -> None:
        """Make a new data source's columns. Exactly one is the title."""
        self.columns = []
        for name, definition in typed(definitions, dict, at).items():
            self._change(name, definition, f"{at}.{name}")
        self._check()

    def update(self, definitions: Any, at: str) -> None:
        for name, definition in typed(definitions, dict, at).items():
            if definition is None:
                self.columns.remove(self.column(name))
            else:
                self._change(name, definition, f"{at}.{name}")
        self._check()

    def parse(self, properties: Any, at: str = "body.properties") -> Json:
        """The values to keep, by column id."""
        return {
            self.column(name).id: self.column(name).parse(sent, f"{at}.{name}")
            for name, sent in typed(properties, dict, at).items()
        }

    def _change(self, name: str, definition: Any, at: str) -> None:
        fields(definition, at, ("id", "type", "name", "description", *KINDS))
        column = self.find(name)
        if column is None:
            kind = kind_of(definition, at, KINDS)
            column = Column("title" if kind == "title" else short_id(), name, kind)
            self.columns.append(column)
        if definition.keys() & set(KINDS):
            column.configure(definition, at)
        column.name = definition.get("name", column.name)

    def _check(self) -> None:
        if [column.id for column in self.columns if column.kind == "title"] != ["title"]:
            raise Refused("A data source has exactly one title property, whose type is fixed.")
        if len({column.name for column in self.columns}) < len(self.columns):
            raise Refused("Property names must be unique.")
