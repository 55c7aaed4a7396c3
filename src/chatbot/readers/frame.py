"""Finds the table in a grid of cells: below its title, above its notes and totals, with or without a header."""

import itertools
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from chatbot.readers.base import Note
from chatbot.readers.dates import looks_like_date
from chatbot.readers.numbers import looks_like_number, number_formats
from chatbot.text import count, one_line

_TOP = 40
_BODY = 200
_TOTAL = re.compile(r"\W*(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt\w*|suma|razem|итого|合计|合計)\b", re.I)
_REMARK = re.compile(r"[*#©†`]|(source|note|quelle|generated|exported|printed|end of)s?\b|\(?\d+ rows", re.IGNORECASE)


class Row(NamedTuple):
    """`number` counts all the file's records from 0, blank ones too."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if cell.strip()]

    def at(self, place: int) -> str:
        return self.cells[place].strip() if place < len(self.cells) else ""

    @property
    def text(self) -> str:
        return one_line(" ".join(self.cells), 60)


@dataclass
class Frame:
    """`left_out` holds the rows that are neither the header nor data; `footer` those of them below the data."""

    header: Row | None
    data: list[Row]
    left_out: list[Row] = field(default_factory=list)
    footer: list[Row] = field(default_factory=list)
    groups: Row | None = None
    notes: list[Note] = field(default_factory=list)


def find_frame(rows: list[Row], header_row: int | None, *, is_whole: bool) -> Frame:
    """`rows` are not blank. Unless `is_whole`, they are the first rows, a sample, and the last."""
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
    _drop_second_headers(frame, typed)
    _drop_footer(frame, width, typed)
    _drop_total(frame, is_whole)
    return frame


def _is_typed(cell: str) -> bool:
    return looks_like_number(cell) or looks_like_date(cell)


def _usual_width(rows: list[Row]) -> int:
    """Titles and notes have one cell, and a short table may have more of those than rows."""
    extents = Counter(row.filled[-1] + 1 for row in rows if len(row.filled) > 1)
    is_list = sum(extents.values()) < len(rows) / 4 and len(rows[0].filled) < 2
    return 1 if not extents or is_list else max(extents, key=lambda extent: (extents[extent], extent))


def _is_wide(row: Row, width: int) -> bool:
    filled = row.filled
    return width == 1 or len(filled) > max(1, width / 2) or filled[-1] >= width - 1


def _is_typed_column(rows: list[Row], place: int) -> bool:
    cells = [cell for row in rows if (cell := row.at(place))]
    typed = sum(map(_is_typed, cells))
    return typed > 0 and (typed >= 0.7 * len(cells) or (_is_typed(cells[-1]) and typed >= len(cells) / 2))


def _has_labels(row: Row, typed: list[int]) -> bool:
    """Whether it has words, and nothing else, where the table has numbers and dates."""
    cells = [cell for place in typed if (cell := row.at(place))]
    return bool(cells) and not any(map(_is_typed, cells))


def _find_start(rows: list[Row], width: int, typed: list[int]) -> int:
    top = rows[:_TOP]
    if width == 1:
        labels = len(list(itertools.takewhile(lambda row: _has_labels(row, typed), top)))
        return max(labels - 1, 0)
    start = next((index for index, row in enumerate(top) if _is_wide(row, width)), 0)
    for index, (above, row) in enumerate(itertools.pairwise(top), 1):
        if index <= start or index == len(rows) - 1:
            continue
        is_fuller = len(row.filled) > max(len(other.filled) for other in top[start:index])
        is_set_apart = row.number > above.number + 1 and index - start < len(rows) - index
        follows_details = all(other.at(0).endswith(":") or other.at(0).startswith("#") for other in top[start:index])
        if typed:
            is_second_try = is_fuller or follows_details or (is_set_apart and not _is_header(top[start], [], typed))
            is_better = is_second_try and _has_labels(row, row.filled) and all(row.at(place) for place in typed)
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
        column = [other.at(place) for other in below if _is_typed(other.at(place))]
        if not _is_typed(cell) and re.search(r"[^\W\d]", cell) and cell.lower() not in ("na", "n/a", "nan", "null"):
            return True
        if column and looks_like_date(cell) != looks_like_date(column[0]):
            return True
    return _is_series(cells, below)


def _is_series(cells: dict[int, str], below: list[Row]) -> bool:
    """Years, or 0, 1, 2, as the names of columns that hold other things."""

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
    is_missing = all(first.at(place).lower() in ("na", "n/a", "nan", "null", "-", "?") for place in first.filled)
    if len(frame.data) > 2 and has_only_units and not is_missing and _has_labels(first, typed):
        frame.left_out.append(frame.data.pop(0))
        frame.notes.append(Note(f"Skipped a row of units or labels below the header: {first.text!r}.", True))
    if repeats := [row for row in frame.data if row.cells == frame.header.cells and (typed or len(row.cells) > 1)]:
        frame.data = [row for row in frame.data if row.cells != frame.header.cells]
        frame.left_out += repeats
        frame.notes.append(Note(f"Skipped {count(len(repeats), 'repeat')} of the header."))


def _drop_footer(frame: Frame, width: int, typed: list[int]) -> None:
    data = frame.data
    narrow = list(itertools.takewhile(lambda row: _is_narrow(row, width, typed), reversed(data[1:][-_TOP:])))
    end = len(data) - len(narrow)
    usual = data[:end][-_BODY:]
    # From the first of the last rows that is plainly no record, all are notes.
    end = next((index for index in range(end, len(data)) if _is_remark(data[index], data[index - 1], usual)), len(data))
    for index in range(max(1, end - 10), end) if typed else []:
        is_set_apart = data[index].number > data[index - 1].number + 1
        if is_set_apart and all(_REMARK.match(row.text) or row.at(0).endswith(":") for row in data[index:end]):
            end = index
            break
    if footer := data[end:]:
        is_sure = len(footer[0].cells) < width or bool(_REMARK.match(footer[0].text))
        frame.notes.append(
            Note(f"Skipped {count(len(footer), 'row')} below the table: {footer[0].text!r}.", not is_sure)
        )
        frame.data, frame.footer, frame.left_out = data[:end], footer, frame.left_out + footer


def _is_narrow(row: Row, width: int, typed: list[int]) -> bool:
    if width == 1:
        return _has_labels(row, typed) and bool(" " in row.at(0) or _REMARK.match(row.text))
    is_cut_sentence = len(row.cells) < width or bool(_REMARK.match(row.text))
    return len(row.filled) == 1 or (is_cut_sentence and bool(typed) and not any(_is_typed(row.at(p)) for p in typed))


def _is_remark(row: Row, above: Row, usual: list[Row]) -> bool:
    place = row.filled[0]
    cell, column = row.at(place), [other.at(place) for other in usual if other.at(place)]
    if _is_typed(cell) and any(map(_is_typed, column)):
        return False
    is_wordy = len(cell.split()) >= max(4, 2 + max((len(other.split()) for other in column), default=0))
    is_out_of_place = all(map(_is_typed, column)) or len(row.cells) == 1 < min(len(other.cells) for other in usual)
    return row.number > above.number + 1 or bool(_REMARK.match(cell)) or is_wordy or is_out_of_place


def _drop_total(frame: Frame, is_whole: bool) -> None:
    """A total that is taken for a record doubles every sum."""
    if len(frame.data) < 3:
        return
    last = frame.data[-1]
    words = [last.at(place) for place in last.filled if not _is_typed(last.at(place))]
    is_labelled = bool(words) and bool(_TOTAL.match(words[0]))
    is_unlabelled = not words and not last.at(0) and all(row.at(0) for row in frame.data[-_BODY:-1])
    adds_up = is_whole and (is_labelled or is_unlabelled) and any(_adds_up(frame.data, p) for p in last.filled)
    if adds_up or (is_labelled and not is_whole and _TOTAL.fullmatch(words[0].rstrip(":"))):
        frame.left_out.append(frame.data.pop())
        frame.footer.insert(0, last)
        frame.notes.append(Note(f"Skipped the last row, which holds totals: {last.text!r}.", not adds_up))
    for row in frame.data[-_BODY:]:
        if _TOTAL.fullmatch(row.at(row.filled[0]).rstrip(":")):
            frame.notes.append(Note(f"Row {row.number + 1} may hold totals, but is read as data: {row.text!r}.", True))
            break


def _adds_up(data: list[Row], place: int) -> bool:
    cells = [cell for row in data if looks_like_number(cell := row.at(place))]
    for form in number_formats(set(cells)) if looks_like_number(data[-1].at(place)) and len(cells) > 2 else []:
        *parts, total = map(form.value_of, cells)
        if math.isclose(sum(parts), total, rel_tol=1e-4, abs_tol=0.011):
            return True
    return False
