"""`rename`: a local or private name changes at all its uses, and nothing else means something new."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from tree_sitter import Node

from domain.risk.classes.atoms import Shown
from domain.risk.names import holds_name, is_respelled_name
from domain.risk.reasons import Unproven
from domain.syntax.trees import (
    CLASSES,
    FUNCTIONS,
    Source,
    ancestors,
    callee_of,
    kinds,
    name_of,
    part,
    text_of,
    walk,
    within,
)
from domain.tasks.reason import Code

_BY_NAME = re.compile(
    r"\b(?:eval|exec|locals|vars|globals|binding|getattr|setattr|hasattr|_getframe|currentframe|send"
    r"|instance_variable_get|define_method|reflect|linkname|__dict__|__slots__|toString|global|nonlocal)\b"
    r"|\bwith ?\("
)
_INJECTS = re.compile(r"(?:^|\.)(?:controller|factory|service|directive|config|run|inject)$")
_PATTERNS = kinds("""
    pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern array_pattern
    rest_pattern object_pattern expression_list left_assignment_list as_pattern_target tuple
    destructured_parameter exception_variable
""")
_PARAMETERS = kinds("""
    parameters lambda_parameters formal_parameters parameter_list method_parameters block_parameters
""")
# By the kind of node, the field that binds a name.
_BINDS = {
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause", "for_in_statement"), "left"),
    **dict.fromkeys(("short_var_declaration", "range_clause", "assignment_pattern"), "left"),
    **dict.fromkeys(("variable_declarator", "var_spec", "const_spec", "named_expression"), "name"),
    **dict.fromkeys(
        ("default_parameter", "typed_default_parameter", "parameter_declaration"), "name"
    ),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("catch_clause", "arrow_function"), "parameter"),
    "as_pattern": "alias",
    "pair_pattern": "value",
}
_BLOCKS = kinds("""
    statement_block block do_block for_statement for_in_statement if_statement catch_clause switch_body
    expression_switch_statement expression_case default_case communication_case type_case
""")
_COMPREHENSIONS = kinds(
    "list_comprehension set_comprehension dictionary_comprehension generator_expression"
)


def require_renames(
    old: Source, new: Source, renamed: Sequence[tuple[Node, str]], shown: Shown
) -> None:
    """`renamed` has each name in the old tree that changes, with what it becomes."""
    by_name = defaultdict[tuple[str, str], list[Node]](list)
    for node, becomes in renamed:
        by_name[text_of(node), becomes].append(node)
    for (name, becomes), nodes in by_name.items():
        by_function = defaultdict[Node | None, list[Node]](list)
        for node in nodes:
            by_function[_outermost_function(node, old.language)].append(node)
        # Two names that become one could meet.
        shares = any(
            other == becomes
            and first != name
            and any(_outermost_function(n, old.language) in by_function for n in them)
            for (first, other), them in by_name.items()
        )
        is_local = all(
            each and _is_local(old.language, each, uses, becomes)
            for each, uses in by_function.items()
        )
        if shares or becomes == "_" or not (is_local or _is_private(old, new, nodes, becomes)):
            raise Unproven(
                Code.NAME_CHANGES, old=name, new=becomes, line=nodes[0].start_point[0] + 1
            )
        shown.only_spelling &= is_local and is_respelled_name(name, becomes)
        if not is_local and old.language in ("python", "go"):
            shown.gone_names.add(name)
            shown.new_names.add(becomes)


def _outermost_function(node: Node, language: str) -> Node | None:
    scopes = FUNCTIONS | ({"block", "do_block"} if language == "ruby" else set())
    return next((each for each in reversed(list(ancestors(node))) if each.type in scopes), None)


def _is_local(language: str, function: Node, uses: Sequence[Node], becomes: str) -> bool:
    name, nodes = text_of(uses[0]), list(walk(function))
    variables = [node for node in nodes if _is_variable(node)]
    # A library can look for a variable that a string names, as in `df.query("a > @limit")`.
    named = rf"(?:^\W*|[@$]|[{{(]\s*|(?i:from|join) )(?:{re.escape(name)}|{re.escape(becomes)})\b"
    strings = (
        text_of(n) for n in nodes if n.type in ("string_content", "string_fragment", "regex")
    )
    if _BY_NAME.search(text_of(function)) or any(re.search(named, text) for text in strings):
        return False
    if any(text_of(node) == becomes for node in variables) or name.startswith("$"):
        return False
    # In Ruby a bare name is a call unless it is assigned, and what a block inherits is the same name.
    outside = function.type in ("block", "do_block") and any(
        _is_variable(n)
        and text_of(n) in (name, becomes)
        and not within(n, function)
        and _scope_of(n, language)
        for n in walk(
            [function, *ancestors(function)][-1],
            lambda n: n.type not in FUNCTIONS and not n.type.endswith("block"),
        )
    )
    if outside or {node for node in variables if text_of(node) == name} != set(uses):
        return False
    scopes = [(node, scope) for node in uses if (scope := _scope_of(node, language))]
    return all(
        node.type == "identifier" and any(_sees(node, *each, language) for each in scopes)
        for node in uses
    )


def _is_variable(node: Node) -> bool:
    parent = node.parent
    if not parent or not node.type.startswith(
        ("identifier", "shorthand_property", "hash_key_symbol")
    ):
        return False
    if node.type == "hash_key_symbol":  # `{name:}` reads the variable.
        return not part(parent, "value")
    is_member = node == part(parent, "attribute") or (
        node == part(parent, "method") and bool(part(parent, "receiver"))
    )
    is_keyword = parent.type == "keyword_argument" and node == part(parent, "name")
    return not (is_member or is_keyword)


def _scope_of(node: Node, language: str) -> Node | None:
    """Where the name is known, if this is a place that binds it."""
    outer = list(ancestors(node))
    for inner, parent in zip([node, *outer], outer, strict=False):
        if parent.type in _PARAMETERS or (
            parent.type == "arrow_function" and inner == part(parent, "parameter")
        ):
            function = parent if parent.type == "arrow_function" else parent.parent
            return function if function and _may_rename_parameters(function, language) else None
        binds = parent.type in _BINDS and inner in parent.children_by_field_name(
            _BINDS[parent.type]
        )
        if not (
            binds
            or parent.type in _PATTERNS
            or (parent.type == "typed_parameter" and inner.type != "type")
        ):
            return None
        if (
            binds and not parent.type.endswith(("parameter", "_pattern", "parameter_declaration"))
        ) or parent.type in ("as_pattern", "exception_variable"):
            return _block_around(parent, language)
    return None


def _may_rename_parameters(function: Node, language: str) -> bool:
    """In Python any caller can name one, and a framework may fill it by its name."""
    if language == "python":
        return function.type == "lambda" and name_of(function.parent or function) == "key"
    is_injected = any(_INJECTS.search(callee_of(each)) for each in islice(ancestors(function), 2))
    return name_of(function) != "constructor" and not is_injected


def _block_around(binder: Node, language: str) -> Node | None:
    if language == "python":
        scopes = (
            FUNCTIONS | CLASSES | (_COMPREHENSIONS if binder.type == "for_in_clause" else set())
        )
    elif language == "ruby":
        scopes = FUNCTIONS | CLASSES | {"block", "do_block"}
    elif binder.type == "for_in_statement" and not part(binder, "kind"):
        return None  # It assigns to a name from elsewhere.
    elif binder.type == "range_clause" and all(token.type != ":=" for token in binder.children):
        return None
    else:
        scopes = FUNCTIONS | _BLOCKS
    found = next((each for each in (binder, *ancestors(binder)) if each.type in scopes), None)
    return None if found and found.type in CLASSES else found


def _sees(use: Node, binder: Node, scope: Node, language: str) -> bool:
    if use == binder:
        return True
    if any(
        each.type == "keyed_element" and within(use, each.named_children[0])
        for each in islice(ancestors(use), 2)
    ):
        return False  # It may be a struct's field.
    if scope.type in _COMPREHENSIONS:
        first = next(each for each in scope.named_children if each.type == "for_in_clause")
        return within(use, scope) and not within(use, part(first, "right"))
    if scope.type in FUNCTIONS and not within(use, part(scope, "body")):
        return False  # A default value is worked out outside.
    if language in ("go", "ruby"):  # Before its declaration is over, the name is another's.
        declaration = next((a for a in ancestors(binder) if a.type in _BINDS), binder)
        is_parameter = any(each.type in _PARAMETERS for each in ancestors(binder))
        return within(use, scope) and (is_parameter or use.start_byte >= declaration.end_byte)
    return within(use, scope)


def _is_private(old: Source, new: Source, uses: Sequence[Node], becomes: str) -> bool:
    name, before, after = text_of(uses[0]), old.data.decode(), new.data.decode()
    if holds_name(after, name) or holds_name(before, becomes) or _BY_NAME.search(before):
        return False
    # A function that is handed on may be stored or registered under its name.
    is_function = any(use.parent and use.parent.type in FUNCTIONS for use in uses)
    if is_function and not all(map(_is_defined_or_called, uses)):
        return False
    if old.language == "python":
        hidden = all(re.fullmatch(r"_[^\W_]\w*(?<!_)", each) for each in (name, becomes))
        return hidden and any(map(_declares_in_python, uses)) and all(map(_is_own, uses))
    if old.language == "go":
        hidden = all(each[0].islower() and each not in ("init", "main") for each in (name, becomes))
        return (
            hidden
            and all(use.type == "identifier" for use in uses)
            and any(map(_is_top_level, uses))
        )
    if all(use.type == "private_property_identifier" for use in uses):
        return True
    is_a_module = old.language != "ruby" and re.search(
        r"(?m)^(?:import|export) |\brequire\(", before
    )
    exported = any(
        a.type in ("export_clause", "jsx_opening_element", "jsx_self_closing_element")
        for use in uses
        for a in islice(ancestors(use), 2)
    )
    return (
        bool(is_a_module)
        and not exported
        and all(u.type == "identifier" for u in uses)
        and any(map(_is_top_level, uses))
    )


def _is_defined_or_called(name: Node) -> bool:
    inner, outer = islice((name, *ancestors(name)), 2)
    if name == part(outer, "attribute", "property") and outer.parent:
        inner, outer = outer, outer.parent
    return outer.type in FUNCTIONS or inner == part(outer, "function")


def _is_top_level(name: Node) -> bool:
    outer = [each.type for each in ancestors(name)][:-1]
    declared = name.parent is not None and name == part(name.parent, "name")
    return (
        declared
        and outer[0] in ("function_declaration", "variable_declarator", "var_spec", "const_spec")
        and all(
            kind.endswith(("_declaration", "_spec_list")) and kind not in FUNCTIONS | CLASSES
            for kind in outer[1:]
        )
    )


def _declares_in_python(name: Node) -> bool:
    """Not in a class with a base, whose hook or field it could be, and not under a decorator."""
    outer = list(ancestors(name))
    if any(a.type == "decorated_definition" for a in outer[:2]) or any(
        part(a, "superclasses") or (a.parent and a.parent.type == "decorated_definition")
        for a in outer
        if a.type == "class_definition"
    ):
        return False
    # An attribute is part of an object's state, which may be stored.
    is_global = name == part(outer[0], "left") and not any(a.type in CLASSES for a in outer)
    return is_global or (outer[0].type == "function_definition" and name == part(outer[0], "name"))


def _is_own(name: Node) -> bool:
    parent = name.parent
    if parent and parent.type == "attribute" and name == part(parent, "attribute"):
        return text_of(part(parent, "object")) in ("self", "cls")
    return bool(parent and parent.type not in ("dotted_name", "keyword_argument", *_PARAMETERS))
