"""Turns a grid of text cells, from any format, into a table."""

import itertools
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from chatbot.common.text import count
from chatbot.data.readers import fields
from chatbot.data.readers.base import Column, Note, Overrides
from chatbot.data.readers.cells import Row
from chatbot.data.readers.fields import Field
from chatbot.data.readers.frame import Frame, find_frame
from chatbot.data.readers.tally import Tally

MOST_CELLS = 400_000
BLANKS = " \t\r\n\0\x1a\xa0"
_KEPT_AT_EACH_END = 300


class Counts(Protocol):
    """The counts of a table's values and repeated rows."""

    @property
    def is_partial(self) -> bool: ...

    @property
    def duplicate_rows(self) -> int: ...

    def remove(self, row: Row) -> None:
        """Takes back a row that is not data, such as the header."""

    def profile(self, field: Field) -> Column: ...


@dataclass
class Scan:
    """A file's non-blank rows: all of them, or the first, a sample and the last. `count` is their total."""

    rows: list[Row] = field(default_factory=list)
    count: int = 0
    blank: list[int] = field(default_factory=list)
    """The numbers of the rows that have cells, but nothing in them."""
    tally: Counts = field(default_factory=Tally)


def scan(records: Iterable[list[str]], most_cells: float = MOST_CELLS) -> Scan:
    """Reads rows with bounded memory: whenever the sample is full, every other row of it is dropped."""
    tally = Tally()
    found, every, widest = Scan(tally=tally), 1, 0
    middle: list[Row] = []
    last: deque[tuple[int, list[str]]] = deque(maxlen=_KEPT_AT_EACH_END)
    for number, cells in enumerate(records):
        if not "".join(cells).strip(BLANKS):
            found.blank += [number] if cells else []
            continue
        found.count += 1
        tally.add(cells)
        last.append((number, cells))
        if found.count <= _KEPT_AT_EACH_END or len(cells) > widest:
            found.rows.append(Row(number, cells))
            widest = max(widest, len(cells))
        elif found.count % every == 0:
            middle.append(Row(number, cells))
            if len(middle) * widest > most_cells:
                middle, every = middle[1::2], every * 2
    kept = {row.number: row for row in (*found.rows, *middle, *itertools.starmap(Row, last))}
    found.rows = [row for _, row in sorted(kept.items()) if "".join(row.cells).strip()]
    return found


@dataclass(frozen=True)
class Grid:
    """A table's cells with their types. `width` is the most cells in any row, including empty ones."""

    frame: Frame
    fields: list[Field]
    width: int
    rows: int
    notes: list[Note]
    tally: Counts

    def columns(self) -> list[Column]:
        return list(map(self.tally.profile, self.fields))

    def records(self) -> Iterator[dict[str, Any]]:
        for row in self.frame.data:
            yield {one.name: one.value_of(row.at(one.place)) for one in self.fields}


def read_grid(found: Scan, overrides: Overrides, *, leans_european: bool = False, is_sheet: bool = False) -> Grid:
    frame = find_frame(found.rows, overrides.header_row, is_whole=len(found.rows) == found.count)
    rows = [*filter(None, [frame.header]), *frame.data]
    width = max(len(row.cells) for row in rows)
    columns = list(itertools.zip_longest(*(row.cells for row in frame.data), fillvalue=""))
    columns += [()] * (width - len(columns))
    labels, notes = _labels(frame, columns), list(frame.notes)
    places = [place for place in range(width) if labels[place] or "".join(columns[place]).strip()]
    names = _names({place: labels[place] for place in places}, has_header=frame.header is not None, notes=notes)
    examined = [fields.examine(names[place], place, columns[place]) for place in places]
    notes += fields.settle(examined, overrides, leans_european=leans_european, is_sheet=is_sheet)
    if not is_sheet:
        notes += _ragged(frame, labels)
    not_data = [*filter(None, [frame.header]), *frame.left_out]
    for row in not_data:
        found.tally.remove(row)
    return Grid(frame, examined, width, found.count - len(not_data), notes, found.tally)


def _labels(frame: Frame, columns: list[tuple[str, ...]]) -> list[str]:
    """What the header calls each column; "" for nothing."""
    header = frame.header
    if header is None:
        return [""] * len(columns)
    labels = [
        unicodedata.normalize("NFC", " ".join(header.at(p).replace("\ufeff", "").split())) for p in range(len(columns))
    ]
    has_one_more = all(len(row.cells) == len(header.cells) + 1 for row in frame.data) and not labels[-1]
    if frame.data and has_one_more and all(columns[-1]) and len(set(columns[0])) == len(columns[0]):
        return ["", *labels[:-1]]  # As R writes a table, with no name for the rows' names.
    if frame.groups and len(frame.groups.filled) > 1:
        above = [frame.groups.at(place) for place in range(len(columns))]
        groups = [next(filter(None, above[place::-1]), "") for place in range(len(columns))]
        return [
            f"{group} {label}".strip() if labels.count(label) > 1 and label else label or frame.groups.at(place)
            for place, (group, label) in enumerate(zip(groups, labels, strict=True))
        ]
    return labels


def _names(labels: dict[int, str], *, has_header: bool, notes: list[Note]) -> dict[int, str]:
    """Blank and repeated names are filled in as pandas does it."""
    names: dict[int, str] = {}
    taken, given = set(), set(labels.values())
    for place, label in labels.items():
        name = label or (f"Unnamed: {place}" if has_header else f"column_{len(names) + 1}")
        if name in taken:
            numbered = (f"{label}.{number}" for number in itertools.count(1))
            name = next(other for other in numbered if other not in taken and other not in given)
            notes.append(Note(f"The column name {label!r} is repeated; the repeat is {name!r}."))
        names[place] = name
        taken.add(name)
    return names


def _ragged(frame: Frame, labels: list[str]) -> list[Note]:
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
