"""Reads CSV and other delimited text."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from chatbot.common.errors import UsageError
from chatbot.data.readers import views
from chatbot.data.readers.base import Note, Overrides, Table
from chatbot.data.readers.decoding import encoding_of, with_doubts
from chatbot.data.readers.dialect import Dialect, detect_dialect
from chatbot.data.readers.grids.grid import Grid
from chatbot.data.readers.grids.parsed import Origin
from chatbot.data.readers.grids.sampled import is_laid_out, parse_sample, table_of_sample
from chatbot.data.readers.grids.scan import Scan, scan
from chatbot.data.readers.grids.tabulate import InFile, numbered, records_of, tabulate, with_notes_on_one_another
from chatbot.data.readers.grids.tally import Tally

Depth = Literal["sample", "types", "rows"]
"""What is found out about a huge file: only what a sample shows; every row's types; or also which rows to skip."""
SMALLEST_IN_BULK, LARGEST_COUNTED, _LARGEST_HELD = 1_000_000, 20_000_000, 50_000_000
_PIECE = 2**17
_PIECES = 8
_ROWS_FOR_WIDTH = 100
_TEXT_AS_FORMULA = re.compile(r'^="([^"]*)"$')
_NAMES = {";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}


def read_delimited(path: Path, overrides: Overrides, depth: Depth) -> list[Table]:
    """The tables of a delimited file, starting with the main one."""
    is_huge = path.stat().st_size > LARGEST_COUNTED
    pieces = _pieces(path) if is_huge else [path.read_bytes()]
    detected = encoding_of(path, overrides.encoding, in_full=depth != "sample")
    encoding = detected.name
    start = pieces[0][:_PIECE].decode(encoding, errors="replace")
    if not start.strip(" ,;|\t\r\n"):
        raise UsageError(f"{path} is empty: it holds no values.")
    dialect = detect_dialect(start if len(pieces[0]) < _PIECE else start[: max(map(start.rfind, "\r\n"))] or start)
    options, notes = _how_it_is_saved(pieces, encoding, dialect)
    has_formulas = bool(re.search(r'(?m)(?:^|[,;|\t])"?="', start))
    file = _File(path, encoding, dialect, InFile("read_csv", dialect.options | options), overrides, has_formulas)
    try:
        tables = file.whole() if path.stat().st_size <= SMALLEST_IN_BULK else file.large(pieces, depth)
    except csv.Error as error:
        raise UsageError(f"{path} cannot be read as a table: {error}.") from error
    if not tables:
        raise UsageError(f"{path} is empty: none of its cells holds anything.")
    return [with_doubts(replace(table, notes=[*notes, *table.notes]), detected) for table in tables]


@dataclass(frozen=True)
class _File:
    path: Path
    encoding: str
    dialect: Dialect
    in_file: InFile
    overrides: Overrides
    has_formulas: bool
    """Whether it writes cells as ="007", so that a spreadsheet keeps them as they are."""

    def whole(self) -> list[Table]:
        rows, in_file = list(self._rows()), None if self.has_formulas else self.in_file
        if self.has_formulas:
            rows = [[_TEXT_AS_FORMULA.sub(r"\1", cell) for cell in row] for row in rows]
        tables = tabulate(Grid(rows), self.overrides, self.dialect.origin, in_file)
        if len(tables) < 2:
            return tables
        named = numbered(tables)
        largest = max(table.rows * len(table.columns) for table in named)
        # The main table is the first that is not far smaller than another.
        return with_notes_on_one_another(sorted(named, key=lambda one: one.rows * len(one.columns) < largest / 4))

    def large(self, pieces: list[bytes], depth: Depth) -> list[Table]:
        """A plain table is read without holding its rows. One with totals or headings needs them all."""
        size, origin = self.path.stat().st_size, self.dialect.origin
        is_estimate = size > LARGEST_COUNTED
        found = self._sample(pieces, depth) if is_estimate else self._scan()
        if not found.rows:
            return []
        parsed = parse_sample(found, self.overrides, origin)
        if size <= _LARGEST_HELD and (self.has_formulas or is_laid_out(found, parsed, self.overrides)):
            return self.whole()
        has_footer = any(row.number > parsed.frame.data[0].number for row in parsed.frame.left_out if parsed.frame.data)
        if is_estimate and depth == "rows" and (found.blank or has_footer):
            found, is_estimate = self._scan(), False
            parsed = parse_sample(found, self.overrides, origin)
        table = table_of_sample(found, parsed, self.in_file, is_estimate=is_estimate)
        if size <= views.LARGEST_LOADED:
            return [table]
        view = views.of_csv(parsed, self.dialect, self.encoding, has_blanks=bool(found.blank))
        return [replace(table, is_large=True, view=view)]

    def _rows(self) -> Iterator[list[str]]:
        with self.path.open(encoding=self.encoding, errors="replace", newline="") as file:
            yield from self.dialect.rows(file)

    def _scan(self) -> Scan:
        if self.path.stat().st_size <= LARGEST_COUNTED and not self.dialect.skips_spaces:
            from chatbot.data.readers.bulk import scan_in_bulk

            width = max(map(len, itertools.islice(self._rows(), _ROWS_FOR_WIDTH)), default=0)
            if width > 1 and (found := scan_in_bulk(self.path, self.encoding, self.dialect, width)):
                return found
        return scan(self._rows(), Tally())

    def _sample(self, pieces: list[bytes], depth: Depth) -> Scan:
        texts = (piece.decode(self.encoding, errors="replace") for piece in pieces)
        first, *middle, last = [list(self.dialect.rows(io.StringIO(text, newline=""))) for text in texts]
        width, tally = len(first[len(first) // 2]), Tally()
        # A piece may begin inside a quoted cell, and is then split wrongly.
        inner = [row for rows in middle for row in rows[1:-1] if len(row) == width]
        found = scan([*(first[:-1] or first), *inner, *last[1:]], tally)
        share = sum(map(len, pieces)) / self.path.stat().st_size
        found.count, found.cells = round(sum(map(len, [first, *middle, last])) / share), round(found.cells / share)
        if depth != "sample":
            from chatbot.data.readers.survey import survey

            tally.further.update(survey(self.path, self.encoding, self.dialect, inner, self.overrides.cache))
        return found


def records_in(text: str) -> list[list[dict[str, Any]]]:
    """Every row of the tables in a text that is already in memory."""
    return records_of(*grid_in(text))


def grid_in(text: str) -> tuple[Grid, Origin]:
    dialect = detect_dialect(text[:_PIECE])
    return Grid(list(dialect.rows(io.StringIO(text, newline="")))), dialect.origin


def looks_delimited(text: str) -> bool:
    """Whether text looks like a delimited table. Prose has commas too, but not the same number in each line."""
    lines = text.splitlines()[:200]
    if len(lines) < 2 or (dialect := detect_dialect("\n".join(lines))).delimiter == " ":
        return False
    rows = [row for row in dialect.rows(lines) if len(row) > 1]
    sentences = sum(row[-1].endswith((".", "!", "?")) or len(row[0].split()) > 5 for row in rows)
    has_data = any(cell.strip()[-1:].isdigit() for row in rows for cell in row) or not dialect.skips_spaces
    return dialect.share >= 0.7 and len(rows) > 1 and sentences < len(rows) / 2 and has_data


def _pieces(path: Path) -> list[bytes]:
    """Samples of a file's bytes: the start, the end, and some places between."""
    last = path.stat().st_size - _PIECE
    with path.open("rb") as file:
        places = [last * number // _PIECES // 4 * 4 for number in range(_PIECES + 1)]
        return [file.read(_PIECE + 4) for place in places if file.seek(place) >= 0]


def _how_it_is_saved(pieces: list[bytes], encoding: str, dialect: Dialect) -> tuple[dict[str, str], list[Note]]:
    options, notes = {}, []
    if encoding != "utf-8":
        options["encoding"] = repr(encoding)
        notes.append(Note(f"The encoding is {encoding}."))
    text = pieces[0].decode(encoding, errors="replace")
    if "\ufffd" in text[:-1] or len(pieces) > 1:
        options["encoding_errors"] = "'replace'"
    if "\ufffd" in text[:-1]:
        notes.append(Note("Some characters are damaged, and are shown as \ufffd."))
    if "\r" in text and text.count("\n") < text.count("\r") / 2:
        options["lineterminator"] = repr("\r")
    if dialect.share and dialect.delimiter in _NAMES:
        notes.append(Note(f"Cells are separated by {_NAMES[dialect.delimiter]}."))
    return options, notes
