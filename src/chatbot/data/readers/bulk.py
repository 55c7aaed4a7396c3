"""Scans and counts a CSV file of many rows with Arrow, which is several times faster than a loop over them."""

import io
import itertools
from collections import Counter
from pathlib import Path
from typing import Any

import numpy
import pyarrow
from pyarrow import compute, csv

from chatbot.data.readers.arrow_cells import as_numpy, as_text_options, first_places, shapes_of, telling_places
from chatbot.data.readers.base import MOST_VALUES_KEPT, Column
from chatbot.data.readers.cells import BLANKS, Row, is_typed
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.dialect import Dialect
from chatbot.data.readers.grids.scan import KEPT_AT_EACH_END, Scan

_EVENLY_SAMPLED = 1000
_FEW_VALUES, _RARE = 2000, 200
_MOST_ODD_ROWS = 1000


def scan_in_bulk(path: Path, encoding: str, dialect: Dialect, width: int) -> Scan | None:
    """The file's rows, as a sample that has the rows which are unlike the others.

    None if a row has more than `width` cells, or many rows are short or blank.
    """
    try:
        table, short = _parse(path, encoding, dialect, width)
    except (pyarrow.ArrowException, ValueError):
        return None
    tally = BulkTally([column.combine_chunks() for column in table.columns])
    filled, blank = numpy.flatnonzero(tally.is_data), numpy.flatnonzero(~tally.is_data)
    if len(blank) > _MOST_ODD_ROWS:
        return None
    even, ends = filled[:: len(filled) // _EVENLY_SAMPLED + 1], (filled[:KEPT_AT_EACH_END], filled[-KEPT_AT_EACH_END:])
    chosen = numpy.concatenate([*ends, even, numpy.fromiter(short, int), *tally.telling_rows(even)])
    chosen = numpy.setdiff1d(chosen, blank)
    cells = zip(*(column.take(chosen).to_pylist() for column in table.columns), strict=True)
    rows = [Row(number, short.get(number, list(row))) for number, row in zip(chosen.tolist(), cells, strict=True)]
    return Scan(rows, len(filled), tally.cells, blank.tolist(), tally)


def _parse(path: Path, encoding: str, dialect: Dialect, width: int) -> tuple[Any, dict[int, list[str]]]:
    """Every row as text, padded to `width`; and by number, the rows that were short, such as a title."""
    names, short = list(map(str, range(width))), dict[int, list[str]]()

    def set_aside(row: Any) -> str:
        short[row.number - 1] = next(dialect.rows(io.StringIO(row.text, newline="")), [])
        return "skip" if len(short[row.number - 1]) < width and len(short) <= _MOST_ODD_ROWS else "error"

    table = csv.read_csv(path, *as_text_options(encoding, dialect, width, set_aside))
    if short:
        padded = [dict(itertools.zip_longest(names, cells, fillvalue="")) for cells in short.values()]
        places = [number - earlier for earlier, number in enumerate(short)]
        order = numpy.insert(numpy.arange(len(table)), places, len(table) + numpy.arange(len(short)))
        table = pyarrow.concat_tables([table, pyarrow.Table.from_pylist(padded, table.schema)]).take(order)
    return table, short


class BulkTally:
    """A `Tally` of columns that are all in memory. Each is kept as its distinct values, and a code for each row."""

    is_partial = False

    def __init__(self, columns: list[Any]) -> None:
        encoded = [column.dictionary_encode() for column in columns]
        self._values = [one.dictionary for one in encoded]
        self._codes = [one.indices.to_numpy() for one in encoded]
        self._shapes: dict[int, Any] = {}
        self.is_data, self.cells = numpy.zeros(len(columns[0]), bool), 0
        for values, codes in zip(self._values, self._codes, strict=True):
            is_filled = as_numpy(compute.not_equal(compute.utf8_trim(values, BLANKS), ""))[codes]
            self.is_data |= is_filled
            self.cells += int(is_filled.sum())

    def telling_rows(self, sample: Any) -> list[Any]:
        """Rows that may be no records: one for each of a few values, and those with a rare shape among numbers."""
        found = []
        for place, (values, codes) in enumerate(zip(self._values, self._codes, strict=True)):
            if len(values) <= _FEW_VALUES:
                found += [first_places(codes), _rare_rows(codes)] if len(values) < _RARE else [first_places(codes)]
            elif sum(is_typed(text.strip()) for text in values.take(codes[sample[:50]]).to_pylist()) > 10:
                self._shapes[place] = shapes_of(values)
                found.append(_rare_rows(self._shapes[place].indices.to_numpy()[codes]))
        return found

    def spellings(self, place: int) -> Counter[str]:
        values, times = self._values[place], self._times(place)
        chosen = numpy.arange(len(values))[:: len(values) // _FEW_VALUES + 1]
        if place in self._shapes:
            chosen = numpy.union1d(chosen, telling_places(values, self._shapes[place]))
        elif len(values) > _FEW_VALUES:
            chosen = numpy.union1d(chosen, _untidy_places(values))
        return +Counter(dict(zip(values.take(chosen).to_pylist(), times[chosen].tolist(), strict=True)))

    def remove(self, row: Row) -> None:
        self.is_data[row.number] = False

    def profile(self, field: Field) -> Column:
        values, times, rows = self._values[field.place], self._times(field.place), self.rows
        values, times = values.filter(times > 0), times[times > 0]
        if len(values) > _FEW_VALUES and (column := _plain_column(field, values, times)):
            return column
        return field.column(Counter(dict(zip(values.to_pylist(), times.tolist(), strict=True))), rows)

    def _times(self, place: int) -> Any:
        return numpy.bincount(self._codes[place][self.is_data], minlength=len(self._values[place]))

    @property
    def rows(self) -> int:
        return int(self.is_data.sum())

    @property
    def duplicate_rows(self) -> int:
        if any(len(values) == len(self.is_data) for values in self._values):
            return 0
        kept = pyarrow.table({str(place): codes[self.is_data] for place, codes in enumerate(self._codes)})
        return self.rows - len(kept.group_by(kept.column_names).aggregate([]))


def _plain_column(field: Field, texts: Any, times: Any) -> Column | None:
    """The statistics of text or numbers, from their distinct spellings. None for any other column."""
    form = field.numbers[0] if field.numbers else None
    is_plain = not (form.has_trailing_minus or form.is_exact) if form else field.kind == "text"
    if not is_plain or field.rewrites.steps or field.is_decomposed:
        return None
    texts = compute.utf8_trim_whitespace(texts)
    is_filled = ~as_numpy(compute.is_in(texts, pyarrow.array(["", *field.missing])))
    for old, new in form.replacements if form else ():
        texts = compute.replace_substring(texts, old, new)
    try:
        values = texts.filter(is_filled).cast("string" if form is None else "int64" if form.is_integer else "float64")
    except pyarrow.ArrowInvalid:
        return None
    if form and not compute.all(compute.is_finite(values)).as_py():
        return None
    distinct = values.dictionary_encode()  # 1.5 and 1.50 are one value.
    counts = numpy.bincount(distinct.indices.to_numpy(), times[is_filled]).astype(int)
    commonest = numpy.argsort(-counts, kind="stable")[:MOST_VALUES_KEPT]
    kept = dict(zip(distinct.dictionary.take(commonest).to_pylist(), counts[commonest].tolist(), strict=True))
    bounds = compute.min_max(values).as_py()
    missing = int(times[~is_filled].sum())
    return Column(field.name, field.kind, kept, missing, len(counts), bounds["min"], bounds["max"], field.odd)


def _untidy_places(values: Any) -> Any:
    """Among many texts, the places of some that are short, as marks for no value are, or padded, or decomposed."""
    flags = [
        compute.less(compute.binary_length(values), 5),
        compute.not_equal(compute.utf8_trim_whitespace(values), values),
    ]
    flags.append(compute.match_substring_regex(values, r"\p{Mn}"))
    return numpy.concatenate([numpy.flatnonzero(as_numpy(one))[:_RARE] for one in flags])


def _rare_rows(codes: Any) -> Any:
    """The rows whose code few others have, such as the header where it is repeated."""
    return numpy.flatnonzero(numpy.bincount(codes)[codes] <= _RARE)[: 10 * _RARE]
