"""What a file defines and where, and how long, deep and branched its functions are."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from domain.risk.lines import split_lines
from domain.syntax.trees import (
    ASSIGNMENTS,
    CALLS,
    CLASSES,
    FUNCTIONS,
    NAMES,
    ancestors,
    callee_of,
    kinds,
    lines_of,
    name_of,
    parse_understood,
    part,
    text_of,
    touching,
    walk,
)

_NESTS = kinds("""
    if_statement for_statement for_in_statement while_statement do_statement try_statement
    switch_statement match_statement expression_switch_statement type_switch_statement
    select_statement if unless while until for case begin
""")
_BRANCHES = (_NESTS - kinds("try_statement begin switch_statement match_statement case")) - kinds(
    "expression_switch_statement type_switch_statement select_statement"
) | kinds("""
    elif_clause elsif except_clause catch_clause rescue case_clause switch_case expression_case
    type_case communication_case when conditional_expression ternary_expression conditional
    if_modifier unless_modifier
""")
_MEMBERS = kinds("property_identifier field_identifier constant instance_variable")
# In other languages, the nearest line that begins at the margin, as `git diff` takes it.
_AT_THE_MARGIN = re.compile(r"[A-Za-z_$].*\(")


class Definition(NamedTuple):
    name: str
    lines: range
    node: Node

    @property
    def is_function(self) -> bool:
        return self.node.type in FUNCTIONS


@dataclass
class Outline:
    path: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def definitions(self) -> list[Definition]:
        """Functions, classes and the top level's constants, the outer before the inner."""
        source, found = parse_understood(self.path, self.text), []
        for node in walk(source.root) if source else ():
            if node.type in FUNCTIONS or node.type in CLASSES:
                found.append(Definition(name_of(node), lines_of(node), node))
            elif node.type in ASSIGNMENTS and not any(a.type in FUNCTIONS for a in ancestors(node)):
                name = text_of(part(node, "name", "left"))
                found += [Definition(name, lines_of(node), node)] * name.isidentifier()
        return found

    def functions_around(self, line: int) -> list[Definition]:
        return [each for each in self.definitions if each.is_function and line in each.lines]

    def heads(self, line: int) -> list[int]:
        """The first lines of all that encloses a line."""
        if parse_understood(self.path, self.text):
            return [each.lines[0] for each in self.definitions if line in each.lines]
        above = range(min(line, len(self.lines)), 0, -1)
        return list(islice((n for n in above if _AT_THE_MARGIN.match(self.lines[n - 1])), 1))

    def calls_on(self, lines: Collection[int]) -> list[str]:
        """With the constants that those lines read."""
        nodes = self._on(lines)
        calls = [callee_of(node).rpartition(".")[2] for node in nodes if node.type in CALLS]
        constants = [
            text for node in nodes if node.type in NAMES and (text := text_of(node)).isupper()
        ]
        return [name for name in (*calls, *constants) if name.isidentifier()]

    def members_on(self, lines: Collection[int]) -> list[str]:
        """Names that code elsewhere could know too, unlike a local variable's."""
        return [
            text_of(node)
            for node in self._on(lines)
            if node.type in _MEMBERS or (node.parent and part(node.parent, "attribute") == node)
        ]

    def _on(self, lines: Collection[int]) -> list[Node]:
        source = parse_understood(self.path, self.text)
        nodes = walk(source.root, touching(lines)) if source else ()
        return [node for node in nodes if node.start_point[0] + 1 in lines]


def measure(function: Definition) -> dict[str, int]:
    """Functions inside it are measured by themselves."""
    nesting, complexity, stack = 0, 1, [(child, 0) for child in function.node.named_children]
    while stack:
        node, depth = stack.pop()
        if node.type in FUNCTIONS:
            continue
        parent = node.parent
        is_else_if = bool(
            parent and (parent.type == "else_clause" or part(parent, "alternative") == node)
        )
        depth += node.type in _NESTS and not is_else_if
        nesting = max(nesting, depth)
        complexity += node.type in _BRANCHES or text_of(part(node, "operator")) in (
            "and",
            "or",
            "&&",
            "||",
        )
        stack += ((child, depth) for child in node.named_children)
    return {"length": len(function.lines), "nesting": nesting, "complexity": complexity}
