"""Separates the notes and totals below a table from its last records. When in doubt, a row is kept."""

import itertools
import math
import re

from chatbot.common.numbers import looks_like_number, number_formats
from chatbot.common.text import count
from chatbot.data.readers.base import Note
from chatbot.data.readers.cells import Row, has_labels, is_typed

_LONGEST_FOOTER = 40
_COMPARED = 200
_TOTALS = r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|gesamt\w*|suma|razem|итого|合计|合計)"
_BEGINS_WITH_TOTAL = re.compile(rf"\W*{_TOTALS}\b", re.IGNORECASE)
_IS_TOTAL = re.compile(rf"\W*{_TOTALS}\W*|{_TOTALS} (?:for )?\S+|\S+ total", re.IGNORECASE)
_REMARK = re.compile(r"[*©†`]|# |(source|note|quelle)s?\s?:|(generated|exported|printed|end of)\b|\(?\d+ rows?\b", re.I)


def split_footer(data: list[Row], width: int, typed: list[int], *, is_whole: bool) -> tuple[int, list[Note]]:
    """Returns how many of the rows are records, rather than notes or totals."""
    end, notes = _end_of_records(data, width, typed), []
    if footer := data[end:]:
        is_sure = len(footer[0].cells) < width or bool(_REMARK.match(footer[0].text))
        notes.append(Note(f"Skipped {count(len(footer), 'row')} below the table: {footer[0].text!r}.", not is_sure))
    if end >= 3 and (is_sure_total := _is_total(data[:end], is_whole)) is not None:
        end -= 1
        notes.append(Note(f"Skipped the last row, which holds totals: {data[end].text!r}.", not is_sure_total))
    return end, notes + _warn_of_totals(data[:end], width, typed)


def is_label_of_total(text: str) -> bool:
    return bool(_IS_TOTAL.fullmatch(text))


def _end_of_records(data: list[Row], width: int, typed: list[int]) -> int:
    narrow = itertools.takewhile(lambda row: _is_narrow(row, width, typed), reversed(data[1:][-_LONGEST_FOOTER:]))
    end = len(data) - len(list(narrow))
    usual = data[:end][-_COMPARED:]
    # From the first of the last rows that is plainly no record, all are notes.
    end = next((index for index in range(end, len(data)) if _is_remark(data[index], data[index - 1], usual)), len(data))
    for index in range(max(1, end - 10), end) if typed else []:
        is_set_apart = data[index].number > data[index - 1].number + 1
        if is_set_apart and all(_REMARK.match(row.text) or row.at(0).endswith(":") for row in data[index:end]):
            return index
    return end


def _is_narrow(row: Row, width: int, typed: list[int]) -> bool:
    if width == 1:
        return bool(_REMARK.match(row.text) and typed) or (has_labels(row, typed) and " " in row.at(0))
    is_cut_sentence = len(row.cells) < width or bool(_REMARK.match(row.text))
    return len(row.filled) == 1 or (is_cut_sentence and bool(typed) and not any(is_typed(row.at(p)) for p in typed))


def _is_remark(row: Row, above: Row, usual: list[Row]) -> bool:
    place = row.filled[0]
    cell, column = row.at(place), [other.at(place) for other in usual if other.at(place)]
    if _REMARK.match(cell) and not any(map(_REMARK.match, column)):
        return True
    if is_typed(cell) and any(map(is_typed, column)):
        return False
    is_wordy = len(cell.split()) >= max(6, 4 + max((len(other.split()) for other in column), default=0))
    is_out_of_place = all(map(is_typed, column)) or len(row.cells) == 1 < min(len(other.cells) for other in usual)
    return row.number > above.number + 1 or is_wordy or is_out_of_place


def _is_total(data: list[Row], is_whole: bool) -> bool | None:
    """Whether the last row is certainly a total (True), possibly one (False), or not one (None)."""
    last = data[-1]
    words = [last.at(place) for place in last.filled if not is_typed(last.at(place))]
    is_labelled = bool(words) and bool(_BEGINS_WITH_TOTAL.match(words[0]))
    if not is_whole:
        return False if is_labelled and _IS_TOTAL.fullmatch(words[0]) else None
    if not is_labelled and (words or last.at(0) or not all(row.at(0) for row in data[-_COMPARED:-1])):
        return None
    sums = [_adds_up(data, place) for place in last.filled if looks_like_number(last.at(place))]
    # Beside a label, some columns may hold means or rates.
    return True if any(sums) and (is_labelled or False not in sums) else None


def _adds_up(data: list[Row], place: int) -> bool | None:
    """Whether a column's last value is the sum of the others. None for a column of zeros, which proves nothing."""
    cells = [cell for row in data if looks_like_number(cell := row.at(place))]
    for form in number_formats(set(cells)) if len(cells) > 2 else []:
        *parts, total = map(form.value_of, cells)
        if math.isclose(sum(parts), total, rel_tol=1e-4, abs_tol=0.011):
            return bool(total) or None
    return False


def _warn_of_totals(data: list[Row], width: int, typed: list[int]) -> list[Note]:
    places = [place for place in range(width) if place not in typed][:3] or [0]
    found = [row for row in data if typed and any(_IS_TOTAL.fullmatch(row.at(place)) for place in places)]
    if not found or len(found) > len(data) / 2:
        return []
    rows = f"{count(len(found), 'row')} (first, row {found[0].number + 1}: {found[0].text!r})"
    return [Note(f"{rows} may hold totals, but all rows are read as data.", True)]
