"""Writes a query's rows to Parquet as they arrive."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python

from chatbot.common import system, temporary
from chatbot.common.text import as_text

_LARGE = 10**12


def write_parquet(names: Sequence[str], batches: Iterable[list[Any]], path: Path, exact: Collection[int] = ()) -> int:
    """Writes the rows, and returns their number. A column's type is known only at the end, so they wait on disk.

    `exact` has the places of the columns that the server declares with a fixed number of decimals.
    """
    import pyarrow
    from pyarrow import parquet

    names, parts = _distinct(names), []
    path.parent.mkdir(parents=True, exist_ok=True)
    with temporary.folder(path.parent.parent, "running-") as folder:
        for number, batch in enumerate(itertools.chain([[]], batches)):
            columns = [_array([row[place] for row in batch], is_exact=place in exact) for place in range(len(names))]
            table = pyarrow.table(columns, names)
            parquet.write_table(table, Path(folder, str(number)), compression="none")
            parts.append((Path(folder, str(number)), table.schema, len(batch)))
        schema = pyarrow.schema((name, _widest({own.field(name).type for _, own, _ in parts})) for name in names)
        with system.replacing(path) as file, parquet.ParquetWriter(file, schema) as writer:
            for part, *_ in parts:
                columns = list(map(_cast, parquet.read_table(part).columns, schema.types))
                writer.write_table(pyarrow.table(columns, schema=schema))
    return sum(rows for *_, rows in parts)


def _distinct(names: Sequence[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        numbered = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        found.append(next(other for other in numbered if other not in found))
    return found


def _array(values: list[Any], *, is_exact: bool) -> Any:
    import pyarrow

    try:
        if any(isinstance(value, Decimal) and _needs_its_digits(value, is_exact=is_exact) for value in values):
            return pyarrow.array(values)
        return pyarrow.array(list(map(_plain, values)))
    except (pyarrow.ArrowException, OverflowError, TypeError):
        return pyarrow.array([None if value is None else str(value) for value in values])


def _needs_its_digits(value: Decimal, *, is_exact: bool) -> bool:
    """Whether neither a float nor an integer of 64 bits holds it. The last digits of a quotient may go."""
    if not value.is_finite() or value.as_tuple().exponent == 0:
        return value.is_finite() and abs(value) >= 2**63
    return (is_exact or abs(value) >= _LARGE) and Decimal(repr(float(value))) != value


def _cast(column: Any, kind: Any) -> Any:
    """A float becomes a decimal by way of its text, so that 0.1 gains no digits."""
    import pyarrow

    is_by_text = pyarrow.types.is_decimal(kind) and column.type == pyarrow.float64()
    return (column.cast(pyarrow.string()) if is_by_text else column).cast(kind, safe=False)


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
    decimals = list(filter(pyarrow.types.is_decimal, filled))
    if decimals and filled.difference(decimals) <= {pyarrow.int64(), pyarrow.float64()}:
        scale = max(one.scale for one in decimals)
        is_wide = max(one.precision - one.scale for one in decimals) + scale > 38
        return pyarrow.decimal256(76, scale) if is_wide else pyarrow.decimal128(38, scale)
    if filled and all(map(pyarrow.types.is_timestamp, filled)) and len(filled) > 1:
        return pyarrow.timestamp("us", "UTC")
    return filled.pop() if len(filled) == 1 else pyarrow.string()
