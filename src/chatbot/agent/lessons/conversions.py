"""Finds the conversions of columns in a script: `df['price'].str.strip('$').astype(float)`, or the like in SQL.

A conversion is one column with a chain of known calls on it, and short constants. So it means the same in any
script, and has no room for a sentence from a file.
"""

import ast
import copy
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from chatbot.common.source import parse

Kind = Literal["number", "date", "text"]
_LONGEST = 300
_PROSE = re.compile(r"[^\W\d_]{2,}(?:[\W_]+[^\W\d_]{2,}){2}|[^\W\d_]{20}")  # Three words, or a very long one.
_TRIMS = {"strip", "lstrip", "rstrip", "lower", "upper", "title", "casefold", "removeprefix", "removesuffix", "zfill"}
_CLEANS = {*_TRIMS, "str", "replace", "astype"}
_METHODS = {*_CLEANS, "dt", "extract", "split", "get", "slice", "map", "apply", "total_seconds"}
_PARSERS: dict[str, Kind] = {"to_numeric": "number", "to_timedelta": "number", "to_datetime": "date"}
_TOTAL = re.compile(r"\b(sum|mean|median|min|max|std|count|len|round)\(")
_FREE_NAMES = {"float", "int", "str", "len", "sum", "pd", "np"}
_IN_SQL = r"(Try)?Cast|Trim|Lower|Upper|(Regexp)?Replace|RegexpExtract|Nullif|SplitPart|StrTo(Time|Date)"


@dataclass(frozen=True)
class Found:
    """`code` calls the table `df`, unless it is SQL. `origin` is the statement that made the table, or the query."""

    column: str
    code: str
    gives: Kind | None
    origin: str = ""
    is_sql: bool = False
    is_partial: bool = False


def conversions_in(script: str, columns: Collection[str]) -> list[Found]:
    """The conversions that are whole, and so safe to use elsewhere.

    One is not if the script scales its result afterwards, as by 1,000 for a k that it stripped, or if the script
    converts that column in two ways. Either may be a part of the conversion that no chain holds.
    """
    found = list(_every_conversion(script, columns))
    codes = {one.column: {other.code for other in found if other.column == one.column} for one in found}
    whole = (one for one in found if not one.is_partial and all(code in one.code for code in codes[one.column]))
    return list(dict.fromkeys(one for one in whole if one.gives))


def converts(script: str, column: str) -> bool:
    """Whether the script converts this column in any way."""
    return any(one.gives for one in _every_conversion(script, [column]))


def _every_conversion(script: str, columns: Collection[str]) -> Iterator[Found]:
    """A conversion of a column that was converted before includes that earlier one."""
    stored: dict[tuple[str, str], ast.expr] = {}
    origins: dict[str, str] = {}
    tree = parse(script)
    statements = tree.body if tree else []
    for number, statement in enumerate(statements):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        for node, place in _chains(statement, columns):
            whole = _on_column(node, place, stored.get(place) or _column(place[1]), columns)
            if target and _place_of(target, columns) == place and node is getattr(statement, "value", None):
                stored[place] = whole
            holders = [place[1], *filter(None, [_name_of(target)])]
            code = ast.unparse(whole)
            is_partial = len(code) > _LONGEST or _is_scaled(statements[number:], holders, columns)
            yield Found(place[1], code, _kind_of(whole), origins.get(place[0], ""), is_partial=is_partial)
        if isinstance(target, ast.Name):
            origins.setdefault(target.id, ast.unparse(statement))
        yield from _in_queries(statement, columns)


def _name_of(target: ast.expr | None) -> str | None:
    """The variable or the column that a statement assigns to."""
    name = getattr(target, "id", None) or getattr(getattr(target, "slice", None), "value", None)
    return name if isinstance(name, str) else None


def _is_scaled(statements: list[ast.stmt], holders: list[str], columns: Collection[str]) -> bool:
    """Whether values under these names meet arithmetic or a choice, other than with another column or as a total."""
    named = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, holders))})(?!\w)")
    for node in (node for statement in statements for node in ast.walk(statement)):
        match node:
            case ast.BinOp(left=first, right=second) | ast.AugAssign(target=first, value=second):
                parts = [first, second]
            case ast.Call(func=ast.Attribute(attr="where" | "mask" | "select" | "mul" | "div" | "fillna") as method):
                parts = [method.value, *node.args]
            case _:
                continue
        ours = [part for part in parts if named.search(code := ast.unparse(part)) and not _TOTAL.search(code)]
        if len(ours) > 1 or (ours and not all(_place_of(part, columns) for part in parts if part not in ours)):
            return True
    return False


def _chains(node: ast.AST, columns: Collection[str]) -> Iterator[tuple[ast.expr, tuple[str, str]]]:
    """The longest chains in a piece of code, each with its table's variable and its column."""
    if isinstance(node, ast.Call | ast.Subscript) and not _place_of(node, columns) and (place := _root(node, columns)):
        yield node, place
    else:
        for child in ast.iter_child_nodes(node):
            yield from _chains(child, columns)


def _root(node: ast.expr, columns: Collection[str]) -> tuple[str, str] | None:
    """The column that a chain starts from. None if this is no chain."""
    if place := _place_of(node, columns):
        return place
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="pd"), attr=name), args=[inner, *rest]) if name in _PARSERS:
            return _root(inner, columns) if all(map(_is_plain, [*rest, *node.keywords])) else None
        case ast.Call(func=ast.Attribute() as inner) if all(map(_is_plain, [*node.args, *node.keywords])):
            return _root(inner, columns)
        case ast.Attribute(value=inner, attr=name) if name in _METHODS:
            return _root(inner, columns)
        case ast.Subscript(value=ast.Call() | ast.Attribute(attr="str") as inner) if _is_plain(node.slice):
            return _root(inner, columns)
    return None


def _place_of(node: ast.AST, columns: Collection[str]) -> tuple[str, str] | None:
    match node:
        case ast.Subscript(value=ast.Name(id=table), slice=ast.Constant(value=str(column))) if column in columns:
            return table, column
        case ast.Attribute(value=ast.Name(id=table), attr=column) if column in columns and table != "pd":
            return table, column
    return None


def _is_plain(argument: ast.AST) -> bool:
    """Whether an argument uses nothing else of its script, and holds no prose."""
    nodes = list(ast.walk(argument))
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    words = [getattr(node, field, None) for node in nodes for field in ("value", "attr", "arg")]
    is_prose = any(_PROSE.search(str(word)) for word in words if isinstance(word, str | bytes))
    return not is_prose and all(node.id in own | _FREE_NAMES for node in nodes if isinstance(node, ast.Name))


def _column(name: str) -> ast.expr:
    return ast.Subscript(ast.Name("df"), ast.Constant(name))


def _on_column(chain: ast.expr, place: tuple[str, str], column: ast.expr, columns: Collection[str]) -> ast.expr:
    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return column if _place_of(node, columns) == place else self.generic_visit(node)

    return Replacer().visit(copy.deepcopy(chain))  # type: ignore[return-value]


def _kind_of(chain: ast.expr) -> Kind | None:
    """What a chain makes of its column. None for one that seems to serve its question, such as taking a first name."""
    names = {node.attr for node in ast.walk(chain) if isinstance(node, ast.Attribute)}
    code = ast.unparse(chain)
    if parsers := names & _PARSERS.keys():
        return None if "to_timedelta" in names and "total_seconds" not in names else _PARSERS[min(parsers)]
    if re.search(r"\b(astype\('?|lambda .*\b)(float|int)|astype\('Int|\.replace\(\[?-?\d", code):
        return "number"
    return "text" if names <= _CLEANS and names - {"str", "astype"} else None


def _in_queries(statement: ast.stmt, columns: Collection[str]) -> Iterator[Found]:
    for node in ast.walk(statement):
        match node:
            case ast.Call(func=ast.Name(id="sql"), args=[ast.Constant(value=str(query)), *_]):
                yield from _in_query(query, columns)


def _in_query(query: str, columns: Collection[str]) -> Iterator[Found]:
    import sqlglot
    from sqlglot import exp

    try:
        tree = sqlglot.parse_one(query, read="duckdb")
    except sqlglot.errors.SqlglotError:
        return
    for column in (one for one in tree.find_all(exp.Column) if one.name in columns):
        chain: Any = column
        while re.fullmatch(_IN_SQL, type(chain.parent).__name__) and len(list(chain.parent.find_all(exp.Column))) == 1:
            chain = chain.parent
        column.set("table", None)
        is_prose = any(_PROSE.search(literal.name) for literal in chain.find_all(exp.Literal))
        around = chain.parent.parent if isinstance(chain.parent, exp.Paren) else chain.parent
        is_scaled = isinstance(around, exp.Mul | exp.Div) and len(list(around.find_all(exp.Column))) == 1
        is_partial = is_scaled or bool(chain.find_ancestor(exp.Case, exp.If))
        if chain is not column and not is_prose and len(code := chain.sql("duckdb")) <= _LONGEST:
            yield Found(column.name, code, _kind_in_sql(chain), query, is_sql=True, is_partial=is_partial)


def _kind_in_sql(chain: Any) -> Kind:
    from sqlglot import exp

    targets = [cast.to for cast in chain.find_all(exp.Cast)]
    if chain.find(exp.StrToTime, exp.StrToDate) or any(to.is_type(*exp.DataType.TEMPORAL_TYPES) for to in targets):
        return "date"
    drops_a_placeholder = isinstance(chain, exp.Nullif) and chain.expression.is_number
    is_cast = any(not to.is_type(*exp.DataType.TEXT_TYPES) for to in targets)
    return "number" if is_cast or drops_a_placeholder else "text"
