"""A small model compares a column of times with a day as if it held days. That would drop all after midnight."""

import ast
import re
from collections.abc import Collection

from chatbot.common.source import parse, replaced, text_of
from chatbot.tools.python.query.catalog import Catalog

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def by_whole_days_in_sql(query: str, catalog: Catalog) -> str:
    """The query with the day of each time that it compares with a day, in place of that time."""
    if not (timed := {name.lower() for name in _columns_with_times(catalog)}):
        return query
    import sqlglot
    from sqlglot import exp

    try:
        tree = sqlglot.parse_one(query, read="duckdb")
    except sqlglot.errors.SqlglotError:  # Running it will say what is wrong.
        return query
    dates = {
        column.name.lower() for table in catalog.tables.values() for column in table.columns if column.kind == "date"
    }

    def is_day(part: exp.Expr) -> bool:
        part = (
            part.this
            if isinstance(part, exp.Cast) and part.is_type("date", "timestamp", "timestampntz") and part.this.is_string
            else part
        )
        if isinstance(part, exp.Column):
            return part.name.lower() in dates - timed
        return part.is_string and bool(_DAY.fullmatch(part.name))

    times = []
    for test in tree.find_all(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.In):
        parts = list(test.iter_expressions())
        own = [part for part in parts if isinstance(part, exp.Column) and part.name.lower() in timed]
        if len(own) == 1 and len(parts) > 1 and all(is_day(part) for part in parts if part is not own[0]):
            times += own
    for column in times:
        column.replace(exp.cast(column.copy(), "date"))
    return tree.sql("duckdb") if times else query


def by_whole_days_in_pandas(code: str, catalog: Catalog) -> str:
    """The same for a script, so that it can check a query."""
    return _by_whole_days(code, _columns_with_times(catalog))


def _by_whole_days(code: str, timed: Collection[str], *, is_query: bool = False) -> str:
    """In the text that is given to `DataFrame.query`, a bare name is a column."""
    nodes = list(ast.walk(parse(code) or ast.Pass()))
    days = {ast.unparse(node.targets[0]) for node in nodes if isinstance(node, ast.Assign) and _is_day(node.value, ())}
    changes: list[tuple[ast.expr, str]] = []
    for node in nodes:
        match node:
            case ast.Call(func=ast.Attribute(attr="query"), args=[ast.Constant(value=str(text)) as query]):
                changed = _by_whole_days(text, timed, is_query=True)
                changes += [(query, repr(changed))] if changed != text else []
            case (
                ast.Compare(left=first, comparators=others)
                | ast.Call(func=ast.Attribute(value=first, attr="between"), args=others)
            ):
                parts = [first, *others]
                own = [one for one in parts if _is_one_of(one, timed) or (is_query and ast.unparse(one) in timed)]
                if len(own) == 1 and all(_is_day(part, days) for part in parts if part is not own[0]):
                    changes.append((own[0], f"{text_of(code, own[0])}.dt.normalize()"))
    return replaced(code, changes)


def _columns_with_times(catalog: Catalog) -> set[str]:
    """The columns that have a time of day in any row, or may have one in the rows that were not counted."""
    return {
        column.name
        for table in catalog.tables.values()
        for column in table.columns
        if column.kind == "date"
        and (table.is_sampled or column.distinct > len(column.counts) or any(map(_has_time, column.counts)))
    }


def _has_time(value: object) -> bool:
    return not _DAY.fullmatch(str(value).removesuffix("T00:00:00"))


def _is_one_of(node: ast.expr, columns: Collection[str]) -> bool:
    match node:
        case ast.Subscript(slice=ast.Constant(value=name)) | ast.Attribute(attr=name):
            return name in columns
        case ast.Call(func=ast.Attribute(attr="to_datetime"), args=[inner]):
            return _is_one_of(inner, columns)
    return False


def _is_day(node: ast.expr, variables: Collection[str]) -> bool:
    match node:
        case ast.Constant(value=str(text)):
            return bool(_DAY.fullmatch(text))
        case ast.Name(id=name):
            return name in variables
        case ast.Call(func=function, args=arguments) if ast.unparse(function).endswith(("Timestamp", "datetime")):
            return len(arguments) == 3 or (len(arguments) == 1 and _is_day(arguments[0], variables))
    return False
