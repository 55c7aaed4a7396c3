"""A small model compares a column of times with a day as if it held days. That would drop all after midnight."""

import ast
from collections.abc import Collection

from chatbot.common.source import parse, replaced, text_of
from chatbot.tools.python.query.catalog import Catalog
from chatbot.tools.python.query.prepared import DAY, has_time


def by_whole_days_in_pandas(code: str, catalog: Catalog) -> str:
    """The script with the day of each time that it compares with a day, as `trees.py` makes a query."""
    return _by_whole_days(code, columns_with_times(catalog))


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


def columns_with_times(catalog: Catalog) -> set[str]:
    """The columns that have a time of day in any row, or may have one in the rows that were not counted."""
    return {
        column.name
        for table in catalog.tables.values()
        for column in table.columns
        if column.kind == "date"
        and (table.is_sampled or column.distinct > len(column.counts) or any(map(has_time, column.counts)))
    }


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
            return bool(DAY.fullmatch(text))
        case ast.Name(id=name):
            return name in variables
        case ast.Call(func=function, args=arguments) if ast.unparse(function).endswith(("Timestamp", "datetime")):
            return len(arguments) == 3 or (len(arguments) == 1 and _is_day(arguments[0], variables))
    return False
