"""Formats whose values have types already: JSON, JSON Lines and Parquet."""

import itertools
import json
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from chatbot.common.errors import UsageError
from chatbot.common.text import as_text, one_line
from chatbot.data.readers import views
from chatbot.data.readers.base import FILE, HEAD_ROWS, Column, Kind, Note, Table
from chatbot.data.readers.delimited import LARGEST_COUNTED
from chatbot.data.readers.grids.tally import Tally
from chatbot.data.readers.plain import load_json, parse_json

_SAMPLE = 2000
_PARQUET_CELLS = 400_000
_DEEPEST = 4
_MOST_LISTS = 50
_KINDS: dict[type, Kind] = {bool: "boolean", int: "integer", float: "number", str: "text"}
_ARROW_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("int", "uint"), "integer"),
    **dict.fromkeys(("float", "double", "halffloat", "decimal"), "number"),
    **dict.fromkeys(("date", "timestamp"), "date"),
    **dict.fromkeys(("list", "large_list", "struct", "map"), "nested"),
    "bool": "boolean",
}


def json_tables(path: Path, text: str, encoding: str) -> list[Table]:
    """The tables in a JSON document: one for each list of objects."""
    try:
        value = parse_json(text, path)
    except UsageError as error:
        if "Extra data" not in str(error):
            raise
        return [read_json_lines(path, encoding)]
    return [
        _table(rows, len(rows), {"encoding": repr(encoding), "keys": repr(keys)}, sheet=".".join(keys) or None)
        for keys, rows in lists_of_objects(value).items()
    ]


def lists_of_objects(value: Any, keys: tuple[str, ...] = ()) -> dict[tuple[str, ...], list[dict[str, Any]]]:
    """The lists of objects in a JSON value, with the keys that lead to each; the largest first."""
    if isinstance(value, list):
        return {keys: value} if value and _are_objects(value) else {}
    inner = value.items() if isinstance(value, dict) and len(keys) < _DEEPEST else ()
    found = [pair for key, part in inner for pair in lists_of_objects(part, (*keys, key)).items()]
    return dict(sorted(found, key=lambda pair: -sum(map(len, pair[1])))[:_MOST_LISTS])


def is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def read_json_lines(path: Path, encoding: str) -> Table:
    is_huge, rows, length = path.stat().st_size > LARGEST_COUNTED, [], 0
    with path.open(encoding=encoding, errors="replace") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        for number, line in itertools.islice(lines, _SAMPLE if is_huge else None):
            length += len(line.encode(encoding.removesuffix("-sig"), errors="replace"))
            try:
                row = load_json(line, f"Line {number} of {path}")
                rows.append(row if isinstance(row, dict) else {"value": row})
            except json.JSONDecodeError as error:
                raise UsageError(f"Line {number} of {path} is not valid JSON: {error.msg}.") from None
    if not rows:
        raise UsageError(f"{path} is empty: it holds only blank space.")
    total = round(len(rows) * path.stat().st_size / length) if is_huge else len(rows)
    table = _table(rows, total, {"encoding": repr(encoding), "lines": "True"}, is_estimate=is_huge)
    if path.stat().st_size <= views.LARGEST_LOADED:
        return table
    names = ", ".join(
        f"{'.'.join(map(views.quoted, c.name.split('.')))} AS {views.quoted(c.name)}" for c in table.columns
    )
    return replace(table, is_large=True, view=f"SELECT {names} FROM read_ndjson({FILE}, sample_size=200000)")


def read_parquet(path: Path, head_rows: int | None = HEAD_ROWS) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, buffer_size=2**20) as file:
            fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]
            rows = file.metadata.num_rows
            columns = [(field.name, getattr(field.type, "tz", None)) for field in file.schema_arrow]
            is_large = path.stat().st_size > views.LARGEST_LOADED or rows * len(fields) > views.MOST_CELLS_LOADED
            most = head_rows and max(head_rows, _SAMPLE if is_large else _PARQUET_CELLS // (len(fields) or 1))
            batches = file.iter_batches(min(most or 2**16, 2**16), columns=[field.name for field in fields])
            first = list(itertools.islice((row for batch in batches for row in batch.to_pylist()), most))
    except (pyarrow.ArrowException, OSError) as error:
        raise UsageError(f"{path} is damaged, or is not Parquet ({one_line(str(error), 100)}).") from error
    plain, kinds = as_json_values(first), {field.name: _arrow_kind(str(field.type)) for field in fields}
    table = counted(Table([], rows, plain[:head_rows], "read_parquet"), kinds, plain)
    if is_large:
        table = replace(table, is_large=True, view=views.of_parquet(columns, list(kinds)))
    return replace(table, options={"dtype_backend": "'numpy_nullable'"}) if _long_integers(table) else table


def as_json_values(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return list(to_jsonable_python(rows, bytes_mode="hex", inf_nan_mode="null", serialize_unknown=True))


def _long_integers(table: Table) -> list[str]:
    """The columns whose digits a float would lose. pandas makes floats of integers that have a gap among them."""
    return [c.name for c in table.columns if c.kind == "integer" and max(-(c.min or 0), c.max or 0) > 2**53]


def table_of(rows: list[dict[str, Any]]) -> Table:
    """A table of rows that are already in memory."""
    return replace(_table(rows, len(rows), {}), reader="DataFrame")


def _arrow_kind(name: str) -> Kind:
    return next((kind for start, kind in _ARROW_KINDS.items() if name.startswith(start)), "text")


def _are_objects(rows: list[Any]) -> bool:
    return all(isinstance(row, dict) for row in rows)


def _table(
    rows: list[Any], total: int, options: dict[str, str], *, sheet: str | None = None, is_estimate: bool = False
) -> Table:
    flat = [_flat(row) for row in rows]
    names = list(dict.fromkeys(name for row in flat for name in row))
    kinds = {name: kind_of(row.get(name) for row in flat[:_SAMPLE]) for name in names}
    head = [{name: row.get(name) for name in names} for row in flat[:HEAD_ROWS]]
    notes = [Note("The number of rows is an estimate, from the start of the file.")] if is_estimate else []
    table = counted(Table([], total, head, "json_normalize", options, notes, is_estimate, sheet), kinds, flat)
    long = _long_integers(table)
    return replace(table, options=options | {"exact": repr(long)}) if long else table


def counted(table: Table, kinds: dict[str, Kind], rows: list[dict[str, Any]]) -> Table:
    """The table with its columns, counted in these rows."""
    tally = Tally()
    for row in itertools.takewhile(lambda row: not tally.is_partial, rows):
        tally.add([_countable(row.get(name)) for name in kinds])
    columns = [Column.counted(name, kinds[name], tally.column(place), tally.rows) for place, name in enumerate(kinds)]
    return replace(table, columns=columns, duplicate_rows=tally.duplicate_rows, is_sampled=tally.rows < table.rows)


def _countable(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return as_text(value) if isinstance(value, list | dict) else value


def _flat(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flattens nested keys, with the names that `pd.json_normalize` gives them."""
    flat = {prefix + key: value for key, value in row.items() if not isinstance(value, dict)}
    for key, value in row.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {}
    return flat


def kind_of(values: Iterable[Any]) -> Kind:
    kinds = {_KINDS.get(type(value), "nested") for value in values if value is not None}
    return (
        "number" if kinds == {"integer", "number"} else kinds.pop() if len(kinds) == 1 else "text" if kinds else "empty"
    )
