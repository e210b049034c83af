"""`new_tests`: test cases are added, and nothing can alter, hide or replace one that is there."""

import builtins
import re
from collections.abc import Container, Iterator

from tree_sitter import Node

from domain.risk.classes.atoms import Shown
from domain.syntax.trees import (
    ASSIGNMENTS,
    CALLS,
    CLASSES,
    FUNCTIONS,
    NAMES,
    Source,
    callee_of,
    name_of,
    part,
    text_of,
    walk,
)

_COLLECTED = re.compile(
    r"(?:^|/)test_[^/]*\.(?:py|rb)$|_(?:test|spec)\.(?:py|go|rb)$|(?:^|/)tests\.py$"
    r"|(?:[.-](?:test|spec)|(?:^|/)(?:tests?|__tests__)/(?!.*(?:setup|support|helper|fixture|mock|util)).*)\.[cm]?[jt]sx?$"
)
_CASE = re.compile(r"(?:it|test|specify|scenario)(?:\.each|\.concurrent)?")
_GROUP = re.compile(r"(?:RSpec\.)?(?:describe|context|suite|feature)(?:\.each)?")
_LOCAL_SETUP = re.compile(r"(?:before|after)(?:Each|All)?|let!?|subject")
_HOOKS = re.compile(
    r"(?i)^(?:set_?up|tear_?down|pytest|load_tests|TestMain$|init$|__|collect_ignore)"
)
_FINE_DECORATORS = re.compile(
    r"@(?:(?:pytest\.)?mark\.(?!skip|xfail|order)|(?:\w+\.)*(?:patch|given|parametrize|override_settings|freeze_time)\b)"
)
# These reach past the test: they pick the tests that run, end the run, or change the whole process.
_REACHES_OUT = re.compile(
    r"\.only\b|\bf(?:it|describe|context)\b|\b:?focus\b(?!\()|\bonly: *true|autouse"
    r"|\b(?:global|nonlocal)\b|\bglobalThis\b"
    r"|(?<!monkeypatch\.)\b(?:set|del)attr\(|\b(?:_?[eE]xit|abort|kill)!?\b ?\(|\bexit\b!?$"
    r"|sys\.(?:modules|path)"
    r"|os\.(?:environ\.(?!get|copy)|putenv|[cC]hdir|Setenv|Unsetenv|Clearenv)|process\.chdir|\.start\(\)|\breload\("
    r"|\b(?:jest|vi)\.(?:mock|doMock|unmock|useFakeTimers|setTimeout)|\b(?:eval|exec)\(|Object\.(?:assign|defineProp)"
    r"|\b(?:class|module|instance)_eval\b|define_method|const_set|remove_const|RSpec\.configure|shared_(?:examples|context)"
    r"|\.(?:session|config)\.|\b__(?:globals|builtins|code)__|expect\.extend|\.prototype\b",
    re.MULTILINE,
)


def added_tests(path: str, old: Source, new: Source, shown: Shown) -> frozenset[int]:
    """The nodes of the new tree that are new tests, or are there only for them."""
    if not _COLLECTED.search(path):
        return frozenset()
    search = _Search(old, new)
    search.look_in(new.root, ())
    if not any(map(_holds_a_test, search.added)):
        return frozenset()
    shown.new_names |= search.shared_names
    ids = {node.id for node in search.added}
    return frozenset(ids | search.imports_for(ids))


class _Search:
    def __init__(self, old: Source, new: Source) -> None:
        self._new, self._is_a_new_file = new, not old.data.strip()
        self._old_names = {text_of(node) for node in walk(old.root) if node.type in NAMES}
        self._old_data = old.data
        self._old_titles = set(_titles(old.root, ()))
        self.added: list[Node] = []
        self.shared_names: set[str] = set()

    def look_in(self, body: Node, place: tuple[str, ...]) -> None:
        for statement in body.named_children:
            title, inner = _title_and_body(statement)
            if (*place, title) in self._old_titles:
                if inner:
                    self.look_in(inner, (*place, title))
            elif not self._is_a_new_file and _core(statement).type in ("comment", "string"):
                continue  # It may speak to a tool about the old tests.
            elif self._is_harmless(statement, alone=self._is_a_new_file, top=not place):
                self.added.append(statement)
                self._note_names(statement, body)

    def _is_harmless(self, statement: Node, *, alone: bool, top: bool) -> bool:
        """`alone` says that no old test shares its scope."""
        node, (title, inner) = _core(statement), _title_and_body(statement)
        if _REACHES_OUT.search(text_of(statement)) or _writes_outside(statement):
            return False
        decorators = (text_of(each) for each in statement.children if each.type == "decorator")
        if not all(_FINE_DECORATORS.match(d) or (alone and "fixture" in d) for d in decorators):
            return False
        if node.type in CALLS:
            is_local = alone and not top and _LOCAL_SETUP.fullmatch(callee_of(node))
            if not (title or is_local):
                return alone and callee_of(node) in ("require", "require_relative")
        elif node.type in FUNCTIONS | CLASSES:
            is_fresh = alone or not (title in self._old_names or hasattr(builtins, title))
            is_a_hook = _HOOKS.search(title) and (top or not alone)
            if (
                not is_fresh
                or is_a_hook
                or node.type == "method_declaration"
                or (top and node.type == "method")
            ):
                return False
        elif node.type not in ("comment", "package_clause", "string", "pass_statement"):
            return alone and _only_declares(node)
        return not inner or all(
            self._is_harmless(each, alone=True, top=False) for each in inner.named_children
        )

    def _note_names(self, statement: Node, body: Node) -> None:
        """A method can override one that a base class has elsewhere, and Ruby reopens a class."""
        node, owner = _core(statement), body.parent
        bases = text_of(part(owner, "superclasses", "superclass")) if owner else ""
        inherits = re.sub(r"[\w.:]*(?:TestCase|Test)\b|\W", "", bases)
        if (inherits and node.type in FUNCTIONS) or node.type == "class":
            self.shared_names.add(name_of(node))

    def imports_for(self, added: Container[int]) -> set[int]:
        """The imports of names that no old code could mean, with their commas."""
        ids = set[int]()
        for statement in self._new.root.named_children:
            names = (
                [n for n in walk(statement) if _is_imported(n)]
                if "import" in statement.type
                else []
            )
            fresh = [each for each in names if self._is_fresh(each)]
            if fresh and len(fresh) == len(names):
                ids.add(statement.id)
            for each in fresh:
                first = all(n in fresh for n in names[: names.index(each)])
                comma = each.next_sibling if first else each.prev_sibling
                ids |= {each.id, *([comma.id] if comma and comma.type == "," else [])}
        return ids

    def _is_fresh(self, imported: Node) -> bool:
        bound = re.findall(
            r"\w+", text_of(part(imported, "alias") or imported).removeprefix("* as ")
        )
        if imported.type == "import_spec":
            alias = text_of(part(imported, "name"))
            return alias not in ("_", ".") and text_of(imported).encode() not in self._old_data
        return (
            bool(bound)
            and bound[0] not in self._old_names
            and not hasattr(builtins, bound[0])
            and not _HOOKS.search(bound[0])
        )


def _is_imported(node: Node) -> bool:
    parent = node.parent
    if not parent or parent.type == "future_import_statement":
        return False
    is_default = node.type in ("identifier", "namespace_import") and parent.type == "import_clause"
    in_python = (
        parent.type.startswith("import_")
        and node in parent.children_by_field_name("name")
        and node.type in ("dotted_name", "aliased_import")
    )
    return is_default or in_python or node.type in ("import_specifier", "import_spec")


def _core(statement: Node) -> Node:
    if statement.type == "expression_statement" and statement.named_children:
        return statement.named_children[0]
    return part(statement, "definition") or statement


def _title_and_body(statement: Node) -> tuple[str, Node | None]:
    """A title given as a string gets a space in front. Only a group of tests has a body."""
    node = _core(statement)
    if node.type in FUNCTIONS | CLASSES:
        return name_of(node), part(node, "body") if node.type in CLASSES else None
    callee, arguments = callee_of(node) if node.type in CALLS else "", part(node, "arguments")
    if not (
        arguments
        and arguments.named_children
        and (_CASE.fullmatch(callee) or _GROUP.fullmatch(callee))
    ):
        return "", None
    block = part(node, "block") or arguments.named_children[-1]
    title = " " + text_of(arguments.named_children[0]).strip("\"'`")
    return title, part(block, "body") if _GROUP.fullmatch(callee) else None


def _titles(body: Node, place: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for statement in body.named_children:
        title, inner = _title_and_body(statement)
        if title:
            yield (*place, title)
        if inner:
            yield from _titles(inner, (*place, title))


def _holds_a_test(statement: Node) -> bool:
    title, inner = _title_and_body(statement)
    if inner:
        return any(map(_holds_a_test, inner.named_children))
    return title.startswith((" ", "test", "Test", "Benchmark", "Example", "Fuzz"))


def _only_declares(node: Node) -> bool:
    if node.type in ("future_import_statement", "const_declaration", "type_declaration"):
        return True
    calls = [
        callee_of(each)
        for each in walk(node, lambda n: n.type not in FUNCTIONS)
        if each.type in CALLS
    ]
    declares = node.type in (
        "assignment",
        "lexical_declaration",
        "variable_declaration",
        "var_declaration",
    )
    return (
        declares
        and all(callee == "require" or callee.startswith("pytest.mark.") for callee in calls)
        and not text_of(node).startswith("pytest_")
    )


def _writes_outside(statement: Node) -> bool:
    """Whether it assigns to something that it did not make, such as a module's attribute."""
    own, targets = {"self", "this", "_"}, []
    for node in walk(statement):
        declares = node.type in (
            "variable_declarator",
            "short_var_declaration",
            "var_spec",
            "range_clause",
            "as_pattern_target",
        ) or node.type.endswith(("parameters", "parameter_list"))
        target = part(node, "left", "name") if node.type in ASSIGNMENTS | {"range_clause"} else None
        is_plain = (
            target is not None
            and node.type in ("assignment", "named_expression")
            and not re.search(r"[.\[$]|::|@@", text_of(target))
        )
        if declares or is_plain:
            own |= set(re.findall(r"\w+", text_of(target or node)))
        elif target or node.type == "delete_statement":
            targets.append(text_of(target or node.named_children[0]))
    return any(
        re.split(r"[^\w$]", each.lstrip("@*"))[0] not in own or "__class__" in each
        for each in targets
    )
