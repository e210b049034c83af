"""`types`: only annotations change, with the imports that they need, and nothing reads them."""

import builtins
import re
import sys
from collections import deque
from collections.abc import Container
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field

from tree_sitter import Node

from domain.risk.classes.atoms import BLIND_DECORATORS, View
from domain.syntax.trees import (
    CLASSES,
    FUNCTIONS,
    NAMES,
    Source,
    ancestors,
    kinds,
    name_of,
    part,
    text_of,
    walk,
)

_READERS = re.compile(
    rb"get_type_hints|__annotations__|get_annotations|\bsignature\(|\b(?:from|import) (?:fastapi|typer|beartype"
    rb"|typeguard|injector|cython|numba|litestar|strawberry|fire)\b|\btypia\b|\bdefine(?:Props|Emits|Model)\b|@deepkit"
)
TYPE_READERS = kinds(
    "beartype typeguard mypyc tsoa typia ts-to-zod ts-json-schema-generator typescript-json-schema"
)
"""With one of these among the dependencies, any file's types may be read."""
_ONLY_TYPES = kinds("""
    type_annotation type_arguments type_parameters interface_declaration type_alias_declaration
    type_predicate_annotation asserts_annotation
""")
_RUNS_CODE = kinds("call named_expression lambda await yield list_comprehension")


@dataclass
class _Erasure:
    skipped: set[int] = field(default_factory=set)
    transparent: set[int] = field(default_factory=set)
    annotations: list[Node] = field(default_factory=list)
    complete: bool = True
    """No annotation is left that something may read."""

    def skip(self, *nodes: Node | None) -> None:
        self.skipped.update(node.id for node in nodes if node)

    def names_in_use(self, source: Source, imports: Container[str]) -> set[str]:
        """At run time. A name in a string may be one too, as in `__all__`."""
        kept = list(walk(source.root, lambda n: n.id not in self.skipped and n.type not in imports))
        quoted = (
            text_of(node) for node in kept if node.type in ("string_content", "string_fragment")
        )
        return {text_of(node) for node in kept if node.type in NAMES} | set(quoted)


def without_types(
    path: str, old: Source, new: Source, added: AbstractSet[int]
) -> tuple[View, View] | None:
    if old.language not in ("python", "typescript") or _READERS.search(old.data + new.data):
        return None
    erase = _erase_in_python if old.language == "python" else _erase_in_typescript
    before, after = erase(old, path), erase(new, path)
    if not (before and after) or (old.language == "python" and not _all_defined(new, after)):
        return None
    return View(old, before.skipped, before.transparent), View(
        new, after.skipped | set(added), after.transparent
    )


def retyped(old: Source, new: Source) -> set[str]:
    """The Python functions whose signature changes, and the classes of such methods."""
    before, after = (
        {
            (name_of(each), text_of(part(node, "parameters")), text_of(part(node, "return_type")))
            for node in walk(source.root)
            if node.type == "function_definition"
            for each in (node, *ancestors(node))
            if (each == node or each.type in CLASSES) and name_of(each) != "__init__"
        }
        for source in (old, new)
    )
    return {name for name, *_ in before ^ after}


def _erase_in_python(source: Source, path: str) -> _Erasure:
    erasure, nodes = _Erasure(), list(walk(source.root))
    for node in nodes:
        if node.type in ("default_parameter", "typed_default_parameter", "typed_parameter"):
            erasure.transparent.add(node.id)
        if node.type == "type" and node.parent and node == part(node.parent, "type", "return_type"):
            if _is_unread(node, node.parent):
                erasure.skip(node, node.prev_sibling)
                erasure.annotations.append(node)
            else:
                erasure.complete = False
    imports = ("import_statement", "import_from_statement", "future_import_statement")
    for node in source.root.named_children:
        if node.type == "if_statement" and _only_for_the_checker(node):
            erasure.skip(node)
    used = erasure.names_in_use(source, imports)
    for node in (each for each in source.root.named_children if each.type in imports):
        _erase_python_import(node, used, erasure, reexports=path.endswith("__init__.py"))
    return erasure


def _is_unread(annotation: Node, owner: Node) -> bool:
    if any(node.type in _RUNS_CODE for node in walk(annotation)):
        return False
    outer = [each for each in (owner, *ancestors(owner)) if each.type in FUNCTIONS | CLASSES]
    if (
        owner.type == "assignment"
    ):  # A class's annotations are its fields, to a dataclass or a model.
        return bool(part(owner, "right")) and not (outer and outer[0].type in CLASSES)
    marked = outer[:2] if name_of(outer[0]) == "__init__" else outer[:1]
    decorators = (
        d for each in marked if each.parent for d in each.parent.children if d.type == "decorator"
    )
    return all(BLIND_DECORATORS.match(text_of(each)) for each in decorators)


def _only_for_the_checker(branch: Node) -> bool:
    body = part(branch, "consequence")
    only_imports = body and all(
        n.type.startswith(("import", "comment")) for n in body.named_children
    )
    is_guard = text_of(part(branch, "condition")).rpartition(".")[2] == "TYPE_CHECKING"
    return bool(is_guard and only_imports and not part(branch, "alternative"))


def _erase_python_import(
    statement: Node, used: Container[str], erasure: _Erasure, *, reexports: bool
) -> None:
    names = statement.children_by_field_name("name")
    if statement.type == "future_import_statement":
        if erasure.complete and [text_of(each) for each in names] == ["annotations"]:
            erasure.skip(statement)
        return
    idle = [
        each for each in names if text_of(part(each, "alias") or each).partition(".")[0] not in used
    ]
    modules = [part(statement, "module_name")] if part(statement, "module_name") else idle
    roots = {re.split(r"[. ]", text_of(module))[0] for module in modules}
    # Importing runs a module. That changes nothing if it is Python's own, or is imported anyway.
    is_harmless = roots <= {*sys.stdlib_module_names, "typing_extensions"} - {
        "this",
        "antigravity",
        "readline",
    }
    stays = len(idle) < len(names) and statement.type == "import_from_statement" and not reexports
    if is_harmless or stays:
        erasure.skip(*idle, *(token for token in statement.children if token.type == ","))
        if names and len(idle) == len(names):
            erasure.skip(statement)


def _all_defined(source: Source, after: _Erasure) -> bool:
    """Python works an annotation out when it meets it, so a name that is not there yet is an error."""
    if re.search(rb"(?m)^from __future__ import .*annotations", source.data):
        return True
    bound, annotations = set(dir(builtins)), deque(after.annotations)
    for statement in source.root.named_children:
        while annotations and annotations[0].start_byte < statement.end_byte:
            names = (n for n in walk(annotations.popleft()) if n.type == "identifier")
            if (
                not {text_of(n) for n in names if n.parent and n != part(n.parent, "attribute")}
                <= bound
            ):
                return False
        if not (statement.type == "if_statement" and statement.id in after.skipped):
            inside = walk(
                statement,
                lambda n: (
                    n.type not in ("parameters", "type")
                    and not (
                        n.type == "block"
                        and n.parent is not None
                        and n.parent.type in FUNCTIONS | CLASSES
                    )
                ),
            )
            bound |= {text_of(node) for node in inside if node.type == "identifier"}
    return True


def _erase_in_typescript(source: Source, _path: str) -> _Erasure | None:
    erasure, nodes = _Erasure(), list(walk(source.root))
    if any(
        node.type == "decorator" for node in nodes
    ):  # With one, the compiler can emit the types.
        return None
    for node in nodes:
        declared = part(node, "declaration")
        if node.type in _ONLY_TYPES or (declared and declared.type in _ONLY_TYPES):
            # A tag in a comment, such as `@minimum`, shows that a tool reads the type.
            erasure.skip(None if "@" in text_of(node) else node)
        elif node.type in ("as_expression", "satisfies_expression", "non_null_expression"):
            erasure.transparent.add(node.id)
            erasure.skip(*node.children[1:])
        elif node.type in ("required_parameter", "optional_parameter"):
            erasure.transparent.add(node.id)
            erasure.skip(*(token for token in node.children if token.type == "?"))
    used = erasure.names_in_use(source, ("import_statement",))
    for statement in (node for node in nodes if node.type == "import_statement"):
        names = [node for node in walk(statement) if node.type == "import_specifier"]
        idle = [each for each in names if text_of(part(each, "alias", "name")) not in used]
        erasure.skip(
            *idle,
            *(
                t
                for each in names[:1]
                if each.parent
                for t in each.parent.children
                if t.type == ","
            ),
        )
        only_names = bool(re.match(r"import\s*\{", text_of(statement)))
        if any(t.type == "type" for t in statement.children) or (
            only_names and names and idle == names
        ):
            erasure.skip(statement)
    return erasure
