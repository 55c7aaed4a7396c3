"""Makes a table of a large file, from a sample of its rows and the counts of all."""

from dataclasses import replace

from chatbot.common.text import count
from chatbot.data.readers.base import Choice, Note, Overrides, Table
from chatbot.data.readers.grids.arguments import pandas_options
from chatbot.data.readers.grids.blocks import split_tables
from chatbot.data.readers.grids.frame import Frame, NotData, find_frame
from chatbot.data.readers.grids.grid import Grid
from chatbot.data.readers.grids.ledger import ledger_of
from chatbot.data.readers.grids.outline import may_have_outline, suspected_totals
from chatbot.data.readers.grids.parsed import Origin, Parsed, notes_on_ragged_rows, parse
from chatbot.data.readers.grids.scan import KEPT_AT_EACH_END, Scan
from chatbot.data.readers.grids.tabulate import InFile
from chatbot.data.readers.grids.total_words import is_only_total


def parse_sample(found: Scan, overrides: Overrides, origin: Origin) -> Parsed:
    frame = find_frame(found.rows, overrides)
    _set_total_aside(frame, overrides)
    frame.notes += notes_on_ragged_rows(frame)
    not_data = [*filter(None, [frame.header]), *frame.left_out]
    for row in not_data:
        found.tally.remove(row)
    return parse(frame, found.tally, found.count - len(not_data), overrides, origin)


def _set_total_aside(frame: Frame, overrides: Overrides) -> None:
    """A sample cannot show that a last row adds up, so only its label is left to go by."""
    if len(frame.data) < 2 or not is_only_total((last := frame.data[-1]).at(last.filled[0])):
        return
    doubt = f"The last row, {last.text!r}, may hold totals."
    if not overrides.decide(Choice("total in the last row", doubt, "without it", "with it as data"), frame.notes):
        frame.set_aside([NotData(last, "total", "its label says so")])


def is_laid_out(found: Scan, parsed: Parsed, overrides: Overrides) -> bool:
    """Whether the file shows totals, headings or several tables, which only all its rows can settle."""
    start = {row.number: row.cells for row in found.rows[:KEPT_AT_EACH_END]}
    has_tables = bool(split_tables([start.get(number, []) for number in range(max(start) + 1)], is_text=True))
    has_total = any(place == "total" for _, place, _ in parsed.frame.others)
    return has_tables or has_total or (bool(parsed.frame.data) and may_have_outline(parsed, Grid(), overrides))


def table_of_sample(found: Scan, parsed: Parsed, in_file: InFile, *, is_estimate: bool) -> Table:
    frame = parsed.frame
    table = parsed.table(in_file.reader, in_file.options | pandas_options(parsed, found.blank))
    notes = [Note("The number of rows is an estimate, from a sample of the file.")] * is_estimate
    if suspects := suspected_totals(parsed):
        rows = f"{count(len(suspects), 'row')} such as {suspects[0].text!r}"
        notes.append(Note(f"{rows} may hold totals, but the file is too large to check, so they are data.", True))
    other_cells = sum(len(row.filled) for row in [*filter(None, [frame.header]), *frame.left_out])
    return replace(
        table,
        notes=[*notes, *table.notes],
        ledger=ledger_of(frame, found.cells - other_cells, []),
        is_estimate=is_estimate,
        is_sampled=is_estimate or table.is_sampled,
    )
