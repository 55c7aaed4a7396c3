"""Turns a table that is laid out for people, with headings and totals among its rows, into plain records."""

from collections.abc import Sequence
from dataclasses import replace

from chatbot.common.text import count
from chatbot.data.readers.base import Note, Overrides
from chatbot.data.readers.cells import Row
from chatbot.data.readers.grids.differences import notes_on_differences
from chatbot.data.readers.grids.frame import Frame, NotData
from chatbot.data.readers.grids.grid import Grid
from chatbot.data.readers.grids.groups import fill_down, groups_of_totals, write_groups
from chatbot.data.readers.grids.headings import are_headings, groups_of_headings, lone_labels
from chatbot.data.readers.grids.parsed import Parsed
from chatbot.data.readers.grids.signs import Signs
from chatbot.data.readers.grids.summaries import after_the_total, trailing_statistics
from chatbot.data.readers.grids.sums import amounts_in
from chatbot.data.readers.grids.total_words import is_label_of_total
from chatbot.data.readers.grids.totals import Search, Total

_ROWS_SCREENED = 250


def flatten(parsed: Parsed, grid: Grid, overrides: Overrides) -> tuple[Frame, bool]:
    """The frame without its totals and headings, and whether any labels were written into its records."""
    before = parsed.frame
    frame = replace(before, others=list(before.others), labels=list(before.labels), notes=list(before.notes))
    data, amounts = before.data, amounts_in(parsed.fields, before.data)
    signs = Signs(data, parsed.fields, amounts, grid)
    lone = lone_labels(parsed)
    summaries = trailing_statistics(data, amounts, signs)
    totals = Search(data, amounts, signs, {*lone, *summaries}, overrides, frame.notes).totals() if amounts else []
    headings = lone if are_headings(lone, parsed, totals, signs, grid, overrides, frame.notes) else []
    others = [NotData(data[one.row], "total", _reason(one, data)) for one in totals]
    others += [NotData(data[row], "total", f"it is the {what} of the rows above") for row, what in summaries.items()]
    rest = after_the_total(totals, data, {*summaries, *lone}, signs, overrides, frame.notes)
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
        *groups_of_headings(headings, data, totals, signs, records),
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


def _reason(total: Total, data: list[Row]) -> str:
    if not total.block:
        return "it is a total"
    first, last = (data[total.block[end]].number + 1 for end in (0, -1))
    if not total.block[0] <= total.row <= total.block[-1] and total.block[-1] - total.block[0] < 2 * len(total.block):
        return f"it is the total of row {first}" if first == last else f"it is the total of rows {first} to {last}"
    return f"it is the total of {len(total.block):,} of the rows from {first} to {last}"


def _note_on_totals(totals: Sequence[NotData]) -> Note:
    return Note(f"Set aside {count(len(totals), 'row')} of totals, such as {totals[0].row.text!r}.")
