"""Tables that pandas cannot get from their file, such as those of a document. They are passed on as CSV text."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from chatbot.common.dates import looks_like_date
from chatbot.data.readers.arguments import pandas_options
from chatbot.data.readers.base import HEAD_ROWS, Note, Overrides, Table
from chatbot.data.readers.cells import is_typed
from chatbot.data.readers.grid import Grid, read_grid, scan

Rows = list[list[str]]
Span = tuple[int, int, int, int]
"""A merged cell's first row and column, and its last row and column."""


def table_of_grid(grid: Grid, reader: str, options: dict[str, str]) -> Table:
    head = list(itertools.islice(grid.records(), HEAD_ROWS))
    table = Table(
        grid.columns(),
        grid.rows,
        head,
        reader,
        options,
        grid.notes,
        places={one.place: one.name for one in grid.fields},
        conventions={one.name: one.convention for one in grid.fields if one.convention},
    )
    table = replace(table, header=grid.frame.header, left_out=grid.frame.left_out)
    return replace(table, duplicate_rows=grid.tally.duplicate_rows, is_sampled=grid.tally.is_partial)


def cut_out(rows: Rows, overrides: Overrides, notes: Sequence[Note] = ()) -> Table:
    """A table of these rows, of which at least one is not blank."""
    width, text = max(map(len, rows)), io.StringIO()
    rows = [[*row, *[""] * (width - len(row))] for row in rows]
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    found = scan(rows)
    grid = read_grid(found, overrides, is_sheet=True)
    table = table_of_grid(grid, "read_csv", pandas_options(grid, found))
    return replace(table, cells=text.getvalue(), notes=[*notes, *table.notes])


def fill_merged(rows: Rows, spans: Iterable[Span]) -> list[Note]:
    """Repeats a cell that is merged down in each of its rows. Returns a note for each kind of thing that it did.

    A number is repeated only as a row's first value, where it is a key such as a year. Elsewhere it is an amount,
    which a sum must count once.
    """
    notes: dict[str, Note] = {}
    for top, left, bottom, _ in sorted(spans):
        below = [row for row in rows[top + 1 : bottom + 1] if left < len(row) and any(row) and not row[left]]
        if not below or not (value := rows[top][left]):
            continue
        if is_typed(value) and not looks_like_date(value) and any(rows[top][:left]):
            doubt = (
                f"A number that is merged over several rows ({value}, in row {top + 1}) is in the first of them only."
            )
            notes.setdefault("amount", Note(doubt, True))
            continue
        for row in below:
            row[left] = value
        notes.setdefault("label", Note(f"A cell that is merged over several rows, such as {value!r}, is in each."))
    return list(notes.values())


def as_markdown(rows: Rows) -> str:
    """A table as lines of text, in which each cell keeps its column."""
    return "\n".join(f"| {' | '.join(' '.join(cell.split()) for cell in row)} |" for row in rows)


def number_as_text(number: float) -> str:
    if number.is_integer() and abs(number) < 1e15:
        return str(int(number))
    # A stored 1.234 is no text with a thousands mark.
    return f"{number}0" if re.fullmatch(r"-?\d+\.\d{3}", repr(number)) else str(number)
