"""Workbooks: xlsx, xls, ods and SpreadsheetML."""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data.readers import sheet_xml
from chatbot.data.readers.arguments import pandas_options
from chatbot.data.readers.base import Note, Overrides, Table
from chatbot.data.readers.blocks import split_tables
from chatbot.data.readers.cutouts import cut_out, fill_merged, number_as_text, table_of_grid
from chatbot.data.readers.grid import read_grid, scan
from chatbot.data.readers.office import check_package, locked_or_damaged
from chatbot.data.readers.sheet_formats import Sheet, apply_formats

LARGEST_WORKBOOK = 100_000_000


def read_sheets(path: Path, overrides: Overrides) -> list[Table]:
    """Reads the non-empty sheets. Hidden sheets, and those of one cell or column such as a cover, come last."""
    tables = [table for sheet in _sheets(path) for table in _tables_of(sheet, overrides)]
    return sorted(tables, key=lambda table: len(table.columns) < 2 or not table.rows)


def records_of_sheets(path: Path) -> list[list[dict[str, Any]]]:
    found = []
    for sheet in _sheets(path):
        fill_merged(sheet.rows, sheet.merged)
        found += [scan(block.rows, float("inf")) for block in split_tables(sheet.rows)]
    return [list(read_grid(cells, Overrides(), is_sheet=True).records()) for cells in found]


def _tables_of(sheet: Sheet, overrides: Overrides) -> Iterator[Table]:
    as_saved = [list(row) for row in sheet.rows]
    remarks = apply_formats(sheet)
    notes = fill_merged(sheet.rows, sheet.merged)
    blocks = split_tables(sheet.rows, may_split=overrides.header_row is None)
    names = [sheet.name, *(f"{sheet.name} ({number})" for number in range(2, len(blocks) + 1))]
    if len(blocks) > 1:
        notes.append(Note(f"The sheet holds {len(blocks)} tables, which are read apart: {', '.join(names)}.", True))
    for name, block in zip(names, blocks, strict=True):
        if len(blocks) == 1 and sheet.rows == as_saved and sheet.is_read_by_pandas:
            found = scan(block.rows)
            grid = read_grid(found, overrides, is_sheet=True)
            options = {"sheet_name": repr(name), "engine": "'calamine'"} | pandas_options(grid, found, is_sheet=True)
            table = table_of_grid(grid, "read_excel", options)
        else:
            table = cut_out(block.rows, overrides)
        own = [
            Note(remark.text.format(repr(column)), remark.is_doubt, column)
            for remark in remarks
            if any(row in block.down for row in remark.rows) and (column := table.places.get(remark.place - block.left))
        ]
        all_notes = [*notes, *own, *table.notes]
        yield replace(
            table,
            notes=all_notes,
            sheet=name,
            position=sheet.position,
            remark=block.title and f"Its title is {one_line(block.title, 100)!r}.",
        )


def _sheets(path: Path) -> list[Sheet]:
    sheets = sheet_xml.read_spreadsheet_ml(path) if sheet_xml.is_spreadsheet_ml(path) else _binary_sheets(path)
    filled = [sheet for sheet in sheets if any(cell.strip() for row in sheet.rows for cell in row)]
    if not filled:
        raise UsageError(f"{path} is empty: none of its sheets holds anything.")
    return filled


def _binary_sheets(path: Path) -> list[Sheet]:
    check_package(path)
    details, is_ods, sheets = sheet_xml.read_details(path), sheet_xml.is_ods(path), []
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            for position, one in sorted(
                enumerate(listed), key=lambda pair: pair[1].visible != SheetVisibleEnum.Visible
            ):
                saved = book.get_sheet_by_name(one.name, load_merged_cells=not is_ods)
                sheet = replace(details.get(one.name, Sheet("")), name=one.name, position=position)
                sheet.rows = [list(map(_as_text, row)) for row in saved.to_python(skip_empty_area=False)]
                if not is_ods:  # Calamine gives none for that format, so they came with the details.
                    sheet.merged += [(*first, *last) for first, last in saved.merged_cell_ranges]
                sheets.append(sheet)
    except CalamineError as error:
        is_locked = isinstance(error, PasswordError)
        raise locked_or_damaged(path, "workbook", one_line(str(error), 100), is_locked=is_locked) from error
    return sheets


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return number_as_text(cell)
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell)
