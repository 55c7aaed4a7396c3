"""Writes a query's rows to Parquet as they arrive."""

import itertools
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python

from chatbot.common import system, temporary
from chatbot.common.text import as_text


def write_parquet(names: Sequence[str], batches: Iterable[list[Any]], path: Path) -> int:
    """Writes the rows, and returns their number. A column's type is known only at the end, so they wait on disk."""
    import pyarrow
    from pyarrow import parquet

    names, parts = _distinct(names), []
    path.parent.mkdir(parents=True, exist_ok=True)
    with temporary.folder(path.parent.parent, "running-") as folder:
        for number, batch in enumerate(itertools.chain([[]], batches)):
            columns = [_array([row[place] for row in batch]) for place in range(len(names))]
            table = pyarrow.table(columns, names)
            parquet.write_table(table, Path(folder, str(number)), compression="none")
            parts.append((Path(folder, str(number)), table.schema, len(batch)))
        schema = pyarrow.schema((name, _widest({own.field(name).type for _, own, _ in parts})) for name in names)
        with system.replacing(path) as file, parquet.ParquetWriter(file, schema) as writer:
            for part, *_ in parts:
                writer.write_table(parquet.read_table(part).cast(schema, safe=False))
    return sum(rows for *_, rows in parts)


def _distinct(names: Sequence[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        numbered = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        found.append(next(other for other in numbered if other not in found))
    return found


def _array(values: list[Any]) -> Any:
    import pyarrow

    try:
        return pyarrow.array(list(map(_plain, values)))
    except (pyarrow.ArrowException, OverflowError):
        return pyarrow.array([None if value is None else str(value) for value in values])


def _plain(value: Any) -> Any:
    """A value in a type that pandas calculates with."""
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, dict | list):
        return as_text(to_jsonable_python(value, serialize_unknown=True))
    return str(value) if isinstance(value, UUID) else value


def _widest(types: set[Any]) -> Any:
    import pyarrow

    filled = types - {pyarrow.null()}
    if filled == {pyarrow.int64(), pyarrow.float64()}:
        return pyarrow.float64()
    if filled and all(map(pyarrow.types.is_timestamp, filled)) and len(filled) > 1:
        return pyarrow.timestamp("us", "UTC")
    return filled.pop() if len(filled) == 1 else pyarrow.string()
