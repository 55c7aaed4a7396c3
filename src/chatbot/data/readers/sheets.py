"""Workbooks: xlsx, xls, ods and SpreadsheetML."""

import datetime
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from chatbot.common.durations import duration_as_text
from chatbot.common.errors import UsageError
from chatbot.common.text import one_line
from chatbot.data.readers.base import Overrides, Table
from chatbot.data.readers.books.ods import sheets_of_ods
from chatbot.data.readers.books.sheet import Sheet
from chatbot.data.readers.books.spreadsheet_ml import read_spreadsheet_ml
from chatbot.data.readers.books.xlsx import sheets_of_xlsx
from chatbot.data.readers.cells import is_blank
from chatbot.data.readers.grids.grid import number_as_text
from chatbot.data.readers.grids.tabulate import InFile, records_of, tabulate, with_notes_on_one_another
from chatbot.data.readers.office import BROKEN_PACKAGE, check_package, locked_or_damaged

LARGEST_WORKBOOK = 100_000_000


def read_sheets(path: Path, overrides: Overrides, *, is_temporary: bool = False) -> list[Table]:
    """Reads the non-empty sheets. Hidden sheets, and those of one cell or column such as a cover, come last.

    The tables of a file that `is_temporary` hold their own cells, since scripts cannot open it.
    """
    sheets = [replace(one, is_read_by_pandas=one.is_read_by_pandas and not is_temporary) for one in _sheets(path)]
    tables = [table for sheet in sheets for table in _tables_of(sheet, overrides)]
    return sorted(tables, key=lambda table: len(table.columns) < 2 or not table.rows)


def records_of_sheets(path: Path) -> list[list[dict[str, Any]]]:
    return [records for sheet in _sheets(path) for records in records_of(sheet.grid)]


def _tables_of(sheet: Sheet, overrides: Overrides) -> list[Table]:
    in_file = InFile("read_excel", {"sheet_name": repr(sheet.name), "engine": "'calamine'"})
    tables = tabulate(sheet.grid, overrides, in_file=in_file if sheet.is_read_by_pandas else None)
    named = [
        replace(table, sheet=f"{sheet.name} ({number})" if number > 1 else sheet.name, position=sheet.position)
        for number, table in enumerate(tables, 1)
    ]
    return with_notes_on_one_another(named)


def _sheets(path: Path) -> list[Sheet]:
    with path.open("rb") as file:
        is_binary = file.read(4).startswith((b"PK", b"\xd0\xcf"))
    sheets = _binary_sheets(path) if is_binary else read_spreadsheet_ml(path)
    for sheet in sheets:
        sheet.apply_styles()
    filled = [sheet for sheet in sheets if not all(map(is_blank, sheet.grid.rows))]
    if not filled:
        raise UsageError(f"{path} is empty: none of its sheets holds anything.")
    return filled


def _binary_sheets(path: Path) -> list[Sheet]:
    check_package(path)
    details, sheets = _without_values(path), []
    is_ods = zipfile.is_zipfile(path) and zipfile.Path(path, "content.xml").exists()
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            listed = enumerate(sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
            for position, one in sorted(listed, key=lambda pair: pair[1].visible != SheetVisibleEnum.Visible):
                saved = book.get_sheet_by_name(one.name, load_merged_cells=not is_ods)
                sheet = replace(details.get(one.name, Sheet()), name=one.name, position=position)
                sheet.grid.rows = [list(map(_as_text, row)) for row in saved.to_python(skip_empty_area=False)]
                if not is_ods:  # Calamine gives none for that format, so they came with the details.
                    sheet.grid.spans += [(*first, *last) for first, last in saved.merged_cell_ranges]
                sheets.append(sheet)
    except CalamineError as error:
        is_locked = isinstance(error, PasswordError)
        raise locked_or_damaged(path, "workbook", one_line(str(error), 100), is_locked=is_locked) from error
    if any(sheet.grid.unsaved for sheet in sheets):
        _calculate(path, sheets)
    return sheets


def _calculate(path: Path, sheets: list[Sheet]) -> None:
    """Fills in the formulas that have no saved value. Those that cannot be calculated for sure stay `unsaved`."""
    from chatbot.data.workbooks.recalculation import calculated_values

    by_sheet = calculated_values(path)
    for sheet in sheets:
        grid, values = sheet.grid, by_sheet.get(sheet.name, {})
        for (number, place), value in values.items():
            grid.rows += [[] for _ in range(number + 1 - len(grid.rows))]
            grid.rows[number] += [""] * (place + 1 - len(grid.rows[number]))
            grid.rows[number][place] = _as_text(value).removesuffix(" 00:00:00")
        grid.unsaved = [cell for cell in grid.unsaved if cell not in values]
        sheet.is_read_by_pandas &= not values


def _without_values(path: Path) -> dict[str, Sheet]:
    """The sheets' formats, formulas and styles. Raises UsageError if a sheet is too large to read."""
    if not zipfile.is_zipfile(path):
        from chatbot.data.readers.books.xls import sheets_of_xls

        return sheets_of_xls(path)
    try:
        with zipfile.ZipFile(path) as package:
            if "xl/workbook.xml" in package.namelist():
                return sheets_of_xlsx(package, path)
            return sheets_of_ods(package.read("content.xml")) if "content.xml" in package.namelist() else {}
    except BROKEN_PACKAGE as error:
        raise locked_or_damaged(path, "workbook", str(error)) from error


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return number_as_text(cell)
    if isinstance(cell, datetime.timedelta):  # With its days, it is not taken for a time of day.
        days = f"{cell.days} days, " if cell.days >= 0 else ""
        return days + duration_as_text(cell - datetime.timedelta(max(cell.days, 0)))
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell)
