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
        part = part.this if isinstance(part, exp.Cast) and part.is_type("date") else part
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
    timed, times = _columns_with_times(catalog), []
    for node in ast.walk(parse(code) or ast.Pass()):
        match node:
            case (
                ast.Compare(left=first, comparators=others)
                | ast.Call(func=ast.Attribute(value=first, attr="between"), args=others)
            ):
                own = [part for part in (first, *others) if _is_one_of(part, timed)]
                if len(own) == 1 and all(_is_day(part) for part in (first, *others) if part is not own[0]):
                    times += own
    return replaced(code, [(time, f"{text_of(code, time)}.dt.normalize()") for time in times])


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


def _is_day(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=str(text)):
            return bool(_DAY.fullmatch(text))
        case ast.Call(func=ast.Attribute(attr="Timestamp" | "to_datetime"), args=[inner]):
            return _is_day(inner)
    return False
