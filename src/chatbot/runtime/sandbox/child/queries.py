"""`sql(query)`, as scripts see it."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from . import evidence
from .dependence import Record
from .reading import as_frame, open_duckdb, query_of, read_table
from .same_table import (
    as_given,
    marked_twins,
    nodes_in,
    sql_quoted,
    tree_of,
    with_known_types,
    with_marks,
    with_own_clocks,
)

_MOST_ROWS_COUNTED, _SECONDS_TO_COUNT = 1_000_000, 3
_CLOCK_FUNCTION = re.compile(r"now|today|age|ago|(get_)?current_\w+|transaction_timestamp|pg_\w+_time")
_CLOCK_WORD = re.compile(r"(?i)current_(date|time|timestamp)|localtime(stamp)?")
_CHANCE_FUNCTION = re.compile(r"random|uuid(v\d)?|gen_random_uuid|reservoir_quantile")
_PLAIN_TABLE_FUNCTIONS = ("range", "generate_series", "unnest")


def querier(
    known: dict[str, Any], inputs: dict[str, Any], observer: evidence.Observer, record: Record
) -> Callable[..., Any]:
    """Builds a script's `sql` function. `known` is what `load` knows, with each table's names in `sql_names`."""

    def sql(query: str, /, **frames: Any) -> Any:
        """Runs a DuckDB query, and gives a DataFrame. A keyword adds a DataFrame, or renames an attached table."""
        attached = [table for entry in known.values() for table in entry.get("tables", ())]
        tables = tables_named(query, attached, inputs | frames)
        for name, table in tables.items():
            _note_read(name, table, [one for one in attached if name not in inputs | frames], observer)

        def look(as_run: str, connection: Any) -> None:
            nodes_as_run = nodes_in(tree_of(as_run, connection))
            for use in _uses_of(nodes_as_run):
                record.add(use)
            observer.has_sorted |= any(node.get("type") == "ORDER_MODIFIER" for node in nodes_as_run)
            _count_rows(as_run, tables, connection, observer)
            nodes.extend(nodes_as_run if as_run == query else nodes_in(tree_of(query, connection)))

        nodes: list[dict[str, Any]] = []
        observer.has_queried = True
        result = run_query(query, tables, look)
        observer.query_columns.update(map(str, getattr(result, "columns", ())))
        observer.safely(_observe, nodes, [table for table in tables.values() if not isinstance(table, dict)], observer)
        return result

    return sql


def tables_named(query: str, attached: list[dict[str, Any]], values: dict[str, Any]) -> dict[str, Any]:
    """The tables that a query names. Of `values`, those count that are DataFrames or lists of rows.

    Each is given as a DataFrame, unless DuckDB can stream it from its file.
    """
    import re

    import pandas as pd

    def is_named(name: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", query.replace('"."', "."), re.IGNORECASE))

    tables = {}
    for name, value in values.items():
        is_rows = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
        if is_named(name) and (is_rows or isinstance(value, pd.DataFrame | pd.Series)):
            frame = pd.DataFrame(value)
            tables[name] = frame.reset_index() if any(frame.index.names) else frame
    files: dict[str, list[dict[str, Any]]] = {}
    for table in attached:
        for name in table["sql_names"]:
            files.setdefault(name, []).append(table)
    files |= {name: files[value] for name, value in values.items() if isinstance(value, str) and value in files}
    for name, (table, *others) in files.items():
        if name in tables or not is_named(name):
            continue
        if others and re.search(rf"""(?i)\b(from|join)\s+"?{re.escape(name)}(?!\w)""", query):
            both = f"{table['file']} and {others[0]['file']}"
            raise ValueError(f"{both} each have a table {name}. Give the one to use as sql(query, t=load(...)).")
        tables[name] = table if table["view"] else read_table(table, {})
    return tables


def run_query(query: str, tables: dict[str, Any], afterwards: Any = lambda query, connection: None) -> Any:
    """`afterwards` is given the query as it was run, while its tables are still there."""
    streamed = {name: table for name, table in tables.items() if isinstance(table, dict)}
    frames = {name: with_known_types(table) for name, table in tables.items() if name not in streamed}
    with open_duckdb(is_parallel=bool(streamed)) as connection:
        sources = {name: query_of(table, connection) for name, table in streamed.items()}
        columns = {name: list(frame.columns) for name, frame in frames.items()}
        columns |= {name: connection.sql(source).columns for name, source in sources.items()}
        marked = marked_twins([*columns.values(), list(tables)])
        for name, frame in with_own_clocks(query, frames, connection).items():
            connection.register(marked.get(name, name), frame.rename(columns=marked) if marked else frame)
        for name, source in sources.items():
            names = ", ".join(sql_quoted(marked.get(column, column)) for column in columns[name])
            connection.execute(f"CREATE VIEW {sql_quoted(marked.get(name, name))} ({names}) AS {source}")
            if "." in name and streamed[name]["reader"] == "duckdb":
                schema, own = map(sql_quoted, name.split(".", 1))
                connection.execute(
                    f"CREATE SCHEMA IF NOT EXISTS {schema}; CREATE VIEW {schema}.{own} ({names}) AS {source}"
                )
        query = with_marks(query, marked)
        result = connection.sql(query)
        frame = None if result is None else as_given(as_frame(result), frames)
        afterwards(query, connection)
        return frame


def _uses_of(nodes: list[dict[str, Any]]) -> Iterator[str]:
    """What a query depends on beside its tables, in the words of `dependence.py`."""
    if not nodes:
        yield "unseen"
    for node in nodes:
        function = node.get("function_name", "").lower()
        if _CLOCK_FUNCTION.fullmatch(function) or _CLOCK_WORD.fullmatch("".join(node.get("column_names", ()))):
            yield "clock"
        if _CHANCE_FUNCTION.fullmatch(function) or node.get("sample"):
            yield "chance"
        if node.get("type") == "TABLE_FUNCTION" and node["function"]["function_name"] not in _PLAIN_TABLE_FUNCTIONS:
            yield "unseen"


def _note_read(name: str, table: Any, attached: list[dict[str, Any]], observer: evidence.Observer) -> None:
    is_streamed = isinstance(table, dict)
    if source := table if is_streamed else next((one for one in attached if name in one["sql_names"]), None):
        observer.note_read(source["file"], source["sheet"], "sql")
        label = source["file"] + (f" ({source['sheet']})" if source["sheet"] else "")
        is_estimate = is_streamed and source["reader"] in ("read_csv", "json_normalize")
        observer.trail.read(label, source["rows"] if is_streamed else len(table), is_estimate=is_estimate)


def _count_rows(query: str, tables: dict[str, Any], connection: Any, observer: evidence.Observer) -> None:
    """Adds the query's joins and filters to the trail, unless that would read a large file again."""
    if all(not isinstance(table, dict) or table["rows"] <= _MOST_ROWS_COUNTED for table in tables.values()):
        timer = threading.Timer(_SECONDS_TO_COUNT, connection.interrupt)
        with suppress(Exception):
            timer.start()
            observer.trail.queried(query, connection)
        timer.cancel()


def _observe(nodes: list[dict[str, Any]], tables: list[Any], observer: evidence.Observer) -> None:
    """Looks at a query's comparisons of a column with a text, and at its join if it has two tables."""

    def having(name: str) -> list[tuple[Any, str]]:
        found = [(table, column) for table in tables for column in table.columns if str(column).lower() == name.lower()]
        return sorted(found, key=lambda pair: pair[1] != name)

    for name, text in _equalities_with_text(nodes):
        for table, column in having(name)[:1]:
            observer.note(evidence.of_equality(table[column], text), name + text)
    if len(tables) != 2:
        return
    for join in (node for node in nodes if node.get("type") == "JOIN"):
        first, second = _keys_of(join)
        lefts = having(first)
        if not lefts:
            continue
        left, left_key = lefts[0]
        whole = observer.table_lengths if join["join_type"] == "INNER" else set()
        for right, right_key in (pair for pair in having(second) if pair[0] is not left):
            observer.note(evidence.of_join(left, [left_key], right, [right_key], whole), "join")


def _equalities_with_text(nodes: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    for node in (node for node in nodes if node.get("type") == "COMPARE_EQUAL"):
        for column, constant in ((node["left"], node["right"]), (node["right"], node["left"])):
            text = _text_of(constant)
            if _column_of(column) and text is not None:
                yield _column_of(column), text


def _text_of(node: dict[str, Any]) -> str | None:
    """The text that a node is, if it is one. DuckDB 2 gives a `literal`, and DuckDB 1 a `value`."""
    if node["class"] != "CONSTANT":
        return None
    if "literal" in node:
        return node["literal"]["text"] if node["literal"]["kind"] == "STRING" else None
    value = node["value"].get("value")
    return value if isinstance(value, str) else None


def _keys_of(join: dict[str, Any]) -> tuple[str, str]:
    """The two columns of a join on one key. For any other join, they are empty."""
    shared, condition = join["using_columns"], join["condition"]
    if len(shared) == 1:
        return shared[0], shared[0]
    if condition and condition["type"] == "COMPARE_EQUAL":
        return _column_of(condition["left"]), _column_of(condition["right"])
    return "", ""


def _column_of(node: dict[str, Any]) -> str:
    return str(node["column_names"][-1]) if node["class"] == "COLUMN_REF" else ""
