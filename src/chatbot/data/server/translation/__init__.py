"""Translates a query from DuckDB's SQL into a server's, so that it gives the same values.

sqlglot changes the syntax. It passes on functions that a server lacks, and knows no column's type, so those come first.
"""

import sqlglot
from sqlglot import exp

from chatbot.common.errors import TaskError
from chatbot.data.server.translation import mysql, postgresql
from chatbot.data.server.translation.trees import Tables, filled, is_whole_match, own, rewrite, tables_of, type_of


def translated(query: str, tables: Tables, dialect: str) -> str:
    """Raises TaskError for a query that has no meaning on a server."""
    try:
        tree = sqlglot.parse_one(query, read="duckdb")
    except sqlglot.errors.SqlglotError:  # The server will say what is wrong with it.
        return query
    for select in reversed(list(tree.find_all(exp.Select))):
        _spell_out_stars(select, tables)
        _resolve_columns(select, tables)
        _order_distinct_rows(select)
    _name_results(tree)
    rewrite(tree, _for_any_server)
    (postgresql if dialect == "postgres" else mysql).adapt(tree)
    return tree.sql(dialect, identify=True)


def _spell_out_stars(select: exp.Select, tables: Tables) -> None:
    """MySQL takes a star only at the start, and an account may have the right to only some columns."""
    names = tables_of(select)
    if not names or not set(names) <= tables.keys():
        return
    shared = {key.name for join in select.args.get("joins") or () for key in join.args.get("using") or ()}
    columns = dict.fromkeys(
        exp.column(column, None if column in shared or len(names) == 1 else name)
        for name in names
        for column in tables[name]
    )
    cells = [list(columns) if one == exp.Star() else [one] for one in select.expressions]
    select.set("expressions", [cell.copy() for group in cells for cell in group])


def _resolve_columns(select: exp.Select, tables: Tables) -> None:
    """Gives each column its declared type, and its declared case, which counts once it is quoted."""
    for column in own(select, exp.Column):
        names = [column.table] if column.table else tables_of(select)
        declared = [pair for name in names for pair in tables.get(name, {}).items()]
        alike = [(name, kind) for name, kind in declared if name.lower() == column.name.lower()]
        if alike:
            name, column.meta["declared"] = min(alike, key=lambda pair: pair[0] != column.name)
            column.set("this", exp.to_identifier(name))
        elif column.name == "row_number":
            message = "A server keeps its rows in no order, so there is no row_number. Order them by a column."
            raise TaskError("repairable", "QueryError", message)


def _order_distinct_rows(select: exp.Select) -> None:
    """A server orders distinct rows only by what they show. Each is placed by the first of the rows behind it."""
    order = select.args.get("order")
    if not order or not select.args.get("distinct") or select.args.get("group") or own(select, exp.AggFunc):
        return
    shown = [one.unalias() for one in select.expressions]
    known = [*shown, *(exp.column(one.alias) for one in select.expressions if one.alias)]
    hidden = [key for key in order.expressions if key.this not in known and not key.this.is_number]
    for key in hidden:
        key.set("this", (exp.Max if key.args.get("desc") else exp.Min)(this=key.this))
    if hidden:
        select.set("distinct", None)
        select.set("group", exp.Group(expressions=[one.copy() for one in shown]))


def _name_results(tree: exp.Expr) -> None:
    """A server would name a result after the expression that it has become."""
    taken = {column.name.lower() for column in tree.find_all(exp.Column)}
    for result in tree.expressions if isinstance(tree, exp.Select) else ():
        if not isinstance(result, exp.Column | exp.Alias | exp.Star):
            inner = result.this if isinstance(result, exp.Filter) else result
            name = inner.key if isinstance(inner, exp.AggFunc | exp.Dayname | exp.Monthname) else "value"
            while name in taken:
                name += "_"
            taken.add(name)
            result.replace(exp.alias_(result.copy(), name))


def _for_any_server(node: exp.Expr) -> exp.Expr:
    match node:
        case exp.TryCast() if is_whole_match(node.this):  # A number's digits were matched, so it cannot fail.
            return exp.Cast(this=node.this, to=node.to)
        case exp.Column(parent=exp.Add() | exp.Sub() | exp.Mul()) if type_of(node).endswith(("INT", "INTEGER")):
            return filled("CAST(:x AS DECIMAL(38, 0))", x=node)  # A small or unsigned type would overflow.
        case exp.Div() if not isinstance(node.right, exp.Nullif):
            node.set("expression", filled("NULLIF(:x, 0)", x=node.right))
        case exp.Round() if not isinstance(node.args.get("decimals"), exp.Neg):
            # PostgreSQL cannot round a double, and MySQL rounds its halves to even.
            node.set("this", filled("CAST(:x AS DECIMAL(65, 20))", x=node.this))
        case exp.Add() | exp.Sub() if _is_date(node.left) and node.right.is_int:
            # MySQL would take the date's digits for a number.
            node.set("expression", exp.Interval(this=exp.Literal.string(node.right.to_py()), unit=exp.var("DAY")))
    return node


def _is_date(node: exp.Expr) -> bool:
    if isinstance(node, exp.Subquery):
        return _is_date(node.selects[0])
    if isinstance(node, exp.Min | exp.Max | exp.Filter):
        return _is_date(node.this)
    return type_of(node).startswith(("DATE", "TIMESTAMP"))
