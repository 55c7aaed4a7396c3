"""A table's rows with the types of its columns."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from chatbot.common.text import count
from chatbot.data.readers.base import HEAD_ROWS, Note, Overrides, Table
from chatbot.data.readers.cells import Row, is_missing
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.columns.kinds import examine
from chatbot.data.readers.columns.settling import settle
from chatbot.data.readers.grids.frame import Frame
from chatbot.data.readers.grids.names import unique_names
from chatbot.data.readers.grids.tally import Counts

Origin = Literal["csv", "european csv", "cells"]
"""Where rows come from: a CSV file, one with semicolons, or a format that has real cells."""
_MOST_TOTALS_KEPT = 20_000


@dataclass(frozen=True)
class Parsed:
    """`rows` counts all the data, of which the frame may hold only a sample. `notes` are those on the columns."""

    frame: Frame
    fields: list[Field]
    rows: int
    notes: list[Note]
    tally: Counts

    @property
    def width(self) -> int:
        """The most cells in any row, including empty ones."""
        return len(self.frame.labels)

    def record(self, row: Row) -> dict[str, Any]:
        return {one.name: one.value_or_text(row.at(one.place)) for one in self.fields}

    def records(self) -> Iterator[dict[str, Any]]:
        """The data as JSON values, for a reader who has nothing else. So a word among numbers stays."""
        for row in self.frame.data:
            yield self.record(row) | self._words(row)

    def _words(self, row: Row) -> dict[str, str]:
        cells = ((one, row.at(one.place)) for one in self.fields)
        return {one.name: cell for one, cell in cells if cell in one.missing and not is_missing(cell)}

    def table(self, reader: str, options: dict[str, str]) -> Table:
        totals = sorted(row for row, place, _ in self.frame.others if place == "total")
        return Table(
            list(map(self.tally.profile, self.fields)),
            self.rows,
            list(map(self.record, itertools.islice(self.frame.data, HEAD_ROWS))),
            reader,
            options,
            [*self.frame.notes, *self.notes],
            duplicate_rows=self.tally.duplicate_rows,
            is_sampled=self.tally.is_partial,
            totals=[self.record(row) for row in totals[:_MOST_TOTALS_KEPT]],
            places={one.place: one.name for one in self.fields},
            header=self.frame.header,
            left_out=self.frame.left_out,
            conventions={one.name: one.convention for one in self.fields if one.convention},
        )


def parse(frame: Frame, tally: Counts, rows: int, overrides: Overrides, origin: Origin) -> Parsed:
    """`tally` has counted the frame's data, and no other row."""
    spellings = list(map(tally.spellings, range(len(frame.labels))))
    labels = {
        place: label for place, label in enumerate(frame.labels) if label or any(map(str.strip, spellings[place]))
    }
    notes: list[Note] = []
    names = unique_names(labels, has_header=frame.header is not None, notes=notes)
    first = min(names) if len(names) > 1 else None
    fields = [examine(name, place, spellings[place], rows, names_rows=place == first) for place, name in names.items()]
    notes += settle(fields, overrides, leans_european=origin == "european csv", is_sheet=origin == "cells")
    return Parsed(frame, fields, rows, notes, tally)


def notes_on_ragged_rows(frame: Frame) -> list[Note]:
    labels = frame.labels
    if frame.header is None or not frame.data:
        return []
    named = max(len(frame.header.cells), *(place + 1 for place, label in enumerate(labels) if label), 0)
    long = [row for row in frame.data if len(row.cells) > named and row.filled[-1] >= named]
    last = frame.header.filled[-1]
    short = [row for row in frame.data if len(row.cells) <= last]
    problems = (
        (long, "more cells than the header, so values may be in the wrong columns"),
        (short, "fewer cells than the header; the last ones count as empty"),
    )
    return [
        Note(f"{count(len(rows), 'row')} (first, row {rows[0].number + 1}): {what}.", True)
        for rows, what in problems
        if rows
    ]
