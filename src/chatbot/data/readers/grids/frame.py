"""Finds the table in a grid of cells: below its title, above its notes, with or without a header."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from chatbot.common.dates import looks_like_date
from chatbot.common.numbers import looks_like_number
from chatbot.common.text import count
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.cells import Row, has_labels, is_missing, is_typed
from chatbot.data.readers.grids.footer import end_of_records, is_plainly_a_note
from chatbot.data.readers.grids.names import labels_of
from chatbot.models import Place

_TOP = 40
_BODY = 200
_MOST_EXTRA_HEADERS = 3


class NotData(NamedTuple):
    row: Row
    place: Place
    reason: str


@dataclass
class Frame:
    """The rows of a grid by role. Each is the `header`, or in `data`, or in `others`."""

    header: Row | None
    data: list[Row]
    others: list[NotData] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """What the header calls each column; "" for nothing."""
    notes: list[Note] = field(default_factory=list)

    @property
    def left_out(self) -> list[Row]:
        return sorted(one.row for one in self.others)

    def set_aside(self, rows: Iterable[NotData]) -> None:
        """Moves rows out of the data."""
        moved = {one.row.number: one for one in rows}
        if moved:
            self.others += moved.values()
            self.data = [row for row in self.data if row.number not in moved]


def find_frame(rows: list[Row], overrides: Overrides, heading_rows: int = 0) -> Frame:
    """Finds the header and the data among non-blank rows, which may be only a sample of them."""
    body = rows[min(len(rows) // 2, _TOP) :][:_BODY] if len(rows) > 2 * _TOP else rows
    width = _usual_width(body)
    wide = [row for row in body if _is_wide(row, width)]
    typed = [place for place in range(width) if _is_typed_column(wide[1:], place)]
    header_row = heading_rows or None if overrides.header_row is None else overrides.header_row
    if header_row is None:
        start = _find_start(rows, width, typed)
        has_header, notes = _settle_header(rows[start], rows[start + 1 : start + _BODY], typed, overrides)
    else:
        start = next((index for index, row in enumerate(rows) if row.number >= header_row - 1), len(rows) - 1)
        has_header, notes = header_row > 0, []
    frame = Frame(rows[start] if has_header else None, rows[start + has_header :], notes=notes)
    above = [*rows[:start], *_take_extra_headers(frame, typed, overrides)]
    frame.labels, upper = labels_of(frame.header, above, frame.data)
    titles = [row for row in above if row not in upper]
    frame.others += [NotData(row, "header", "it names groups of columns") for row in upper]
    frame.others += [NotData(row, "title", "it is above the table") for row in titles]
    if titles:
        frame.notes.append(Note(f"Skipped {count(len(titles), 'row')} above the table: {titles[0].text!r}."))
    if above and not frame.labels[0]:
        _take_name_of_rows(frame)
    _take_repeated_headers(frame, typed)
    _take_footer(frame, width, typed, overrides)
    return frame


def _settle_header(row: Row, below: list[Row], typed: list[int], overrides: Overrides) -> tuple[bool, list[Note]]:
    """Whether the table's first row is its header."""
    notes: list[Note] = []
    if not _is_header(row, below, typed):
        remedy = f"If it is, pass --header-row {row.number + 1}."
        doubt = f"The first row, {row.text!r}, looks like data, so it may not be the header."
        return overrides.decide(Choice("header", doubt, "without a header", "with a header", remedy), notes), notes
    if len(typed) == 1 and looks_like_number(row.at(typed[0])):
        doubt, remedy = f"{row.text!r} may be the header, or data.", "If it is data, pass --header-row 0."
        return not overrides.decide(Choice("header", doubt, "with a header", "without a header", remedy), notes), notes
    return True, notes


def _usual_width(rows: list[Row]) -> int:
    """The table's usual number of cells. Rows of one cell are ignored, since they are titles or notes."""
    extents = Counter(row.filled[-1] + 1 for row in rows if len(row.filled) > 1)
    is_list = sum(extents.values()) < len(rows) / 4 and len(rows[0].filled) < 2
    return 1 if not extents or is_list else max(extents, key=lambda extent: (extents[extent], extent))


def _is_wide(row: Row, width: int) -> bool:
    filled = row.filled
    return width == 1 or len(filled) > max(1, width / 2) or filled[-1] >= width - 1


def _is_typed_column(rows: list[Row], place: int) -> bool:
    """Up to half of its cells may be words, if those are at one end, as headers and notes are."""
    flags = [is_typed(cell) for row in rows if not is_missing(cell := row.at(place))]
    typed = sum(flags)
    is_at_one_end = typed >= len(flags) / 2 and (any(flags[-1:]) or all(flags[:typed]))
    return typed > 0 and (typed >= 0.7 * len(flags) or is_at_one_end)


def _find_start(rows: list[Row], width: int, typed: list[int]) -> int:
    top = rows[:_TOP]
    if width == 1:
        labels = len(list(itertools.takewhile(lambda row: has_labels(row, typed), top)))
        return max(labels - 1, 0)
    start = next((index for index, row in enumerate(top) if _is_wide(row, width)), 0)
    for index, (above, row) in enumerate(itertools.pairwise(top), 1):
        if index <= start or index == len(rows) - 1:
            continue
        # R and pandas leave the first name blank.
        is_fuller = len(row.filled) > max(len({0, *other.filled}) for other in top[start:index])
        is_set_apart = row.number > above.number + 1 and index - start < len(rows) - index
        follows_details = all(other.at(0).endswith(":") or other.at(0).startswith("#") for other in top[start:index])
        if typed:
            is_second_try = is_fuller or follows_details or (is_set_apart and not _is_header(top[start], [], typed))
            is_better = is_second_try and has_labels(row, row.filled) and all(row.at(place) for place in typed)
        else:
            is_better = is_fuller and (is_set_apart or follows_details)
        start = index if is_better else start
    return start


def _is_header(row: Row, below: list[Row], typed: list[int]) -> bool:
    cells = {place: cell for place in typed if (cell := row.at(place))}
    if not cells:
        # With nothing but text, a name that comes again in its own column is a value.
        others = [other for other in below if other.cells != row.cells]
        return (
            sum(any(other.at(place) == row.at(place) for other in others) for place in row.filled) < len(row.filled) / 2
        )
    for place, cell in cells.items():
        column = [other.at(place) for other in below if is_typed(other.at(place))]
        if not is_typed(cell) and not is_missing(cell):
            return True
        if column and looks_like_date(cell) != looks_like_date(column[0]):
            return True
    return _is_series(cells, below)


def _is_series(cells: dict[int, str], below: list[Row]) -> bool:
    """Whether these cells are column names that look like numbers: years, or 0, 1, 2."""

    def is_year(cell: str) -> bool:
        return bool(re.fullmatch(r"(19|20)\d\d", cell))

    years = [place for place, cell in cells.items() if is_year(cell)]
    if len(years) == len(set(cells.values())) == len(cells):
        return not all(is_year(row.at(place)) for row in below[:20] for place in years if row.at(place))
    is_counting = len(cells) > 2 and list(cells.values()) == [str(number) for number in range(len(cells))]
    return is_counting and not all(row.at(place).isdigit() for row in below[:20] for place in cells)


def _take_extra_headers(frame: Frame, typed: list[int], overrides: Overrides) -> list[Row]:
    """Takes the rows of units, questions or codes below the header out of the data.

    One that tells the header's repeated names apart becomes the header. Returns the rows that are now above that.
    """
    above = []
    for _ in range(_MOST_EXTRA_HEADERS):
        header = frame.header
        if header is None or len(frame.data) <= 2 or not has_labels(row := frame.data[0], typed):
            break
        if not _is_extra_header(row, header, frame.data[1:_BODY], typed):
            has_only_units = all(p in typed or re.fullmatch(r"[(\[].*[)\]]|-", row.at(p)) for p in row.filled)
            doubt = f"Below the header, {row.text!r} may be a row of units or labels."
            choice = Choice(f"row {row.number + 1} as units", doubt, "without that row", "with that row as data")
            if not has_only_units or overrides.decide(choice, frame.notes):
                break
        names = [header.at(place) for place in header.filled]
        if len(set(names)) < len(names) and all(map(row.at, typed)) and row.cells != header.cells:
            above.append(header)
            frame.header = frame.data.pop(0)
        else:
            frame.set_aside([NotData(row, "header", "it describes the columns")])
            frame.notes.append(Note(f"Skipped a further row of the header: {row.text!r}."))
    return above


def _is_extra_header(row: Row, header: Row, below: list[Row], typed: list[int]) -> bool:
    """Whether a row with words in the columns of numbers is plainly no record."""
    words = [row.at(place) for place in typed]
    comes_again = any(other.at(place) == row.at(place) for other in below for place in typed)
    if any(map(is_missing, words)) or comes_again or not has_labels(row, row.filled):
        return False
    echoes_header = any(_letters(row.at(place)) == _letters(header.at(place)) for place in row.filled)
    return len(set(words)) > 1 or echoes_header or all(row.at(place).startswith("{") for place in row.filled)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def _take_name_of_rows(frame: Frame) -> None:
    """Below a header of several rows, pandas writes the first column's name in a row of its own."""
    lone = [row for row in frame.data[:_BODY] if row.filled == [0]]
    if frame.header and len(frame.data) > 2 and lone == frame.data[:1] and not is_typed(lone[0].at(0)):
        frame.labels[0] = lone[0].at(0)
        frame.set_aside([NotData(lone[0], "header", "it names the first column")])


def _take_repeated_headers(frame: Frame, typed: list[int]) -> None:
    """As they are left by printing in pages, or by joining files."""
    headers = [row.cells for row, place, _ in frame.others if place == "header"]
    if frame.header is None or not (typed or len(frame.header.cells) > 1):
        return
    headers.append(frame.header.cells)
    if repeats := [NotData(row, "header", "it repeats the header") for row in frame.data if row.cells in headers]:
        frame.set_aside(repeats)
        frame.notes.append(Note(f"Skipped {count(len(repeats), 'repeat')} of the header."))


def _take_footer(frame: Frame, width: int, typed: list[int], overrides: Overrides) -> None:
    footer = frame.data[end_of_records(frame.data, width, typed) :]
    if not footer:
        return
    rows = count(len(footer), "row")
    if is_plainly_a_note(footer[0], frame.data[-len(footer) - 1], width):
        frame.notes.append(Note(f"Skipped {rows} below the table: {footer[0].text!r}."))
    else:
        doubt = f"The table ends with {rows} that may be notes: {footer[0].text!r}."
        if overrides.decide(Choice("notes below", doubt, "without those", "with those as data"), frame.notes):
            return
    frame.set_aside(NotData(row, "footnote", "it is below the table") for row in footer)
