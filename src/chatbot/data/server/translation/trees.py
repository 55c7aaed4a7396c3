"""Reading and changing sqlglot's tree of a query."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import sqlglot
from sqlglot import exp

Tables = Mapping[str, Mapping[str, str]]
"""For each table, the declared type of each column, in capitals."""
Node = TypeVar("Node", bound=exp.Expr)


def type_of(node: exp.Expr) -> str:
    """A column's declared type. It is empty for any other node."""
    return str(node.meta.get("declared", ""))


def tables_of(select: exp.Select) -> list[str]:
    return [table.name for table in own(select, exp.Table)]


def own(select: exp.Select, kind: type[Node]) -> list[Node]:
    """The nodes of a kind in a SELECT, except those of its subqueries."""
    return [node for node in select.find_all(kind, bfs=False) if node.parent_select is select]


def filled(template: str, **parts: exp.Expr) -> exp.Expr:
    """An expression in which each `:name` stands for a copy of that part."""
    tree = sqlglot.parse_one(template)
    for place in list(tree.find_all(exp.Placeholder)):
        place.replace(parts[place.name].copy())
    return tree


def call(function: str, *arguments: exp.Expr) -> exp.Expr:
    """A call that sqlglot will write as it is."""
    return exp.Anonymous(this=function, expressions=[argument.copy() for argument in arguments])


def rewrite(tree: exp.Expr, change: Callable[[exp.Expr], exp.Expr]) -> None:
    """Replaces each node below the root with what `change` gives for it, starting from the leaves."""
    for node in reversed(list(tree.dfs())):
        changed = change(node)
        if changed is not node:
            node.replace(changed)


def is_whole_match(node: exp.Expr) -> bool:
    """Whether it takes all that a regular expression matches out of a text."""
    return isinstance(node, exp.RegexpExtract) and node.text("group") in ("", "0")
