"""Finds the table in a grid of cells: below its title, above its notes and totals, with or without a header."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field

from chatbot.common.dates import looks_like_date
from chatbot.common.numbers import looks_like_number
from chatbot.common.text import count
from chatbot.data.readers.base import Note
from chatbot.data.readers.cells import Row, has_labels, is_missing, is_typed
from chatbot.data.readers.footer import split_footer

_TOP = 40
_BODY = 200


@dataclass
class Frame:
    """The rows of a grid by role. `left_out` are neither header nor data; `footer` are those of them below the data."""

    header: Row | None
    data: list[Row]
    left_out: list[Row] = field(default_factory=list)
    footer: list[Row] = field(default_factory=list)
    groups: Row | None = None
    notes: list[Note] = field(default_factory=list)


def find_frame(rows: list[Row], header_row: int | None, *, is_whole: bool) -> Frame:
    """Finds the header and the data among non-blank rows. Unless `is_whole`, the rows are only a sample."""
    body = rows[min(len(rows) // 2, _TOP) :][:_BODY] if len(rows) > 2 * _TOP else rows
    width = _usual_width(body)
    wide = [row for row in body if _is_wide(row, width)]
    typed = [place for place in range(width) if _is_typed_column(wide[1:], place)]
    if header_row is None:
        start = _find_start(rows, width, typed)
        has_header = _is_header(rows[start], rows[start + 1 : start + _BODY], typed)
    else:
        start = next((index for index, row in enumerate(rows) if row.number >= header_row - 1), len(rows) - 1)
        has_header = header_row > 0
    frame = Frame(rows[start] if has_header else None, rows[start + has_header :], rows[:start])
    if start:
        frame.groups = rows[start - 1] if rows[start - 1].number + 1 == rows[start].number else None
        frame.notes.append(Note(f"Skipped {count(start, 'row')} above the table: {rows[0].text!r}."))
    if not has_header and header_row is None:
        frame.notes.append(
            Note("The first row looks like data, so it is not the header. If it is, pass --header-row 1.", True)
        )
    elif header_row is None and len(typed) == 1 and looks_like_number(rows[start].at(typed[0])):
        frame.notes.append(
            Note(f"{rows[start].text!r} was taken for the header. If it is data, pass --header-row 0.", True)
        )
    _drop_second_headers(frame, typed)
    end, notes = split_footer(frame.data, width, typed, is_whole=is_whole)
    frame.data, frame.footer = frame.data[:end], frame.data[end:]
    frame.left_out += frame.footer
    frame.notes += notes
    return frame


def _usual_width(rows: list[Row]) -> int:
    """The table's usual number of cells. Rows of one cell are ignored, since they are titles or notes."""
    extents = Counter(row.filled[-1] + 1 for row in rows if len(row.filled) > 1)
    is_list = sum(extents.values()) < len(rows) / 4 and len(rows[0].filled) < 2
    return 1 if not extents or is_list else max(extents, key=lambda extent: (extents[extent], extent))


def _is_wide(row: Row, width: int) -> bool:
    filled = row.filled
    return width == 1 or len(filled) > max(1, width / 2) or filled[-1] >= width - 1


def _is_typed_column(rows: list[Row], place: int) -> bool:
    cells = [cell for row in rows if not is_missing(cell := row.at(place))]
    typed = sum(map(is_typed, cells))
    return typed > 0 and (typed >= 0.7 * len(cells) or (is_typed(cells[-1]) and typed >= len(cells) / 2))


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


def _drop_second_headers(frame: Frame, typed: list[int]) -> None:
    if frame.header is None or not frame.data:
        return
    first = frame.data[0]
    has_only_units = all(place in typed or re.fullmatch(r"[(\[].*[)\]]|-", first.at(place)) for place in first.filled)
    if len(frame.data) > 2 and has_only_units and has_labels(first, typed):
        frame.left_out.append(frame.data.pop(0))
        frame.notes.append(Note(f"Skipped a row of units or labels below the header: {first.text!r}.", True))
    if repeats := [row for row in frame.data if row.cells == frame.header.cells and (typed or len(row.cells) > 1)]:
        frame.data = [row for row in frame.data if row.cells != frame.header.cells]
        frame.left_out += repeats
        frame.notes.append(Note(f"Skipped {count(len(repeats), 'repeat')} of the header."))
