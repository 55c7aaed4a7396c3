"""Reads a CSV file's cells with Arrow, and picks out those that decide a column's type."""

from collections.abc import Callable
from typing import Any

import numpy
import pyarrow
from pyarrow import compute, csv

from chatbot.data.readers.columns.placeholders import NINES
from chatbot.data.readers.dialect import Dialect
from chatbot.data.readers.grids.tally import MOST_SHAPES


def as_text_options(encoding: str, dialect: Dialect, width: int, on_odd_row: Callable[[Any], str]) -> tuple[Any, ...]:
    """Arrow's options for reading, parsing and converting, so that each cell stays text. Columns are named 0, 1, …"""
    names = list(map(str, range(width)))
    parsing = csv.ParseOptions(
        delimiter=dialect.delimiter,
        quote_char=dialect.is_quoted and dialect.quote,
        escape_char=dialect.escape or False,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_odd_row,
    )
    # With threads, Arrow does not tell a row's number.
    reading = csv.ReadOptions(column_names=names, encoding=encoding, use_threads=False, block_size=2**23)
    return reading, parsing, csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string()), null_values=[])


def shapes_of(values: Any) -> Any:
    """The values with each digit as a 1, dictionary-encoded. A leading zero stays."""
    _, offsets, letters = values.buffers()
    starts, text = numpy.frombuffer(offsets, numpy.int32)[: len(values)], numpy.frombuffer(letters or b"", numpy.uint8)
    masked = numpy.where((text >= ord("0")) & (text <= ord("9")), ord("1"), text).astype(numpy.uint8)
    firsts = starts[starts < len(text)]
    masked[firsts[text[firsts] == ord("0")]] = ord("0")
    return pyarrow.StringArray.from_buffers(len(values), offsets, pyarrow.py_buffer(masked)).dictionary_encode()


def telling_places(values: Any, shapes: Any) -> Any:
    """Among distinct values, the places of one of each shape, of the placeholders, and of the least and the most."""
    bounds = [compute.index(values, bound).as_py() for bound in compute.min_max(values).values()]
    nines = numpy.flatnonzero(
        as_numpy(compute.starts_with(values, "99")) | as_numpy(compute.starts_with(values, "-99"))
    )
    nines = nines[as_numpy(compute.match_substring_regex(values.take(nines), f"^({NINES})$"))]
    return numpy.concatenate([first_places(shapes.indices.to_numpy())[:MOST_SHAPES], nines, bounds])


def first_places(codes: Any) -> Any:
    """For each code, the place at which it first occurs."""
    first = numpy.full(codes.max() + 1, len(codes) - 1)
    first[codes[::-1]] = numpy.arange(len(codes))[::-1]
    return first


def as_numpy(flags: Any) -> Any:
    return flags.to_numpy(zero_copy_only=False)
