"""The part of JSON Schema that strict tools and output formats may use."""

import re
from collections.abc import Iterator
from typing import Any

from simulator.model.errors import Refused
from simulator.model.shapes import Json

MAX_STRICT_TOOLS, MAX_OPTIONAL, MAX_UNIONS = 20, 24, 16

_ANNOTATIONS = {"title", "description", "default", "examples", "$schema", "$defs", "definitions"}
_KEYWORDS = _ANNOTATIONS | {
    *("type", "enum", "const", "anyOf", "allOf", "$ref", "format", "pattern"),
    *("properties", "required", "additionalProperties", "items", "minItems"),
}
_FORMATS = {
    *("date-time", "time", "date", "duration", "email"),
    *("hostname", "uri", "ipv4", "ipv6", "uuid"),
}
_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}
_UNSUPPORTED_REGEX = re.compile(r"\(\?<?[=!]|\\[1-9bB]")


def check_schemas(schemas: dict[str, Json]) -> None:
    """Refuse what cannot be compiled. The limits hold for all of a request's schemas together."""
    optional = unions = 0
    for where, schema in schemas.items():
        for node in _walk(where, schema, schema, ()):
            if problem := next(_problems(node), None):
                raise Refused(f"{where}: {problem}")
            properties = node.get("properties", {})
            optional += len(properties.keys() - set(node.get("required", [])))
            unions += sum("anyOf" in p or len(_types(p)) > 1 for p in properties.values())
    if optional > MAX_OPTIONAL:
        raise Refused(f"Schemas contain {optional} optional parameters (limit: {MAX_OPTIONAL}).")
    if unions > MAX_UNIONS:
        raise Refused(f"Schemas contain {unions} union-typed parameters (limit: {MAX_UNIONS}).")


def misfits(value: Any, node: Json, root: Json, at: str = "input") -> Iterator[str]:
    """Why constrained decoding could not have produced this value."""
    if "$ref" in node:
        yield from misfits(value, _resolve(node["$ref"], root) or {}, root, at)
    for part in node.get("allOf", []):
        yield from misfits(value, part, root, at)
    if "anyOf" in node and all(any(misfits(value, part, root)) for part in node["anyOf"]):
        yield f"{at} fits none of its alternatives"
    allowed = [node["const"]] if "const" in node else node.get("enum")
    if allowed and value not in allowed:
        yield f"{at} is {value!r}, not one of {allowed}"
    if _types(node) and not any(type(value) in _TYPES[name] for name in _types(node)):
        yield f"{at} is not of type {node['type']}"
    elif isinstance(value, str) and not re.search(node.get("pattern", ""), value):
        yield f"{at} does not match {node['pattern']}"
    elif isinstance(value, list):
        if len(value) < node.get("minItems", 0):
            yield f"{at} is empty"
        for i, item in enumerate(value):
            yield from misfits(item, node.get("items", {}), root, f"{at}.{i}")
    elif isinstance(value, dict) and "object" in _types(node):
        yield from _object_misfits(value, node, root, at)


def _object_misfits(value: Json, node: Json, root: Json, at: str) -> Iterator[str]:
    properties = node.get("properties", {})
    yield from (f"{at}.{key} is missing" for key in node.get("required", []) if key not in value)
    for key, item in value.items():
        if key in properties:
            yield from misfits(item, properties[key], root, f"{at}.{key}")
        else:
            yield f"{at}.{key} is not one of {list(properties)}"


def _walk(where: str, node: Any, root: Json, refs: tuple[str, ...]) -> Iterator[Json]:
    if not isinstance(node, dict):
        raise Refused(f"{where}: A schema must be an object")
    yield node
    if ref := node.get("$ref"):
        if ref in refs:
            raise Refused(f"{where}: Recursive schemas are not supported")
        if (target := _resolve(ref, root)) is None:
            raise Refused(f"{where}: Reference {ref} is external or does not exist")
        yield from _walk(where, target, root, (*refs, ref))
    items = [node["items"]] if "items" in node else []
    alternatives = [*node.get("anyOf", []), *node.get("allOf", [])]
    for child in [*node.get("properties", {}).values(), *items, *alternatives]:
        yield from _walk(where, child, root, refs)


def _problems(node: Json) -> Iterator[str]:
    if unknown := sorted(node.keys() - _KEYWORDS):
        yield f"Schema keyword '{unknown[0]}' is not supported"
    if not node.keys() & {"type", "enum", "const", "anyOf", "allOf", "$ref"}:
        yield "Schema type is missing"
    if set(_types(node)) - _TYPES.keys():
        yield f"Unknown type {node['type']}"
    if "object" in _types(node) and node.get("additionalProperties") is not False:
        yield "For 'object' type, 'additionalProperties' must be explicitly set to false"
    if "anyOf" in node and node.keys() - _ANNOTATIONS - {"anyOf"}:
        yield "'anyOf' cannot be combined with other keywords"
    parts = node.get("allOf", [])
    if len(parts) > 1 and any(part.keys() & {"$ref", "anyOf", "allOf"} for part in parts):
        yield "'allOf' cannot combine schemas that hold '$ref', 'anyOf' or 'allOf'"
    if any(isinstance(value, dict | list) for value in [*node.get("enum", []), node.get("const")]):
        yield "Complex types in 'enum' and 'const' are not supported"
    if node.get("minItems", 0) not in (0, 1):
        yield "'minItems' values other than 0 or 1 are not supported"
    if "format" in node and node["format"] not in _FORMATS:
        yield f"Format '{node['format']}' is not supported"
    if _UNSUPPORTED_REGEX.search(node.get("pattern", "")):
        yield "Lookaround, backreferences and word boundaries are not supported in 'pattern'"


def _types(node: Json) -> list[str]:
    types = node.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _resolve(ref: str, root: Json) -> Json | None:
    origin, *path = ref.split("/")
    node: Json | None = root if origin == "#" else None
    for key in path:
        node = (node or {}).get(key)
    return node
