"""Separates the notes below a table from its last records. When in doubt, a row is kept."""

import itertools
import re

from chatbot.data.readers.cells import Row, has_labels, is_typed

_LONGEST_FOOTER = 40
_COMPARED = 200
_REMARK = re.compile(r"[*©†`]|# |(source|note|quelle)s?\s?:|(generated|exported|printed|end of)\b|\(?\d+ rows?\b", re.I)


def is_plainly_a_note(row: Row, above: Row, width: int) -> bool:
    is_a_sentence_apart = row.number > above.number + 1 and len(row.text.split()) > 3
    return len(row.cells) < width or is_a_sentence_apart or bool(_REMARK.match(row.text))


def end_of_records(data: list[Row], width: int, typed: list[int]) -> int:
    """How many of the rows are records, rather than notes."""
    narrow = itertools.takewhile(lambda row: _is_narrow(row, width, typed), reversed(data[1:][-_LONGEST_FOOTER:]))
    end = len(data) - len(list(narrow))
    usual = data[:end][-_COMPARED:]
    # From the first of the last rows that is plainly no record, all are notes.
    end = next((index for index in range(end, len(data)) if _is_remark(data[index], data[index - 1], usual)), len(data))
    for index in range(max(1, end - 10), end) if typed else []:
        is_set_apart = data[index].number > data[index - 1].number + 1
        rest = data[index:end] if is_set_apart else []
        are_labelled = all(_REMARK.match(row.text) or row.at(0).endswith(":") for row in rest)
        if rest and (are_labelled or _are_unlike(rest, data[:index][-_COMPARED:], typed)):
            return index
    return end


def _are_unlike(rows: list[Row], above: list[Row], typed: list[int]) -> bool:
    """Whether a few rows have words in every column in which those above have only numbers or dates."""
    places = [place for place in typed if not any(has_labels(row, [place]) for row in above)]
    have_words = (any(has_labels(row, [place]) for row in rows) for place in places)
    return len(rows) < len(above) and len(places) > 1 and all(have_words)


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
