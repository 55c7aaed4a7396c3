"""Turns a table that is laid out for people, with headings and totals among its rows, into plain records."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from chatbot.common.text import count
from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.cells import Row, is_missing, is_typed
from chatbot.data.readers.grids.frame import Frame, NotData
from chatbot.data.readers.grids.grid import Grid
from chatbot.data.readers.grids.groups import Group, fill_down, groups_of_totals, write_groups
from chatbot.data.readers.grids.parsed import Parsed
from chatbot.data.readers.grids.signs import Signs
from chatbot.data.readers.grids.sums import Amounts, amounts_in
from chatbot.data.readers.grids.total_words import STATISTIC, is_label_of_total, says_total, without_total
from chatbot.data.readers.grids.totals import Search, Total, notes_on_differences

_ROWS_SCREENED, _MOST_ROWS_AFTER = 250, 4
_STATISTICS: dict[str, Callable[[list[int]], float]] = {"mean": statistics.fmean, "median": statistics.median}
_STATISTICS |= {"min": min, "max": max, "spread": statistics.pstdev}


def flatten(parsed: Parsed, grid: Grid, overrides: Overrides) -> tuple[Frame, bool]:
    """The frame without its totals and headings, and whether any labels were written into its records."""
    before = parsed.frame
    frame = replace(before, others=list(before.others), labels=list(before.labels), notes=list(before.notes))
    data, amounts = before.data, amounts_in(parsed.fields, before.data)
    signs = Signs(data, parsed.fields, amounts, grid)
    lone = _lone_labels(parsed)
    summaries = _trailing_statistics(data, amounts, signs)
    totals = Search(data, amounts, signs, {*lone, *summaries}, overrides, frame.notes).totals() if amounts else []
    headings = lone if _are_headings(lone, parsed, totals, signs, grid, overrides, frame.notes) else []
    others = [NotData(data[one.row], "total", _reason(one, data)) for one in totals]
    others += [NotData(data[row], "total", f"it is the {what} of the rows above") for row, what in summaries.items()]
    rest = _after_the_total(totals, data, {*summaries, *lone}, signs, overrides, frame.notes)
    others += [NotData(data[row], "total", "it follows the total of the whole table") for row in rest]
    if others:
        frame.notes.append(_note_on_totals(others))
        frame.notes += notes_on_differences(totals, data, amounts)
    others += [NotData(data[row], "title", "it heads the rows below it") for row in headings]
    frame.set_aside(others)

    moved = {one.row.number for one in others}
    records = {
        index: [*row.cells, *[""] * (parsed.width - len(row.cells))]
        for index, row in enumerate(data)
        if row.number not in moved
    }
    as_written = {index: list(cells) for index, cells in records.items()}
    fill_down(records, parsed.fields, totals, overrides, frame.notes)
    groups = [
        *_groups_of_headings(headings, data, totals, signs, records),
        *groups_of_totals(totals, data, len(records)),
    ]
    write_groups(groups, records, frame.labels, frame.notes)
    if records != as_written:
        frame.data = [Row(data[index].number, cells) for index, cells in records.items()]
    return frame, records != as_written


def may_have_outline(parsed: Parsed, grid: Grid, overrides: Overrides) -> bool:
    """A quick test for a long table: whether its start has an outline, or any row looks like a total."""
    data = parsed.frame.data
    if len(data) <= _ROWS_SCREENED or grid.sums or suspected_totals(parsed):
        return True
    start = replace(parsed.frame, data=data[:_ROWS_SCREENED])
    frame, is_filled_in = flatten(replace(parsed, frame=start), grid, overrides)
    return is_filled_in or frame.data != start.data or frame.notes != start.notes


def suspected_totals(parsed: Parsed) -> list[Row]:
    """The rows with the label of a total, and a first or last row that is far larger than any other."""
    data, found = parsed.frame.data, dict[int, Row]()
    if not any(one.numbers or one.durations for one in parsed.fields):
        return []
    for one in parsed.fields:
        labels = set(filter(is_label_of_total, one.counts if one.kind == "text" else one.odd))
        found |= {row.number: row for row in data if row.at(one.place) in labels} if labels else {}
    few = [*data[:: len(data) // _ROWS_SCREENED + 1], *data[-1:]]
    for column in amounts_in(parsed.fields, few):
        first, *middle, last = map(abs, column.values) if len(few) > 2 else (0, 0)
        found |= {row.number: row for row, size in ((few[0], first), (few[-1], last)) if size > sum(middle) / 2 > 0}
    return sorted(found.values())


def _lone_labels(parsed: Parsed) -> list[int]:
    """The rows that have one cell of text and nothing else, in a table that has numbers or dates too."""
    if len(parsed.fields) < 2 or not any(one.numbers or one.dates or one.durations for one in parsed.fields):
        return []
    data, first = parsed.frame.data, [one.place for one in parsed.fields[:2]]
    labels = {index: row.at(row.filled[0]) for index, row in enumerate(data[:-1]) if _is_lone(row, first)}
    return [index for index, label in labels.items() if not is_typed(label) and not is_missing(label)]


def _is_lone(row: Row, places: list[int]) -> bool:
    filled = row.filled
    return len(filled) == 1 and filled[0] in places


def _are_headings(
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
    choice = Choice.between("headings", doubt, "with those as headings", "with those as data", is_likely=is_likely)
    return overrides.decide(choice, notes) != is_likely


def _groups_of_headings(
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


def _after_the_total(
    totals: Sequence[Total], data: list[Row], taken: set[int], signs: Signs, overrides: Overrides, notes: list[Note]
) -> list[int]:
    """A few rows below the total of all the others are seldom records. On an invoice, they are what is left to pay."""
    last = totals[-1] if totals else None
    if last is None or not last.adds_up or last.row not in signs.worded or not last.block:
        return []
    rest = [row for row in range(last.row + 1, len(data)) if row not in taken]
    if not 0 < len(rest) <= min(len(last.block), _MOST_ROWS_AFTER) or last.block[0] > 0 or last.block[-1] > last.row:
        return []
    doubt = f"{count(len(rest), 'row')} such as {data[rest[0]].text!r} follow the table's total."
    is_final = last.row in signs.only_worded and "sub" not in data[last.row].text.lower()
    choice = Choice.between("rows after the total", doubt, "without those", "with those as data", is_likely=is_final)
    return rest if overrides.decide(choice, notes) != is_final else []


def _trailing_statistics(data: list[Row], amounts: Sequence[Amounts], signs: Signs) -> dict[int, str]:
    """The last rows that hold the mean, the least or the like of the records, each with which of these it is."""
    named, end = {}, len(data)
    for row in range(len(data) - 1, 1, -1):
        label = data[row].at(data[row].filled[0])
        if found := STATISTIC.fullmatch(label):
            named[row] = str(found.lastgroup)
        elif not says_total(label):
            break
        end = row
    records = [row for row in range(end) if row not in signs.worded] if named else []
    borne_out = {row: what for row, what in named.items() if any(_is_statistic(a, row, what, records) for a in amounts)}
    return named if len(borne_out) > 1 or "mean" in borne_out.values() else {}  # Max may be someone's name.


def _is_statistic(column: Amounts, row: int, what: str, records: list[int]) -> bool:
    stated = column.values[row]
    for values in filter(None, ([column.values[other] for other in records], column.parts(records))):
        value = len(values) * 10**column.decimals if what == "count" else _STATISTICS[what](values)
        if stated and abs(stated - value) <= (0.5 * 10**column.decimals if stated % 10**column.decimals == 0 else 1):
            return True
    return False


def _reason(total: Total, data: list[Row]) -> str:
    if not total.block:
        return "it is a total"
    first, last = (data[total.block[end]].number + 1 for end in (0, -1))
    if not total.block[0] <= total.row <= total.block[-1] and total.block[-1] - total.block[0] < 2 * len(total.block):
        return f"it is the total of row {first}" if first == last else f"it is the total of rows {first} to {last}"
    return f"it is the total of {len(total.block):,} of the rows from {first} to {last}"


def _note_on_totals(totals: Sequence[NotData]) -> Note:
    return Note(f"Set aside {count(len(totals), 'row')} of totals, such as {totals[0].row.text!r}.")
