"""`sql(query)`, as scripts see it."""

import functools
import re
from collections.abc import Callable
from typing import Any

from . import evidence

_NAME = r"""(?:\w+\.)?(\w+|"[^"]+")"""
_EQUALS_TEXT = re.compile(rf"""{_NAME}\s*=\s*'((?:[^']|'')*)'""")
_JOIN = re.compile(rf"""\bUSING\s*\(\s*{_NAME}\s*\)|\bON\s+{_NAME}\s*=\s*{_NAME}""", re.IGNORECASE)


def querier(
    known: dict[str, Any], load: Callable[..., Any], inputs: dict[str, Any], observer: evidence.Observer
) -> Callable[..., Any]:
    """Builds a script's `sql` function. `known` is what `load` knows, with each table's names in `sql_names`."""

    def sql(query: str, /, **frames: Any) -> Any:
        """Runs a DuckDB query, and gives a DataFrame. Keywords add DataFrames as tables."""
        loaders = {
            name: functools.partial(load, file, table["sheet"])
            for file, entry in known.items()
            for table in entry.get("tables", ())
            for name in table["sql_names"]
        }
        tables = tables_named(query, loaders, inputs | frames)
        result = run_query(query, tables)
        observer.safely(_observe, query, list(tables.values()), observer)
        return result

    return sql


def tables_named(query: str, loaders: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """The tables that a query names. Of `values`, those count that are DataFrames or lists of rows."""
    import re

    import pandas as pd

    def is_named(name: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", query, re.IGNORECASE))

    tables = {}
    for name, value in values.items():
        is_rows = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
        if is_named(name) and (is_rows or isinstance(value, pd.DataFrame | pd.Series)):
            frame = pd.DataFrame(value)
            tables[name] = frame.reset_index() if any(frame.index.names) else frame
    return {name: load() for name, load in loaders.items() if name not in tables and is_named(name)} | tables


def run_query(query: str, tables: dict[str, Any]) -> Any:
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        for name, frame in tables.items():
            connection.register(name, frame)
        result = connection.sql(query)
        if result is None:
            return None
        frame = result.df()
        for place, kind in enumerate(result.types):  # A sum of integers would come as a float.
            if str(kind) == "HUGEINT" and not (frame.iloc[:, place].abs() > 2**53).any():
                frame.isetitem(place, frame.iloc[:, place].astype("Int64"))
        return frame


def _observe(query: str, tables: list[Any], observer: evidence.Observer) -> None:
    def having(name: str) -> list[tuple[Any, str]]:
        return [(t, c) for t in tables for c in t.columns if str(c).lower() == name.strip('"').lower()]

    for name, text in _EQUALS_TEXT.findall(query):
        for table, column in having(name)[:1]:
            observer.note(evidence.of_equality(table[column], text.replace("''", "'")), name + text)
    for shared, first, second in _JOIN.findall(query) if len(tables) == 2 else ():
        for left, left_key in having(shared or first)[:1]:
            for right, right_key in [pair for pair in having(shared or second) if pair[0] is not left]:
                is_inner = not re.search(r"\b(LEFT|RIGHT|FULL|ANTI|SEMI)\b", query, re.IGNORECASE)
                whole = observer.table_lengths if is_inner else set()
                observer.note(evidence.of_join(left, [left_key], right, [right_key], whole), "join")
