"""Finds the rows that only name the group of records below them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from chatbot.common.text import count
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.cells import Row, is_missing, is_typed
from chatbot.data.readers.grids.grid import Grid
from chatbot.data.readers.grids.groups import Group
from chatbot.data.readers.grids.parsed import Parsed
from chatbot.data.readers.grids.signs import Signs
from chatbot.data.readers.grids.total_words import without_total
from chatbot.data.readers.grids.totals import Total


def lone_labels(parsed: Parsed) -> list[int]:
    """The rows that have one cell of text and nothing else, in a table that has numbers or dates too."""
    if len(parsed.fields) < 2 or not any(one.numbers or one.dates or one.durations for one in parsed.fields):
        return []
    data, first = parsed.frame.data, [one.place for one in parsed.fields[:2]]
    labels = {index: row.at(row.filled[0]) for index, row in enumerate(data[:-1]) if _is_lone(row, first)}
    return [index for index, label in labels.items() if not is_typed(label) and not is_missing(label)]


def _is_lone(row: Row, places: list[int]) -> bool:
    filled = row.filled
    return len(filled) == 1 and filled[0] in places


def are_headings(
    lone: list[int],
    parsed: Parsed,
    totals: Sequence[Total],
    signs: Signs,
    grid: Grid,
    overrides: Overrides,
    notes: list[Note],
) -> bool:
    """Whether those rows head groups of records. They could also be records whose values are missing."""
    data = parsed.frame.data
    if not lone or len(lone) > len(data) / 2:
        return False
    marked = {top for top, left, _, right in grid.spans if right > left}
    marked |= {data[total.block[0] - 1].number for total in totals if total.block and len(totals) > 1}
    place = data[lone[0]].filled[0]
    not_records = {*lone, *(total.row for total in totals)}
    cells = [row.at(place) for index, row in enumerate(data) if index not in not_records]
    is_in_a_column_apart = all(not cell or is_typed(cell) for cell in cells)
    stand_out = [
        row in signs.bold or data[row].number in marked or signs.indents[row + 1] > signs.indents[row] for row in lone
    ]
    if sum(stand_out) > len(lone) / 2 or (is_in_a_column_apart and lone[0] == 0):
        return True
    if lone[0] > 0 or len(lone) < 2:
        return False
    doubt = f"{count(len(lone), 'row')} with only a label, such as {data[0].text!r}, may be headings."
    lengths = {len(cell.split()) for cell in [*cells, *(data[row].at(place) for row in lone)]}
    is_likely = len(lengths) > 1 or lengths == {1}  # Among full names, a full name is one more person.
    choice = Choice("headings", doubt, "with those as headings", "with those as data")
    return overrides.takes_first(choice, notes, is_likely=is_likely)


def groups_of_headings(
    headings: list[int], data: list[Row], totals: Sequence[Total], signs: Signs, records: dict[int, list[str]]
) -> Iterator[Group]:
    """A heading reaches to the next one of its level, or to its own total."""
    heads = set(headings)
    levels = {row: (data[row].filled[0], signs.indents[row], row + 1 not in heads) for row in headings}
    ends = {total.block[0]: total.row for total in totals if total.block and total.row > total.block[0]}
    named = defaultdict(list)
    for total in totals:
        named[without_total(data[total.row].at(data[total.row].filled[0])).casefold()].append(total.row)
    for number, row in enumerate(headings):
        later = (headings[n] for n in range(number + 1, len(headings)))
        end = next((other for other in later if levels[other] <= levels[row]), len(data))
        own_total = next((other for other in named[data[row].text.casefold()] if other > row), ends.get(row + 1, end))
        rows = [other for other in range(row + 1, min(end, own_total)) if other in records]
        if rows:
            yield Group(data[row].at(levels[row][0]).removesuffix(":"), levels[row][0], rows)
