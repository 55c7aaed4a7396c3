"""Turns any grid into tables. What is right for a workbook is thereby right for CSV, HTML, Word and PDF."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from chatbot.common.text import count, one_line
from chatbot.data.readers.base import Choice, Note, Overrides, Table
from chatbot.data.readers.cells import Row, is_blank
from chatbot.data.readers.grids.arguments import pandas_options, value_options
from chatbot.data.readers.grids.blocks import Block, split_tables
from chatbot.data.readers.grids.frame import Frame, NotData, find_frame
from chatbot.data.readers.grids.grid import STRUCK, Aside, Grid, Rows
from chatbot.data.readers.grids.ledger import ledger_of
from chatbot.data.readers.grids.number_formats import Remark, apply_formats
from chatbot.data.readers.grids.outline import flatten, may_have_outline
from chatbot.data.readers.grids.parsed import Origin, Parsed, notes_on_ragged_rows, parse
from chatbot.data.readers.grids.spans import fill_merged
from chatbot.data.readers.grids.split_figures import has_split_figures, join_split_figures
from chatbot.data.readers.grids.tally import Tally


@dataclass(frozen=True)
class InFile:
    """The pandas function that gets a grid's cells from its file, and the arguments that it needs for that."""

    reader: str
    options: dict[str, str]


def tabulate(grid: Grid, overrides: Overrides, origin: Origin = "cells", in_file: InFile | None = None) -> list[Table]:
    """The tables in a grid, in reading order. One that pandas cannot read `in_file` is passed on as CSV text."""
    saved = _tidied(grid.rows, origin)
    rows, remarks = _as_meant(saved, grid, overrides, origin)
    blocks = _blocks(rows, grid, overrides, origin)
    tables: list[Table] = []
    for block in blocks:
        parsed, is_filled_in = _parse(block, grid, overrides, origin)
        own = saved if len(blocks) == 1 else [cells[block.across] for cells in saved[: block.down.stop]]
        # pandas turns a sheet's durations into text in its own way.
        has_durations = origin == "cells" and any(one.durations for one in parsed.fields)
        if in_file and len(blocks) == 1 and rows == saved and not is_filled_in and not has_durations:
            blank = [number for number, cells in enumerate(rows) if cells and not any(cells)]
            options = pandas_options(parsed, blank, is_sheet=origin == "cells")
            table = parsed.table(in_file.reader, in_file.options | options)
        else:
            table = _cut_out(parsed, own[block.down.start :])
        notes = [
            remark.about(column)
            for remark in remarks
            if any(row in block.down for row in remark.rows) and (column := table.places.get(remark.place - block.left))
        ]
        data_cells = _filled(itertools.chain.from_iterable(own[row.number] for row in parsed.frame.data))
        is_first_in_its_rows = not any(other.down.start == block.down.start for other in blocks[: len(tables)])
        asides = [aside for aside in grid.asides if aside.row in block.down and is_first_in_its_rows]
        ledger = ledger_of(parsed.frame, data_cells, own, asides)
        remark = block.title and f"Its title is {one_line(block.title, 100)!r}."
        tables.append(replace(table, notes=[*notes, *_notes_on(asides), *table.notes], ledger=ledger, remark=remark))
    return tables


def records_of(grid: Grid, origin: Origin = "cells") -> list[list[dict[str, Any]]]:
    """The rows of each table in a grid, as JSON values."""
    overrides = Overrides()
    rows, _ = _as_meant(_tidied(grid.rows, origin), replace(grid, formats={}), overrides, origin)
    blocks = _blocks(rows, grid, overrides, origin)
    return [list(_parse(block, grid, overrides, origin)[0].records()) for block in blocks]


def _as_meant(saved: Rows, grid: Grid, overrides: Overrides, origin: Origin) -> tuple[Rows, list[Remark]]:
    """The rows with what their formats, merged cells and split figures mean written into them."""
    is_split = origin == "cells" and has_split_figures(saved)
    if not (is_split or grid.formats or grid.unsaved or grid.spans):
        return saved, []
    rows = [list(row) for row in saved]
    if is_split:
        join_split_figures(rows, grid)
    return rows, [*apply_formats(rows, grid), *fill_merged(rows, grid, overrides)]


def _tidied(rows: Rows, origin: Origin) -> Rows:
    """Empties the rows that hold only spaces. Only a CSV file's rows may differ in length."""
    width = max(map(len, rows), default=0) if origin == "cells" else 0
    emptied = ([""] * len(row) if is_blank(row) else row for row in rows)
    return [row if len(row) >= width else [*row, *[""] * (width - len(row))] for row in emptied]


def _notes_on(asides: list[Aside]) -> list[Note]:
    struck = [aside for aside in asides if aside.reason == STRUCK]
    if not struck:
        return []
    first = f"first, {one_line(struck[0].text, 30)!r} in row {struck[0].row + 1}"
    return [
        Note(f"Struck-out text in {count(len(struck), 'cell')} is left out ({first}).", True, affects_figures=False)
    ]


def _filled(cells: Iterable[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _blocks(rows: Rows, grid: Grid, overrides: Overrides, origin: Origin) -> list[Block]:
    if not any(map(any, rows)):
        return []
    whole = [Block(rows, range(len(rows)))]
    return whole if overrides.header_row is not None else split_tables(rows, is_text=origin != "cells") or whole


def _parse(block: Block, grid: Grid, overrides: Overrides, origin: Origin) -> tuple[Parsed, bool]:
    """The block's records, and whether any labels were written into them."""
    rows = [Row(number, cells) for number, cells in zip(block.down, block.rows, strict=True) if not is_blank(cells)]
    has_marked_header = rows[0].number < grid.heading_rows <= rows[-1].number
    frame = find_frame(rows, overrides, grid.heading_rows if has_marked_header else 0)
    _set_unseen_rows_aside(frame, grid, overrides)
    parsed, is_filled_in = parse(frame, Tally.of(frame.data), len(frame.data), overrides, origin), False
    if frame.data and may_have_outline(parsed, grid, overrides):
        frame, is_filled_in = flatten(parsed, grid, overrides)
        if frame.data != parsed.frame.data:
            parsed = parse(frame, Tally.of(frame.data), len(frame.data), overrides, origin)
    if origin != "cells":
        kept = {row.number for row in frame.data}
        frame.notes += notes_on_ragged_rows(replace(frame, data=[row for row in rows if row.number in kept]))
    return replace(parsed, frame=frame), is_filled_in


def _set_unseen_rows_aside(frame: Frame, grid: Grid, overrides: Overrides) -> None:
    """A hidden row usually still counts, and a struck-out one usually does not."""
    for numbers, state, is_usually_out in (
        (grid.hidden, "hidden or filtered out", False),
        (grid.struck, "struck out", True),
    ):
        rows = [row for row in frame.data if row.number in numbers] if numbers else []
        if not rows or len(rows) == len(frame.data):
            continue
        doubt = f"It has {count(len(rows), 'row')} {state} (first, row {rows[0].number + 1})."
        choice = Choice(f"rows {state}", doubt, "without those rows", "with those rows")
        if overrides.takes_first(choice, frame.notes, is_likely=is_usually_out):
            frame.set_aside(NotData(row, "left out", f"it is {state}") for row in rows)


def _cut_out(parsed: Parsed, raw: Rows) -> Table:
    def lines() -> Iterator[list[str]]:
        yield [one.name for one in parsed.fields]
        for row in parsed.frame.data:
            yield [row.cells[one.place] if one.place < len(row.cells) else "" for one in parsed.fields]

    return replace(parsed.table("read_csv", value_options(parsed.fields)), cells=_as_csv(lines()), raw=_as_csv(raw))


def _as_csv(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def numbered(tables: list[Table]) -> list[Table]:
    return [replace(table, sheet=str(place + 1), position=place) for place, table in enumerate(tables)]


def with_notes_on_one_another(tables: list[Table]) -> list[Table]:
    """Tells each of a grid's named tables of the others. Where their columns are alike, they may be parts of one."""
    if len(tables) < 2:
        return tables
    text = f"It holds {len(tables)} tables, which are read apart: {', '.join(str(table.sheet) for table in tables)}."
    columns = [{column.name for column in table.columns} for table in tables]
    alike = [sum(len(own & other) > len(own) / 2 for other in columns) for own in columns]
    return [replace(one, notes=[Note(text, n > 1), *one.notes]) for one, n in zip(tables, alike, strict=True)]
