"""Reads CSV and other delimited text."""

import csv
import io
import itertools
from dataclasses import replace
from pathlib import Path

from chatbot.common.encodings import detect_encoding, is_guess
from chatbot.common.errors import UsageError
from chatbot.data.readers import views
from chatbot.data.readers.arguments import pandas_options
from chatbot.data.readers.base import Note, Overrides, Table
from chatbot.data.readers.cutouts import table_of_grid
from chatbot.data.readers.dialect import Dialect, detect_dialect
from chatbot.data.readers.grid import MOST_CELLS, Grid, Scan, read_grid, scan

SMALLEST_IN_BULK, LARGEST_COUNTED = 1_000_000, 20_000_000
_PIECE = 2**17
_PIECES = 8
_ROWS_FOR_WIDTH = 100
_NAMES = {";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}


def read_delimited(path: Path, overrides: Overrides, *, in_full: bool) -> Table:
    """Reads a delimited file. A huge one is only sampled, unless code needs to know which rows to skip."""
    is_huge = path.stat().st_size > LARGEST_COUNTED
    pieces = _pieces(path) if is_huge else [path.read_bytes()]
    encoding = _encoding(path, pieces, overrides, whole=is_huge and in_full)
    start = pieces[0][:_PIECE].decode(encoding, errors="replace")
    if not start.strip(" ,;|\t\r\n"):
        raise UsageError(f"{path} is empty: it holds no values.")
    dialect = detect_dialect(start if len(pieces[0]) < _PIECE else start[: max(map(start.rfind, "\r\n"))] or start)
    try:
        found = _sample(path, pieces, encoding, dialect) if is_huge else _scan(path, encoding, dialect)
        grid = _grid(path, found, overrides, dialect)
        if is_huge and in_full and (found.blank or grid.frame.footer):
            found, is_huge = _scan(path, encoding, dialect), False
            grid = _grid(path, found, overrides, dialect)
    except csv.Error as error:
        raise UsageError(f"{path} cannot be read as a table: {error}.") from error
    options, notes = _how_it_is_saved(pieces, encoding, overrides.encoding, dialect)
    if is_huge:
        notes.append(Note("The number of rows is an estimate, from a sample of the file."))
    table = table_of_grid(grid, "read_csv", dialect.options | options | pandas_options(grid, found))
    table = replace(table, notes=notes + table.notes, is_estimate=is_huge, is_sampled=is_huge or table.is_sampled)
    if path.stat().st_size > views.LARGEST_LOADED:
        return replace(table, is_large=True, view=views.of_csv(grid, dialect, encoding, has_blanks=bool(found.blank)))
    return table


def records_in(text: str) -> Grid | None:
    """Every row of a table that is already in memory."""
    dialect = detect_dialect(text[:_PIECE])
    found = scan(dialect.rows(io.StringIO(text, newline="")), float("inf"))
    return read_grid(found, Overrides(), leans_european=dialect.is_european) if found.rows else None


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


def _encoding(path: Path, pieces: list[bytes], overrides: Overrides, *, whole: bool) -> str:
    encoding = detect_encoding(pieces[0], overrides.encoding)
    if encoding is None:
        raise UsageError(f"{path} is binary, not text.")
    if encoding != "utf-8" or len(pieces) == 1 or not pieces[0].isascii():
        return encoding
    with path.open("rb") as file:
        rest = iter(lambda: file.read(2**22) + file.readline(), b"") if whole else pieces
        telling = next((piece for piece in rest if not piece.isascii()), b"")
    return detect_encoding(telling if whole else telling.partition(b"\n")[2], overrides.encoding) or encoding


def _scan(path: Path, encoding: str, dialect: Dialect) -> Scan:
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        if SMALLEST_IN_BULK < path.stat().st_size <= LARGEST_COUNTED and not dialect.skips_spaces:
            from chatbot.data.readers.bulk import scan_in_bulk

            width = max(map(len, itertools.islice(dialect.rows(file), _ROWS_FOR_WIDTH)), default=0)
            # A smaller table is kept whole, so that a last row can be checked for being its totals.
            if (
                width > 1
                and (found := scan_in_bulk(path, encoding, dialect, width))
                and found.count * width > MOST_CELLS
            ):
                return found
            file.seek(0)
        return scan(dialect.rows(file))


def _sample(path: Path, pieces: list[bytes], encoding: str, dialect: Dialect) -> Scan:
    first, *middle, last = [
        list(dialect.rows(io.StringIO(piece.decode(encoding, errors="replace"), newline=""))) for piece in pieces
    ]
    width = len(first[len(first) // 2])
    # A piece may begin inside a quoted cell, and is then split wrongly.
    inner = [row for rows in middle for row in rows[1:-1] if len(row) == width]
    found = scan([*(first[:-1] or first), *inner, *last[1:]])
    found.count = round(sum(map(len, [first, *middle, last])) * path.stat().st_size / sum(map(len, pieces)))
    return found


def _grid(path: Path, found: Scan, overrides: Overrides, dialect: Dialect) -> Grid:
    if not found.rows:
        raise UsageError(f"{path} is empty: none of its cells holds anything.")
    return read_grid(found, overrides, leans_european=dialect.is_european)


def _how_it_is_saved(
    pieces: list[bytes], encoding: str, given: str | None, dialect: Dialect
) -> tuple[dict[str, str], list[Note]]:
    options, notes = {}, []
    if encoding != "utf-8":
        options["encoding"] = repr(encoding)
        is_guessed = is_guess(encoding) and encoding != given
        remedy = " That is a guess: if letters look wrong, pass --encoding NAME." if is_guessed else ""
        notes.append(Note(f"The encoding is {encoding}.{remedy}", is_guessed))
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
